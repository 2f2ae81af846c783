"""Which form of the recommended recipe, and which split, suit a data set."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.splits import ROLES, Split
from retinabook.errors import RetinabookError
from retinabook.inference.familiarity import appearance
from retinabook.recipe import Recipe
from retinabook.workbook.profile import Splitting
from retinabook.workbook.recipes import load_recipe
from retinabook.workbook.sources import divide

RECOMMENDED = "recommended"
SEVERITIES = ("normal", "none", "mild", "moderate", "severe", "proliferative")
SAMPLED_IMAGES = 500
VALIDATION_IMAGES = 500


def saturations(dataset: Dataset, rows: pd.DataFrame) -> np.ndarray:
    images = dataset.images(128, rows.sort_values("hash").head(SAMPLED_IMAGES))
    return np.array([appearance(images[row])[1] for row in range(len(images))])


def recommended_name(dataset: Dataset) -> str:
    """Colour images are taken for photographs, and grey ones for B-scans."""
    return f"{RECOMMENDED}-{'fundus' if np.median(saturations(dataset, dataset.manifest)) > 0.1 else 'oct'}"


def grades(classes: Sequence[str]) -> tuple[str, ...]:
    """The classes from mildest to most severe, where three or more are named as severities; otherwise none.

    Numbers are not taken for grades, since they are as often codes for unrelated diseases.
    """
    words = {name: re.split(r"[\s_-]", name.casefold())[0] for name in classes}
    if (
        len(classes) < 3
        or len(set(words.values())) < len(classes)
        or not set(words.values()) <= set(SEVERITIES)
    ):
        return ()
    return tuple(sorted(classes, key=lambda name: SEVERITIES.index(words[name])))


def suited(dataset: Dataset, recipe: Recipe | Path | str, ordered: Sequence[str]) -> tuple[Dataset, Recipe]:
    """The data in its classes' order, and the recipe, with an ordinal head where the classes are grades."""
    if ordered and sorted(ordered) != sorted(dataset.classes):
        raise RetinabookError(
            f"The order must name each class once, mildest first: {', '.join(dataset.classes)}."
        )
    if not isinstance(recipe, Recipe):
        recipe = load_recipe(recommended_name(dataset) if recipe == RECOMMENDED else recipe)
    ordered = ordered or (grades(dataset.classes) if recipe.head.solver != "gradient" else ())
    if not ordered:
        return dataset, recipe
    return dataset.select(ordered), recipe.replace(head={"solver": "ordinal"})


def honest_split(dataset: Dataset) -> Split:
    """The data's own split where no patient or copy crosses it, and otherwise one by patient.

    A token validation folder can't set thresholds, so it returns to training and a larger part is carved.
    """
    if dataset.manifest["partition"].isin(ROLES).all():
        with contextlib.suppress(RetinabookError):
            supplied = dataset.split("supplied")
            if len(supplied.rows("validation")) < min(0.1 * len(supplied.rows("train")), VALIDATION_IMAGES):
                supplied = divide(dataset, Splitting(by="supplied", redivide=True))
            if (supplied.table.groupby("group")["role"].nunique() == 1).all():
                return supplied
    return dataset.split("patient")
