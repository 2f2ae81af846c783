"""Split: which images train, which validate and which test, with no patient or copy on two sides."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.data.allocation import deal
from retinabook.data.dataset import Dataset
from retinabook.data.duplicates import find_copies
from retinabook.data.groups import join
from retinabook.data.pooling import pool
from retinabook.errors import RetinabookError, suggest
from retinabook.files import write_text

__all__ = ["ROLES", "Split", "grouped_protocol", "pool", "split"]

ROLES = ("train", "validation", "test")
PROTOCOLS = ("patient", "image", "supplied", "site", "device")
WARNING = ", not patient-disjoint"


@dataclass(frozen=True, eq=False)
class Split:
    """`table` holds `image`, `fold`, `role` and `group`; `copies` holds the pairs that `find_copies` found."""

    dataset: Dataset
    table: pd.DataFrame
    folds: int
    protocol: str
    copies: pd.DataFrame

    @property
    def caption(self) -> str:
        """The data behind a figure of the first fold's training."""
        train, validation, _ = self.counts().sum()
        return f"{self.dataset.title}, {self.protocol}, n = {train:,} training and {validation:,} validation images"

    def rows(self, role: str, fold: int = 0) -> pd.DataFrame:
        """The manifest rows with this role, by name, and each one's patient-and-copy `group`."""
        if role not in ROLES:
            raise RetinabookError(f"A split has no role '{role}'. {suggest(role, ROLES)}")
        rows = self._fold(fold)
        return rows[rows["role"] == role].drop(columns=["role", "fold"]).reset_index(drop=True)

    def counts(self, fold: int = 0) -> pd.DataFrame:
        """Images by class and role."""
        rows = self._fold(fold)
        counts = pd.crosstab(rows["label"], rows["role"])
        counts = counts.reindex(index=list(self.dataset.classes), columns=list(ROLES), fill_value=0)
        return counts.rename_axis(index="class", columns=None)

    def leak(self) -> pd.Series:
        """The shares of test images whose `patient`, a `copy` of which, or `either`, is in training.

        The patient's share counts only images with an id, and is NaN where there are none.
        """
        found = pd.concat([_leaked(self._fold(fold), self.copies) for fold in range(self.folds)])
        return found.astype(float).mean()

    def with_training_share(self, share: float) -> "Split":
        """Only this share of each fold's training groups, for a learning curve. The other roles stay whole."""
        kept = [self.table[self.table["role"] != "train"]]
        for fold in range(self.folds):
            rows = self.rows("train", fold)
            chosen = rows["image"][deal(rows["group"], rows["label"], [share, 1 - share], 0) == 0]
            kept.append(self.table[(self.table["fold"] == fold) & self.table["image"].isin(chosen)])
        return replace(self, table=pd.concat(kept).sort_index())

    def save(self, path: Path) -> None:
        write_text(Path(path), self.table.to_csv(index=False, lineterminator="\n"))

    def _fold(self, fold: int) -> pd.DataFrame:
        if not 0 <= fold < self.folds:
            raise RetinabookError(f"There is no fold {fold}. This split has folds 0 to {self.folds - 1}.")
        manifest = self.dataset.manifest.drop(columns=["group", "role", "fold"], errors="ignore")
        return manifest.merge(self.table[self.table["fold"] == fold], on="image").sort_values("image")


def _leaked(rows: pd.DataFrame, copies: pd.DataFrame) -> pd.DataFrame:
    """For each row whose `role` is test, whether its `patient`, a `copy`, or `either` is in training."""
    train, test = rows["role"] == "train", rows["role"] == "test"
    family = pd.Series(join(rows, copies, ties=()), index=rows.index)
    copy = family.isin(family[train])
    known = rows["patient"] != ""
    patient = known & rows["patient"].isin(rows["patient"][train])
    found = {"patient": patient.astype(float).where(known), "copy": copy, "either": patient | copy}
    return pd.DataFrame(found)[test]


def split(
    dataset: Dataset,
    by: str = "patient",
    *,
    validation: float = 0.15,
    test: float = 0.15,
    folds: int = 1,
    seed: int = 0,
    hold_out: str | None = None,
    copies: pd.DataFrame | None = None,
) -> Split:
    """Give each image a role, in each of `folds` folds. `validation` and `test` are shares of all images.

    - `patient` keeps together each patient and every patient who shares a copy with them
    - `image` ignores patients and copies, as the papers do, and so leaks
    - `supplied` follows the `partition` column, and carves a missing part out of training by group
    - `site` and `device` test on the value `hold_out`, and exclude its patients' images from elsewhere

    Copies whose labels conflict stay in one group; only the audit's cleaned manifest drops them.
    With several folds every image is tested once, and `test` is not used. `copies` saves a search.
    """
    _check_options(dataset, by, validation, test, folds, hold_out)
    copies = find_copies(dataset) if copies is None else copies
    rows = dataset.manifest.assign(group=join(dataset.manifest, copies)).reset_index(drop=True)
    if by == "supplied":
        roles = [_supplied(dataset, rows, validation, test, seed)]
    elif hold_out is not None:
        roles = [_held_out(dataset, rows, by, str(hold_out), validation, seed)]
    else:
        roles = _dealt(rows["group" if by == "patient" else "image"], rows, validation, test, folds, seed)
    for role in roles:
        _check_roles(dataset, rows, role, {"train": True, "validation": validation > 0, "test": test > 0})
    table = pd.concat(
        rows[["image"]].assign(fold=fold, role=role, group=rows["group"]) for fold, role in enumerate(roles)
    )
    table = table[table["role"] != ""].sort_values(["fold", "image"], ignore_index=True)
    protocol = _protocol(dataset, by, folds, hold_out, table)
    if not (kept := roles[0] != "").all():
        dataset = _without(dataset, kept, f"has no {by}, or shares a patient or copy with the held-out {by}")
        copies = copies[copies["image"].isin(table["image"]) & copies["other"].isin(table["image"])]
    return Split(dataset, table, folds, protocol, copies)


def _dealt(
    units: pd.Series, rows: pd.DataFrame, validation: float, test: float, folds: int, seed: int
) -> list[np.ndarray]:
    if folds == 1:
        return [_carve(units, rows, np.full(len(rows), "train", dtype=object), validation, test, seed)]
    part = deal(units, rows["label"], [1] * folds, seed)
    tested = [np.where(part == fold, "test", "train").astype(object) for fold in range(folds)]
    share = validation * folds / (folds - 1)
    return [_carve(units, rows, role, share, 0, seed + 1 + fold) for fold, role in enumerate(tested)]


def _carve(
    units: pd.Series, rows: pd.DataFrame, role: np.ndarray, validation: float, test: float, seed: int
) -> np.ndarray:
    """Move these shares of the training rows, in whole units, to validation and test."""
    role, train = role.copy(), role == "train"
    if train.any():
        part = deal(units[train], rows["label"][train], [1 - validation - test, test, validation], seed)
        role[train] = np.array(["train", "test", "validation"])[part]
    return role


def _supplied(dataset: Dataset, rows: pd.DataFrame, validation: float, test: float, seed: int) -> np.ndarray:
    unassigned = rows["image"][~rows["partition"].isin(ROLES)]
    if len(unassigned):
        lack = f"{len(unassigned)} images without a partition, such as {unassigned.iloc[0]}"
        raise RetinabookError(
            f"{dataset.title} has {'no partitions' if len(unassigned) == len(rows) else lack}, so it has no "
            "supplied split. Put every image under train, validation or test, or split by patient."
        )
    role = rows["partition"].to_numpy(dtype=object)
    validation, test = validation * ("validation" not in role), test * ("test" not in role)
    return _carve(rows["group"], rows, role, validation, test, seed)


def _held_out(
    dataset: Dataset, rows: pd.DataFrame, by: str, value: str, validation: float, seed: int
) -> np.ndarray:
    """Roles, with "" for images that can neither train nor test."""
    values = rows[by].astype(str)
    if not value or not (held := values == value).any():
        choices = suggest(value, sorted(set(values) - {""}))
        raise RetinabookError(f"{dataset.title} has no {by} '{value}' to hold out. {choices}")
    unsafe = rows["group"].isin(rows["group"][held]) | (values == "")
    role = np.select([held, unsafe], ["test", ""], "train").astype(object)
    return _carve(rows["group"], rows, role, validation, 0, seed)


def _without(dataset: Dataset, kept: np.ndarray, reason: str) -> Dataset:
    dropped = dataset.manifest.loc[~kept, ["image"]].assign(kind="hold_out", detail=reason)
    return replace(dataset.where(kept), excluded=pd.concat([dataset.excluded, dropped], ignore_index=True))


def grouped_protocol(rows: pd.DataFrame, folds: int) -> str:
    """What to call a split of these rows by group, given how many have a patient id."""
    known = rows["patient"] != ""
    unit = "patient" if known.all() else f"{'known patient' if known.any() else 'copy'}{WARNING}"
    return f"{_scheme(folds)} by {unit}"


def _scheme(folds: int) -> str:
    return "split" if folds == 1 else f"{folds} folds"


def _protocol(dataset: Dataset, by: str, folds: int, hold_out: str | None, table: pd.DataFrame) -> str:
    if by == "patient":
        return grouped_protocol(dataset.manifest, folds)
    disjoint = dataset.has_patients
    if by == "supplied":
        words = "supplied split"
        disjoint &= not table.drop_duplicates(["group", "role"])["group"].duplicated().any()
    else:
        words = f"{_scheme(folds)} by image" if by == "image" else f"{by} {hold_out} held out"
    return words if disjoint else words + WARNING


def _check_options(
    dataset: Dataset, by: str, validation: float, test: float, folds: int, hold_out: str | None
) -> None:
    if by not in PROTOCOLS:
        raise RetinabookError(f"There is no split by '{by}'. {suggest(by, PROTOCOLS)}")
    if not len(dataset):
        raise RetinabookError(f"{dataset.title} has no images to split. Check the data and any filter on it.")
    if folds < 1 or (folds > 1 and by not in ("patient", "image")):
        raise RetinabookError(f"folds={folds} does not suit a split by '{by}'. Use folds=1.")
    if min(validation, test) < 0 or validation + (test if folds == 1 else 1 / folds) >= 1:
        raise RetinabookError(
            f"validation={validation} and test={test} with folds={folds} are not usable shares. "
            "Give shares from 0 to 1 that leave some images for training."
        )
    if by in ("site", "device") and by not in dataset.manifest:
        raise RetinabookError(
            f"{dataset.title} has no {by} column. Add one to its table, or split by patient."
        )
    if (by in ("site", "device")) != (hold_out is not None):
        raise RetinabookError(
            "hold_out names the site or device to test on. Give it with by='site' or by='device', and only then."
        )


def _check_roles(dataset: Dataset, rows: pd.DataFrame, role: np.ndarray, wanted: dict[str, bool]) -> None:
    lacking = [f"nothing for {name}" for name in ROLES if wanted[name] and name not in role]
    untrained = sorted(set(rows["label"]) - set(rows["label"][role == "train"]))
    if lacking or untrained:
        cause = lacking[0] if lacking else f"no {', '.join(untrained)} image for training"
        raise RetinabookError(
            f"This split of {dataset.title} leaves {cause}: its {len(rows)} images form "
            f"{rows['group'].nunique()} groups of patients and copies. "
            "Add patients to the smallest classes, leave those classes out, or use fewer folds."
        )
