"""The many spellings of a partition, an eye, a class or a patient."""

import re

import pandas as pd

from retinabook.data.folders import base_name
from retinabook.data.tables import key
from retinabook.errors import RetinabookError

PARTITIONS = {
    **dict.fromkeys(["train", "training", "trn"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev", "tune", "tuning"], "validation"),
    **dict.fromkeys(["test", "testing", "holdout", "heldout"], "test"),
}
EYES = {
    **dict.fromkeys(["l", "left", "lefteye", "le", "os", "oi"], "left"),
    **dict.fromkeys(["r", "right", "righteye", "re", "od"], "right"),
}
SEVERITY = ("normal", "healthy", "none", "nodr", "mild", "moderate", "severe", "proliferative", "pdr")


def partition_of(word: str) -> str:
    """train, validation or test for a word such as `Val` or `training_set`; otherwise ""."""
    return PARTITIONS.get(re.sub(r"(set|data|images)$", "", key(word)), "")


def one_spelling(values: pd.Series) -> pd.Series:
    """Values that differ only in letter case or spacing all take the commonest spelling."""
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest: dict[str, str] = {}
    return values.map({v: commonest.setdefault(" ".join(v.casefold().split()), v) for v in counts.index})


def class_order(labels: pd.Series) -> tuple[str, ...]:
    """Grades by severity. Otherwise alphabetical, with numbers in order so that grade 10 follows grade 9."""
    if all(key(label) in SEVERITY for label in set(labels)):
        return tuple(sorted(set(labels), key=lambda label: (SEVERITY.index(key(label)), label)))

    def natural(label: str) -> list[str]:
        return [part.zfill(12) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", label)]

    return tuple(sorted(set(labels), key=lambda label: (natural(label), label)))


def patients_by_pattern(images: pd.Series, pattern: str) -> pd.Series:
    """The pattern's `patient` group, first group or whole match. With a slash in it, it sees the folders too."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise RetinabookError(
            f"The patient pattern {pattern} is not a regular expression: {error}."
        ) from None
    group = compiled.groupindex.get("patient", min(compiled.groups, 1))
    matches = [compiled.search(image if "/" in pattern else base_name(image)) for image in images]
    patients = pd.Series([(match and match[group]) or "" for match in matches], index=images.index, dtype=str)
    if (missed := images[patients == ""]).size:
        raise RetinabookError(
            f"The patient pattern {pattern} finds no id in {len(missed)} of {len(images)} names, such as "
            f"{missed.iloc[0]}. Put the id in round brackets: ^([^_]+)_ takes what precedes the first underscore."
        )
    return one_spelling(patients)
