"""Several data sets as one."""

from collections.abc import Sequence

import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.pseudonyms import align
from retinabook.data.readers.vocabulary import one_spelling


def pool(name: str, datasets: Sequence[Dataset], registers: Sequence[str] | None = None) -> Dataset:
    """Image names and ids gain their set's name, which is also the new `source` column.

    Equal patient ids are different people, unless `registers` gives their sets the same name or they come
    from DICOM headers. Labels that differ only in letter case become one class.
    """
    names = [dataset.name for dataset in datasets]
    names = [f"{each}-{i + 1}" if names.count(each) > 1 else each for i, each in enumerate(names)]
    datasets = align(datasets)
    manifest = pd.concat(map(_rows, datasets, names, registers or names), ignore_index=True)
    manifest = manifest.fillna(dict.fromkeys(manifest.select_dtypes(exclude=["number", "bool"]), ""))
    classes = pd.Series([label for data in datasets for label in data.classes])
    spelling = dict(zip(classes, one_spelling(classes), strict=True))
    excluded = (_prefixed(data.excluded, each, "image") for data, each in zip(datasets, names, strict=True))
    return Dataset(
        name=name,
        manifest=manifest.assign(label=manifest["label"].replace(spelling)),
        classes=tuple(dict.fromkeys(spelling.values())),
        cache=datasets[0].cache,
        excluded=pd.concat(excluded, ignore_index=True),
        subgroups=tuple(dict.fromkeys(column for data in datasets for column in data.subgroups)),
        synthetic=any(data.synthetic for data in datasets),
        private=any(data.private for data in datasets),
    )


def _rows(dataset: Dataset, name: str, register: str) -> pd.DataFrame:
    rows = _prefixed(_prefixed(dataset.manifest, name, "image", "volume", "group"), register, "patient")
    own = dataset.manifest["patient"]
    return rows.assign(patient=rows["patient"].mask(own.isin(list(dataset.identities)), own), source=name)


def _prefixed(rows: pd.DataFrame, prefix: str, *columns: str) -> pd.DataFrame:
    ids = {column: rows[column].astype(str) for column in columns if column in rows}
    return rows.assign(
        **{column: text.where(text == "", prefix + "/" + text) for column, text in ids.items()}
    )
