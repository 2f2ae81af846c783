"""Which public set a folder holds, judged by its layout."""

from contextlib import suppress
from pathlib import Path

from retinabook.data.folders import Folder
from retinabook.data.readers import csdi, mexico, odir
from retinabook.data.readers.inventory import Inventory
from retinabook.data.readers.named_scans import KERMANY, OCT_C8, OCTDL, OCTDL_TABLE, OCTMNIST
from retinabook.data.tables import NoHeader
from retinabook.errors import RetinabookError

BY_TABLE = {odir.TABLE: odir.inventory, csdi.TABLE: csdi.inventory, mexico.TABLE: mexico.inventory}
BY_NAMES = (KERMANY, OCT_C8, OCTDL, OCTMNIST)


def from_table(folder: Folder, table: Path) -> Inventory | None:
    """A user's table may share a public one's name, so its columns must fit too."""
    if table.name == OCTDL_TABLE and OCTDL.recognises(folder):
        return OCTDL.inventory(folder)
    for name, inventory in BY_TABLE.items():
        if name.lower() == table.name.lower():
            with suppress(NoHeader):
                return inventory(folder, table)
    return None


def has_table(folder: Folder) -> bool:
    """Whether the set in the folder brings its own table. Otherwise, a table there is the user's."""
    return any(map(folder.named, (*BY_TABLE, OCTDL_TABLE)))


def from_folder(folder: Folder) -> Inventory | None:
    tables = filter(None, map(folder.named, BY_TABLE))
    found = [inventory for table in tables if (inventory := from_table(folder, folder.root / table))]
    found += [reader.inventory(folder) for reader in BY_NAMES if reader.recognises(folder)]
    if len(found) > 1:
        names = ", ".join(inventory.name for inventory in found)
        raise RetinabookError(f"{folder.root} holds several data sets ({names}). Name the folder of one.")
    return found[0] if found else None
