"""Bare listings: names without files, which are enough to count patients and find leaks."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from retinabook.data.folders import Folder, stem
from retinabook.data.readers import odir, own_table, public
from retinabook.data.readers.class_folders import by_folder
from retinabook.data.readers.columns import read_roles
from retinabook.data.readers.named_scans import KERMANY
from retinabook.data.readers.vocabulary import patients_by_pattern
from retinabook.data.tables import NoHeader, is_table, read_text
from retinabook.errors import RetinabookError

COLUMNS = ["image", "label", "patient", "partition"]


def read_listing(
    path: Path | str, *, patient_pattern: str | None = None, columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """`image`, `label`, `patient` and `partition` from a table, or from a text with a path on each line."""
    rows = _rows(Path(path), columns or {})
    if patient_pattern:
        rows = rows.assign(patient=patients_by_pattern(rows["image"], patient_pattern))
    elif "patient" not in rows:
        rows = rows.assign(patient=KERMANY.part(rows["image"], "patient"))
    return rows.reindex(columns=COLUMNS, fill_value="").reset_index(drop=True)


def is_listing(source: Path | str, *, columns: Mapping[str, str] | None = None) -> bool:
    """Whether `source` is a list of names without a header, or names images of which none can be found."""
    path = Path(source)
    if not (path.is_file() and is_table(path.name)):
        return False
    try:
        names = read_listing(path, columns=columns)["image"]
    except RetinabookError:
        return False
    path = path.parent.resolve() / path.name
    try:
        folder = own_table.images_folder(path, columns or {})
    except RetinabookError as error:
        if isinstance(error, NoHeader) and not public.from_table(Folder(path.parent, whole=False), path):
            return True
        folder = Folder(path.parent, whole=False)
    return not any(map(folder.matches, names))


def _rows(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    try:
        eyes = odir.eyes(path)
        return eyes.assign(label=eyes["eye_label"])
    except NoHeader:
        pass
    try:
        table, roles = read_roles(path, columns)
    except NoHeader:
        if path.suffix.lower().startswith(".xls"):
            raise
        return _from_names(path, read_text(path).splitlines())
    if list(roles) == ["image"] and len(table.columns) == 1:
        return _from_names(path, table[roles["image"]].tolist())
    return own_table.read_rows(path, columns).rows


def _from_names(path: Path, lines: list[str]) -> pd.DataFrame:
    """A Kermany-style name gives the label, and otherwise the class folder does. Other lines are skipped."""
    names = [line.strip().replace("\\", "/").removeprefix("./") for line in lines]
    names = [name for name in names if KERMANY.pattern.fullmatch(stem(name)) or not name.endswith(stem(name))]
    rows = by_folder([name for name in names if "__MACOSX" not in name and "chest_xray/" not in name])
    named = KERMANY.part(rows["image"], "label")
    filed = pd.Series([folders[0] if folders else "" for folders in rows.pop("folders")], dtype=str)
    rows["label"] = named.mask(named == "", filed)
    if not (rows["label"] != "").any():
        raise RetinabookError(
            f"{path.name} is neither a table with image and label columns nor a list of names such as "
            "train/CNV/CNV-1016042-1.jpeg. Add a header row."
        )
    return rows
