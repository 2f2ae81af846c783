"""From a reader's inventory to a Dataset: one row for each frame that decodes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.inspection import FACTS, Inspected, inspect
from retinabook.data.pseudonyms import pseudonymise
from retinabook.data.readers.inventory import Inventory, exclusions
from retinabook.data.readers.vocabulary import class_order
from retinabook.errors import RetinabookError

LEADING = [
    "image",
    "label",
    "patient",
    "partition",
    "path",
    "frame",
    "hash",
    "width",
    "height",
    "mode",
    "bytes",
]


def build(inventory: Inventory, root: Path, cache: Path, synthetic: bool) -> Dataset:
    rows = inventory.rows.sort_values([column for column in ("image", "frame") if column in inventory.rows])
    rows = rows.assign(path=[str(root / image) for image in rows["image"]])
    paths = rows["path"].unique().tolist()
    by_path = dict(zip(paths, inspect(paths, cache), strict=True))
    manifest, faults = _frames(rows, [by_path[path] for path in rows["path"]])
    excluded = pd.concat([inventory.excluded, faults], ignore_index=True)
    if manifest.empty:
        example = " {image}: {detail}.".format(**excluded.iloc[-1]) if len(excluded) else ""
        raise RetinabookError(
            f"{inventory.name} has no usable image.{example} Check the files and their labels."
        )
    manifest, identities = _with_dicom_details(manifest, [by_path[path] for path in manifest["path"]])
    present = class_order(manifest["label"])
    return Dataset(
        name=inventory.name,
        manifest=manifest[[*LEADING, *manifest.columns.drop(LEADING)]],
        classes=tuple(name for name in inventory.classes or present if name in present),
        cache=cache,
        excluded=excluded,
        subgroups=inventory.subgroups,
        synthetic=synthetic,
        private=inventory.private,
        identities=identities,
    )


def _frames(rows: pd.DataFrame, files: Sequence[Inspected]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row that names a frame gets that one, and any other row gets them all."""
    places: list[tuple[int, int]] = []
    faults: dict[str, str] = {}
    asked = rows["frame"] if "frame" in rows else [np.nan] * len(rows)
    for row, (image, frame, file) in enumerate(zip(rows["image"], asked, files, strict=True)):
        if file.fault:
            faults[image] = file.fault[0].upper() + file.fault[1:]
        elif np.isnan(frame):
            places += [(row, index) for index in range(len(file.facts))]
        elif frame < len(file.facts):
            places.append((row, int(frame)))
        else:
            faults[f"{image}#{frame:.0f}"] = f"It has {len(file.facts)} frames, which are counted from 0"
    facts = np.array([files[row].facts[frame].item() for row, frame in places], FACTS)
    manifest = rows.iloc[[row for row, _ in places]].reset_index(drop=True)
    manifest = manifest.assign(
        frame=[frame for _, frame in places],
        hash=[files[row].frame_hash(frame) for row, frame in places],
        width=facts["width"].astype(int),
        height=facts["height"].astype(int),
        mode=facts["mode"],
        bytes=[files[row].bytes for row, _ in places],
        white_border=facts["white_border"],
    )
    stacked = np.array([len(files[row].facts) > 1 for row, _ in places], dtype=bool)
    return _as_volumes(manifest, stacked), exclusions(faults, "unreadable", list(faults.values()))


def _as_volumes(manifest: pd.DataFrame, stacked: np.ndarray) -> pd.DataFrame:
    """Frames are named `file#frame`, and their file is their volume unless the table gave one."""
    if not stacked.any():
        return manifest
    file = manifest["image"]
    return manifest.assign(
        volume=_filled(manifest, "volume", file.where(stacked, "")),
        image=file.mask(stacked, file + "#" + manifest["frame"].astype(str)),
    ).drop_duplicates("image", ignore_index=True)


def _with_dicom_details(
    manifest: pd.DataFrame, files: Sequence[Inspected]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Headers fill in patients and eyes. An id that a header holds is replaced even where a table gave it."""
    if not any(file.header for file in files):
        return manifest, {}
    ids = pd.Series([file.header.patient if file.header else "" for file in files], dtype=str)
    eyes = pd.Series([file.header.eye if file.header else "" for file in files], dtype=str)
    manifest = manifest.assign(patient=_filled(manifest, "patient", ids))
    if (eyes != "").any():
        manifest["eye"] = _filled(manifest, "eye", eyes)
    manifest["patient"], identities = pseudonymise(manifest, set(ids) - {""})
    return manifest, identities


def _filled(manifest: pd.DataFrame, column: str, values: pd.Series) -> pd.Series:
    return manifest[column].mask(manifest[column] == "", values) if column in manifest else values
