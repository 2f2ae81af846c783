"""Opening data: a folder, an archive or a table, public or a user's own."""

import atexit
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache as once
from pathlib import Path

import pandas as pd

from retinabook.data import manifests
from retinabook.data.archives import is_archive, unpacked
from retinabook.data.capping import cap
from retinabook.data.catalogue import entry, is_phantom, locate
from retinabook.data.dataset import Dataset
from retinabook.data.folders import Folder
from retinabook.data.readers import class_folders, own_table, public
from retinabook.data.readers.inventory import Inventory
from retinabook.data.readers.listings import is_listing, read_listing
from retinabook.data.readers.named_scans import KERMANY
from retinabook.data.readers.vocabulary import patients_by_pattern
from retinabook.data.tables import is_table
from retinabook.errors import RetinabookError

__all__ = ["is_listing", "open_set", "read", "read_listing"]


def read(
    source: Path | str,
    *,
    cache: Path | None = None,
    patient_pattern: str | None = None,
    images: Path | None = None,
    columns: Mapping[str, str] | None = None,
    subgroups: Sequence[str] | None = None,
) -> Dataset:
    """Read a folder, archive or table. A public set is known by its layout; anything else is private.

    `images` is the folder or archive with a table's images, if they are not beside it. `columns` maps roles
    to headings, as in {"label": "DME"}, and `subgroups` names the further columns to keep. `patient_pattern`
    is a regular expression that finds the patient in a file's name. Without a `cache`, one lasts until exit.
    """
    source, cache = _existing(source), _cache_folder(cache)
    if source.is_file() and is_table(source.name):
        given = _folder(_existing(images), cache) if images else None
        folder, found = _in_table(source, given, columns or {}, subgroups)
    elif images:
        raise RetinabookError(f"{source.name} is not a table, so --images has no use. Leave it out.")
    else:
        folder = _folder(source, cache)
        found = _in_folder(folder, columns or {}, subgroups)
    found = _with_patients(found, patient_pattern)
    dataset = manifests.build(found, folder.root, cache, is_phantom(folder.root))
    if dataset.private and len(dataset.classes) < 2:
        raise RetinabookError(
            f"{source.name} has only the class '{dataset.classes[0]}', and at least two are needed. "
            "Name the folder above the class folders, or a table with image and label columns."
        )
    return dataset


def open_set(
    name: str, data: Path, *, cache: Path | None = None, max_images: int | None = None, seed: int = 0
) -> Dataset:
    """A public set from under the `data` folder. A cap chooses whole patients before anything is decoded."""
    title, cache = entry(name).title, _cache_folder(cache)
    source = locate(name, data)
    folder = _folder(source.resolve(), cache)
    found = public.from_folder(folder)
    if found is None or not title.startswith(found.name):
        raise RetinabookError(
            f"{source} does not have the layout of {title}. Move it away and run: retinabook fetch {name}"
        )
    found = _with_patients(replace(found, name=title), None)
    if max_images is not None:
        sampled = found.rows["image"].isin(cap(found.rows, max_images, seed)["image"])
        found = found.without(~sampled, "not_sampled", f"The run is capped at {max_images:,} images")
    return manifests.build(found, folder.root, cache, is_phantom(folder.root))


def _in_table(
    table: Path, images: Folder | None, columns: Mapping[str, str], subgroups: Sequence[str] | None
) -> tuple[Folder, Inventory]:
    folder = images or Folder(table.parent, whole=False)
    if not columns and (known := public.from_table(folder, table)):
        return folder, known
    folder = images or own_table.images_folder(table, columns)
    return folder, own_table.inventory(folder, table, columns, subgroups)


def _in_folder(folder: Folder, columns: Mapping[str, str], subgroups: Sequence[str] | None) -> Inventory:
    if not folder.images:
        raise RetinabookError(
            f"{folder.root.name} holds no JPEG, PNG, BMP, TIFF or DICOM file. Name the folder with the images."
        )
    known = None if columns else public.from_folder(folder)
    if known and public.has_table(folder):
        return known
    if table := own_table.find(folder, columns):
        return own_table.with_unlisted(own_table.inventory(folder, table, columns, subgroups), folder)
    if columns:
        raise RetinabookError(
            f"{folder.root.name} has no table with the columns named. Name the table itself."
        )
    return known or class_folders.inventory(folder, folder.root.name)


def _with_patients(found: Inventory, pattern: str | None) -> Inventory:
    """Without a pattern or a patient column, scans with Kermany's names still have its patients."""
    rows = found.rows
    if pattern:
        rows = rows.assign(patient=patients_by_pattern(rows["image"], pattern))
    elif "patient" not in rows:
        rows = rows.assign(patient=KERMANY.part(rows["image"], "patient"))
    partition = rows["partition"] if "partition" in rows else pd.Series("", index=rows.index, dtype=str)
    return replace(found, rows=rows.assign(partition=partition))


def _existing(source: Path | str) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise RetinabookError(f"{source} does not exist. Name a folder, an archive or a table.")
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _folder(source: Path, cache: Path) -> Folder:
    if source.is_dir():
        return Folder(source)
    if is_archive(source):
        return Folder(unpacked(source, cache))
    raise RetinabookError(
        f"{source.name} is not a folder, a zip or tar archive, or a CSV or Excel table. Name one."
    )


def _cache_folder(cache: Path | None) -> Path:
    return _temporary_cache() if cache is None else Path(cache).expanduser().resolve()


@once
def _temporary_cache() -> Path:
    folder = tempfile.mkdtemp(prefix="retinabook-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
