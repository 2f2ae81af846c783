"""Audit: everything that the checks found in one data set, and the set once cleaned."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from retinabook.auditing import overlaps
from retinabook.auditing.cross_fitting import FOLDS, Folds
from retinabook.auditing.findings import COLUMNS
from retinabook.auditing.shortcuts import shortcut_findings, shortcut_table
from retinabook.auditing.suspects import label_errors, outliers
from retinabook.data.dataset import Dataset
from retinabook.data.duplicates import find_copies
from retinabook.data.groups import join
from retinabook.data.splits import Split
from retinabook.errors import RetinabookError


@dataclass(frozen=True, eq=False)
class Audit:
    """The manifest of `dataset` has gained `family`, equal for copies, and `group`, which also joins patients.

    `suspects` holds the likely label errors and outliers. `skipped` says which checks did not run, and why.
    """

    dataset: Dataset
    copies: pd.DataFrame
    shortcuts: pd.DataFrame
    suspects: pd.DataFrame
    skipped: tuple[str, ...] = ()

    @cached_property
    def findings(self) -> pd.DataFrame:
        """One row for each: `kind`, `image`, `other` and `detail`."""
        rows, excluded = self.dataset.manifest, self.dataset.excluded
        faults = excluded[~excluded["kind"].isin(("outside_cohort", "not_sampled"))].assign(other="")
        parts = [faults, self.copies, overlaps.conflicts(rows), overlaps.leaks(rows)]
        parts += [shortcut_findings(self.shortcuts), self.suspects]
        return pd.concat([part[COLUMNS].astype(str) for part in parts], ignore_index=True)

    def of(self, *kinds: str) -> pd.DataFrame:
        return self.findings[self.findings["kind"].isin(kinds)]

    @cached_property
    def overlaps(self) -> pd.DataFrame:
        return overlaps.overlap_table(self.dataset.manifest)

    @cached_property
    def cleaned(self) -> Dataset:
        """One image from each family of copies, and none from a family whose labels conflict.

        The image kept has a patient id if any has, and then the most pixels. Suspects are only reported.
        """
        rows = self.dataset.manifest
        listed = rows["hash"] == ""
        merit = rows.assign(anonymous=rows["patient"] == "", smallness=-rows["width"] * rows["height"])
        spare = merit.sort_values(["anonymous", "smallness", "image"])["family"].duplicated().sort_index()
        conflicted = rows.groupby("family")["label"].transform("nunique") > 1
        kind = np.select(
            [listed & ~listed.all(), conflicted, spare], ["listed", "label_conflict", "duplicate"], ""
        )
        dropped = rows[["image"]].assign(kind=kind, detail="")[kind != ""]
        excluded = pd.concat([self.dataset.excluded, dropped], ignore_index=True)
        kept = self.dataset.where(kind == "")
        classes = tuple(name for name in kept.classes if (kept.manifest["label"] == name).any())
        return replace(kept, classes=classes, excluded=excluded)

    def split(self, by: str = "patient", hold_out: str | None = None) -> Split:
        """A split of the cleaned set. Patients whom a dropped copy joined stay joined."""
        return self.cleaned.split(by, hold_out=hold_out, copies=self.copies.iloc[:0])

    def summary(self) -> dict[str, int]:
        """The headline counts."""
        rows = self.dataset.manifest
        known = rows[rows["patient"] != ""]
        return {
            "images": len(rows),
            "patients": known["patient"].nunique(),
            "images without an id": len(rows) - len(known),
            "patients in several classes": int((known.groupby("patient")["label"].nunique() > 1).sum()),
            "exact copies": len(self.of("exact_duplicate")),
            "near copies": len(rows) - rows["family"].nunique() - len(self.of("exact_duplicate")),
            "label conflicts": len(self.of("label_conflict")),
            "copies under two patients": len(self.of("patient_conflict")),
            "images that leak": self.of("patient_leak", "copy_leak")["image"].nunique(),
            "unreadable files": len(self.of("unreadable")),
        }


def examine(dataset: Dataset, *, suspects: bool = True) -> Audit:
    """Run every check. `suspects=False` leaves out the two that need a pretrained network."""
    copies = find_copies(dataset)
    rows = dataset.manifest.sort_values("image", ignore_index=True)
    dataset = replace(dataset, manifest=rows.assign(family=join(rows, copies, ()), group=join(rows, copies)))
    seen = dataset.where(rows["hash"] != "")
    folds = Folds.of(seen.manifest, seen.classes)
    found, skipped = [pd.DataFrame(columns=COLUMNS)], []
    if len(seen) < len(dataset):
        skipped.append(
            f"{len(dataset) - len(seen):,} images are only listed, so only their names were checked."
        )
    if len(seen) and folds is None:
        skipped.append(f"Shortcuts, label errors and outliers need two classes with {FOLDS} patients each.")
    elif folds and not suspects:
        skipped.append("The search for label errors and outliers was switched off.")
    elif folds:
        from retinabook.training.trunk import pooled_features

        try:
            features = pooled_features(seen)
        except RetinabookError as error:
            skipped.append(f"Label errors and outliers were not sought. {error}")
        else:
            found += [label_errors(folds, features), outliers(seen.manifest, features)]
    return Audit(dataset, copies, shortcut_table(folds), pd.concat(found), tuple(skipped))
