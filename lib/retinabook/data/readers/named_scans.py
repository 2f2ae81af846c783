"""The public sets that are class folders of files with telling names: Kermany, OCT-C8, OCTDL, OCTMNIST."""

import re
from dataclasses import dataclass, replace

import pandas as pd

from retinabook.data.catalogue import CATALOGUE
from retinabook.data.folders import Folder, base_name, stem
from retinabook.data.readers.class_folders import by_folder
from retinabook.data.readers.inventory import Inventory
from retinabook.data.readers.vocabulary import EYES
from retinabook.data.tables import read_columns

OCTDL_TABLE = "OCTDL_labels.csv"


@dataclass(frozen=True)
class NamedScans:
    """`pattern` matches a file's name, with a `label` group and perhaps a `patient` group."""

    name: str
    pattern: re.Pattern[str]

    def recognises(self, folder: Folder) -> bool:
        """Most scans must be named and filed as the set's are, so that a stray file changes nothing."""
        scans = _scans(folder)
        if 2 * sum(bool(self.pattern.fullmatch(stem(scan))) for scan in scans) <= len(scans):
            return False
        rows = self._labelled(scans)
        return bool((rows["label"] == rows["named"]).mean() > 0.5)

    def part(self, images: pd.Series, group: str) -> pd.Series:
        matches = (self.pattern.fullmatch(stem(image)) for image in images)
        parts = [match.groupdict().get(group, "") if match else "" for match in matches]
        return pd.Series(parts, index=images.index, dtype=str)

    def inventory(self, folder: Folder) -> Inventory:
        rows = self._labelled(_scans(folder))
        foreign = bool((rows.pop("named") == "").any())
        rows = rows.assign(
            label=rows["label"].replace("NO", "NORMAL"), patient=self.part(rows["image"], "patient")
        )
        rows = rows[~_repeated(rows, folder)]
        found = Inventory(CATALOGUE[self.name].title, rows, private=foreign)
        return found.without(rows["label"] == "", "unlabelled", "It is in no class folder")

    def _labelled(self, scans: list[str]) -> pd.DataFrame:
        """The folder gives the label, so a scan that was moved is relabelled. Without folders, its name does."""
        rows = by_folder(scans)
        named = self.part(rows["image"], "label").str.upper()
        paths, known = rows.pop("folders"), set(named)
        labels = {path: _class_folder([part.upper() for part in path], known) for path in set(paths)}
        filed = pd.Series([labels[path] if len(labels) > 1 else "" for path in paths], dtype=str)
        return rows.assign(label=filed.mask(filed == "", named), named=named)


class Octdl(NamedScans):
    def recognises(self, folder: Folder) -> bool:
        """Names such as `dme_12_1` could be any clinic's, so the set's own name must be somewhere too."""
        named = "octdl" in folder.root.name.lower() or any("octdl" in file.lower() for file in folder.files)
        return named and super().recognises(folder)

    def inventory(self, folder: Folder) -> Inventory:
        found = super().inventory(folder)
        if not (name := folder.named(OCTDL_TABLE)):
            return found
        table = read_columns(folder.root / name, "file_name", "patient_id", "eye", "sex")
        listed = (
            table.drop_duplicates("file_name").set_index("file_name").reindex(found.rows["image"].map(stem))
        )
        listed.index = found.rows.index
        rows = found.rows.assign(
            patient=listed["patient_id"].fillna(found.rows["patient"]),
            eye=listed["eye"].fillna("").str.lower().map(lambda eye: EYES.get(eye, "")),
            sex=listed["sex"].fillna("").replace("0", ""),
        )
        return replace(found, rows=rows, subgroups=("eye", "sex"))


KERMANY = NamedScans("kermany", re.compile(r"(?P<label>CNV|DME|DRUSEN|NORMAL)-(?P<patient>\d+)-\d+.*"))
OCT_C8 = NamedScans(
    "oct-c8",
    re.compile(r"(?P<label>amd|cnv|csr|dme|dr|drusen|mh|normal)_(train|val|test)_\d+.*", re.IGNORECASE),
)
OCTDL = Octdl("octdl", re.compile(r"(?P<label>amd|dme|erm|no|rao|rvo|vid)_(?P<patient>\d+)_\d+"))
OCTMNIST = NamedScans(
    "octmnist", re.compile(r"octmnist_(?P<label>cnv|dme|drusen|normal)_(train|val|test)_\d+")
)


def _scans(folder: Folder) -> list[str]:
    """Kermany v3 comes with chest X-rays."""
    return [image for image in folder.images if "chest_xray/" not in image]


def _class_folder(path: list[str], known: set[str]) -> str:
    return next((part for part in reversed(path) if part in known), path[-1] if path else "")


def _repeated(rows: pd.DataFrame, folder: Folder) -> pd.Series:
    """Kaggle's archives hold a set twice, the second time a folder deeper. Only the shallower copy is read."""
    places = rows[["partition", "label"]].assign(name=rows["image"].map(base_name))
    twice = rows.loc[places.duplicated(keep=False), "image"]
    places = places.loc[twice.index].assign(size=[(folder.root / image).lstat().st_size for image in twice])
    depth = twice.str.count("/")
    shallowest = depth.groupby([places[column] for column in places]).transform("min")
    return (depth > shallowest).reindex(rows.index, fill_value=False)
