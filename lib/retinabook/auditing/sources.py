"""Opening what an audit is pointed at: sets of images, bare listings, or several of either."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.pooling import pool
from retinabook.data.readers.inventory import exclusions
from retinabook.data.readers.named_scans import KERMANY
from retinabook.data.readers.vocabulary import class_order
from retinabook.data.reading import is_listing, read, read_listing


def open_source(source: Path, cache: Path, **options: Any) -> Dataset:
    """Read images, or a listing as a Dataset whose rows have no `hash` or `path`."""
    if options.get("images") or not is_listing(source, columns=options.get("columns")):
        return read(source, cache=cache, **options)
    rows = read_listing(
        source, patient_pattern=options.get("patient_pattern"), columns=options.get("columns")
    )
    # A name listed in two partitions is a leak, so its second row is kept under a name of its own.
    again = rows.duplicated()
    excluded, rows = (
        exclusions(rows["image"][again], "repeated_name", "Its row is listed twice"),
        rows[~again],
    )
    nth = rows.groupby("image").cumcount() + 1
    rows = rows.assign(
        image=rows["image"].where(nth == 1, rows["image"] + " (" + nth.astype(str) + ")"),
        label=rows["label"].replace("", "unlabelled"),
    )
    manifest = rows.assign(path="", frame=0, hash="", width=0, height=0).reset_index(drop=True)
    name = source.name.partition(".")[0]
    return Dataset(
        name,
        manifest,
        class_order(rows["label"]),
        cache,
        excluded,
        private=not _is_kermany(manifest["image"]),
    )


def together(datasets: Sequence[Dataset]) -> Dataset:
    """One set to audit. Equal ids are one patient across Kermany's releases, and across a user's own sets."""
    if len(datasets) == 1:
        return datasets[0]
    registers = [
        "Kermany" if _is_kermany(data.manifest["image"]) else "own" if data.private else data.name
        for data in datasets
    ]
    return pool(" + ".join(data.name for data in datasets), datasets, registers)


def _is_kermany(images: pd.Series) -> bool:
    return bool((KERMANY.part(images, "patient") != "").all())
