"""The cleaned manifest as it is saved, in a form that `read` takes back."""

import os
from pathlib import Path

import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.splits import Split

LEADING = ["image", "label", "patient", "group", "split"]


def saved_manifest(cleaned: Dataset, split: Split | None, folder: Path | None) -> pd.DataFrame:
    """`image` becomes the way to each file from `folder`. Without a folder, or a file, it stays a name."""
    rows = cleaned.manifest
    rows = rows.assign(split=rows["image"].map(split.table.set_index("image")["role"]) if split else "")
    extra = ["visit", "volume", "site", "device", "score", *cleaned.subgroups]
    if folder is not None:
        files = zip(rows["path"], rows["image"], strict=True)
        rows = rows.assign(image=[_way(path, folder) if path else name for path, name in files])
        if "volume" in rows:
            extra.insert(0, "frame")
    return rows[[column for column in dict.fromkeys([*LEADING, *extra]) if column in rows]]


def _way(path: str, folder: Path) -> str:
    """Relative, so that data and report can move together, unless they are on different Windows drives.

    It always starts with `..`, which `read` follows from the table's folder without searching.
    """
    same_drive = os.path.splitdrive(path)[0] == folder.drive
    return (f"../{os.path.relpath(path, folder.parent)}" if same_drive else path).replace(os.sep, "/")
