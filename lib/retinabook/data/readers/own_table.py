"""A user's table of images and labels, or a manifest that the audit wrote."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from retinabook.data.folders import Folder
from retinabook.data.readers.columns import HEADINGS, read_roles
from retinabook.data.readers.inventory import Inventory, exclusions
from retinabook.data.readers.vocabulary import EYES, one_spelling, partition_of
from retinabook.data.tables import NoHeader, is_table, key, numbers
from retinabook.errors import RetinabookError, suggest

BLANKS = ("na", "n/a", "nan", "null", "-", "?", "#n/a", "#ref!", "#value!", "#div/0!", "#name?", "#num!")
NO_ID = ("none", "unknown", "missing")
NUMBER = r"[-+]?\d*[.,]?\d+([Ee][-+]?\d+)?"
MAX_SUBGROUP_VALUES = 12
RESERVED = {
    *HEADINGS,
    "path",
    "hash",
    "width",
    "height",
    "mode",
    "bytes",
    "white_border",
    "split",
    "fold",
    "role",
}
IDENTIFYING = re.compile(
    r"name|birth|dob|date|address|phone|mail|postc|zip|mrn|nhs|ssn|note|comment|(^|_)id$"
)
# A spreadsheet's two ways to mark text, and the ".0" that whole numbers gain beside a blank.
DECORATION = re.compile(r"""^'(?=[=+\-@0])|^="(.*)"$|^(\d+)\.0$""")


def find(folder: Folder, columns: Mapping[str, str]) -> Path | None:
    """The folder's table of images, if it has one. The shallowest wins, and a tie is refused."""
    tables = [file for file in folder.files if is_table(file) and not file.lower().endswith(".txt")]
    for depth in sorted({file.count("/") for file in tables}):
        found = [file for file in tables if file.count("/") == depth and _lists_images(folder, file, columns)]
        if len(found) > 1:
            raise RetinabookError(
                f"{folder.root} has several tables of images ({', '.join(found[:5])}). Name the one to read."
            )
        if found:
            return folder.root / found[0]
    return None


def read_rows(path: Path, columns: Mapping[str, str], subgroups: Sequence[str] | None = None) -> Inventory:
    """The table's rows under the manifest's column names, with the images still as the table names them."""
    table, roles = read_roles(path, columns)
    if "label" not in roles or "image" not in roles:
        role = "label" if "image" in roles else "image"
        raise RetinabookError(
            f"{path.name} has no {role} column among {', '.join(table.columns)}. "
            f"Call one '{role}', or say which it is, as in --column {role}=NAME."
        )
    if table.empty:
        raise RetinabookError(f"{path.name} has a header but no rows. Add a row for each image.")
    extra = _subgroup_columns(path, table.drop(columns=list(roles.values())), subgroups)
    rows = pd.DataFrame(
        {role: _cleaned(path, role, table[heading]) for role, heading in (roles | extra).items()}
    )
    if (nameless := rows[(rows["image"] == "") & (rows["label"] != "")]).size:
        raise RetinabookError(
            f"{path.name}, line {nameless.index[0]}, names no image. Fill it in or delete it."
        )
    if "frame" in rows:
        rows["image"] = rows["image"].str.replace(r"#\d+$", "", regex=True)
    groups = (*(role for role in ("eye", "site", "device", "age", "sex") if role in rows), *extra)
    return Inventory(path.stem, rows[rows["image"] != ""], subgroups=groups, private=True)


def inventory(
    folder: Folder, path: Path, columns: Mapping[str, str], subgroups: Sequence[str] | None
) -> Inventory:
    listed = read_rows(path, columns, subgroups)
    labelled = listed.without(listed.rows["label"] == "", "unlabelled", "The table gives it no label")
    names = labelled.rows["image"].map(lambda name: _followed(path.parent, name))
    found = replace(labelled, rows=labelled.rows.assign(image=names)).found_in(folder)
    if found.rows.empty and not labelled.rows.empty:
        raise RetinabookError(
            f"None of the images in {path.name}, such as '{labelled.rows['image'].iloc[0]}', is under "
            f"{folder.root}. Give their folder with --images, or call their column 'image'."
        )
    name = folder.root.name if found.name == "manifest" else found.name  # The audit calls every table that.
    return replace(found, name=name, rows=_once_each(path, found.rows))


def images_folder(path: Path, columns: Mapping[str, str]) -> Folder:
    """The table's own folder, unless its paths lead to files elsewhere: then the folder that holds those."""
    table, roles = read_roles(path, columns)
    names = table[roles["image"]].str.replace("\\", "/") if "image" in roles else []
    places = {os.path.normpath(path.parent / name.rpartition("/")[0]) for name in names}
    existing = [place for place in places if os.path.isdir(place)]  # noqa: PTH112
    if all(Path(place).is_relative_to(path.parent) for place in existing):
        return Folder(path.parent, whole=False)
    return Folder(Path(os.path.commonpath(existing)), whole=False)


def with_unlisted(found: Inventory, folder: Folder) -> Inventory:
    """When a whole folder was asked for, it takes the folder's name and accounts for every image in it."""
    named = {
        *found.rows["image"],
        *(file for name in found.excluded["image"] for file in folder.matches(name)),
    }
    unlisted = exclusions(
        (file for file in folder.images if file not in named), "unlabelled", "It is not in the table"
    )
    return replace(found, name=folder.root.name, excluded=pd.concat([found.excluded, unlisted]))


def _followed(start: Path, name: str) -> str:
    """A name that climbs out of the table's folder becomes the file's full path, if there is such a file."""
    if not name.startswith(".."):
        return name
    path = os.path.normpath(start / name.replace("\\", "/"))
    return path if os.path.isfile(path) else name  # noqa: PTH113


def _lists_images(folder: Folder, file: str, columns: Mapping[str, str]) -> bool:
    try:
        table, roles = read_roles(folder.root / file, columns)
    except NoHeader:
        return False
    return "image" in roles and ("label" in roles or any(map(folder.matches, table[roles["image"]])))


def _subgroup_columns(path: Path, others: pd.DataFrame, wanted: Sequence[str] | None) -> dict[str, str]:
    """Unless they are named, subgroups are the columns with a few repeated values that identify nobody."""
    names = {re.sub(r"\W+", "_", heading.casefold()).strip("_"): heading for heading in others.columns}
    names = {name: heading for name, heading in names.items() if name not in RESERVED}
    if wanted is None:
        most = min(MAX_SUBGROUP_VALUES, len(others) // 2)
        return {
            name: heading
            for name, heading in names.items()
            if not IDENTIFYING.search(name) and 2 <= others[heading].str.casefold().nunique() <= most
        }
    keys = {key(name) for name in (*names, *HEADINGS)}
    if absent := [name for name in wanted if key(name) not in keys]:
        raise RetinabookError(
            f"{path.name} has no subgroup column '{absent[0]}'. {suggest(absent[0], names)}"
        )
    return {name: heading for name, heading in names.items() if key(name) in map(key, wanted)}


def _cleaned(path: Path, role: str, cells: pd.Series) -> pd.Series:
    cells = cells.str.replace(DECORATION, r"\1\2", regex=True)
    if role == "image":
        return cells
    cells = cells.mask(cells.str.casefold().isin(BLANKS + NO_ID * (role in ("patient", "volume"))), "")
    if role == "partition":
        return _partitions(path, cells)
    if role == "frame":
        return _frames(path, cells)
    if role == "patient":
        _check_ids(path, cells)
    if role in ("age", "score") and cells[cells != ""].str.fullmatch(NUMBER).mean() > 0.5:
        return numbers(cells, path.name)
    if role == "eye":
        return cells.map({cell: EYES.get(key(cell), cell) for cell in cells.unique()})
    return one_spelling(cells)


def _partitions(path: Path, cells: pd.Series) -> pd.Series:
    partitions = cells.map({cell: partition_of(cell) for cell in cells.unique()})
    if (odd := cells[(partitions == "") & (cells != "")]).size:
        raise RetinabookError(
            f"{path.name}, line {odd.index[0]}: {cells.name} is '{odd.iloc[0]}'. "
            "Write train, validation or test, or rename the column."
        )
    return partitions


def _frames(path: Path, cells: pd.Series) -> pd.Series:
    if (odd := cells[~cells.str.fullmatch(r"\d*")]).size:
        raise RetinabookError(
            f"{path.name}, line {odd.index[0]}: {cells.name} is '{odd.iloc[0]}'. Count frames from 0."
        )
    return numbers(cells, path.name)


def _check_ids(path: Path, ids: pd.Series) -> None:
    """A spreadsheet that takes ids for numbers merges some patients and splits others."""
    remedy = "Format the column as text and enter the ids again."
    if (rounded := ids[ids.str.fullmatch(r"\d([.,]\d+)?[Ee]\+\d+")]).size:
        raise RetinabookError(
            f"{path.name}, line {rounded.index[0]}: a spreadsheet has rounded the patient id to scientific "
            f"notation. {remedy}"
        )
    digits = ids[ids.str.fullmatch(r"\d+")].drop_duplicates()
    bare = digits.str.lstrip("0")
    if (twins := bare[bare.duplicated()]).size:
        first, second = bare.index[bare == twins.iloc[0]][:2]
        raise RetinabookError(
            f"{path.name}, lines {first} and {second}: the patient ids differ only in leading zeros, so they may "
            f"be one patient or two. {remedy}"
        )


def _once_each(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.drop_duplicates()
    same = [column for column in ("image", "frame") if column in rows]
    if (repeats := rows[rows.duplicated(same, keep=False)].sort_values(same, kind="stable")).size:
        first, second = repeats.iloc[0], repeats.iloc[1]
        raise RetinabookError(
            f"{path.name}, lines {first.name} and {second.name}, both describe {first['image']}, but differ in "
            f"{', '.join(first.compare(second).index)}. Keep one of them."
        )
    return rows
