"""Cases to explain, chosen by a rule instead of by eye."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.preprocessing import as_rgb
from retinabook.data.store import stored_images
from retinabook.errors import RetinabookError
from retinabook.evaluation.predictions import Predictions
from retinabook.explain.maps import METHODS, blank, heat_maps
from retinabook.recipe import Preprocessing

if TYPE_CHECKING:
    from retinabook.models.backend import keras


@dataclass(frozen=True, eq=False)
class Cases:
    """`table` has `image`, `label`, `predicted` and `confidence`. `images` and `maps` follow its
    rows, and explain the predicted class. `absent` lists the classes for which the rule found nothing."""

    table: pd.DataFrame
    images: np.ndarray
    maps: dict[str, np.ndarray]
    seconds: dict[str, float]
    model: str
    wrong: bool
    absent: tuple[str, ...]
    source: str

    def __len__(self) -> int:
        return len(self.table)

    @property
    def rule(self) -> str:
        if self.wrong:
            return "the most confident errors of each class"
        return "the correct predictions nearest to each class's median confidence"

    def summary(self) -> pd.DataFrame:
        """One row per method: how many maps, how many of them blank, and their cost, set-up included."""
        rows = [
            (self.model, METHODS[method], len(maps), int(blank(maps).sum()), self.seconds[method])
            for method, maps in self.maps.items()
        ]
        return pd.DataFrame(rows, columns=["model", "method", "maps", "blank", "seconds"])


def choose_cases(predictions: Predictions, per_class: int = 1, wrong: bool = False) -> pd.DataFrame:
    """Up to `per_class` rows for each true class, by `Cases.rule`. Ties go to the first image name."""
    table = predictions.table[["image", "label"]].assign(
        predicted=np.array(predictions.classes)[predictions.predicted],
        confidence=predictions.probabilities.max(axis=1),
        order=predictions.truth,
    )
    table = table[(table["label"] != table["predicted"]) == wrong]
    aim = 1 if wrong else table.groupby("label")["confidence"].transform("median")
    ranked = table.assign(gap=(table["confidence"] - aim).abs().round(9)).sort_values(
        ["order", "gap", "image"]
    )
    return ranked.groupby("order").head(per_class).drop(columns=["order", "gap"]).reset_index(drop=True)


def explain_cases(
    model: "keras.Model",
    dataset: Dataset,
    predictions: Predictions,
    methods: Sequence[str] = ("grad-cam",),
    per_class: int = 1,
    wrong: bool = False,
    preprocessing: Preprocessing = "resize",
    **options: Any,
) -> Cases:
    """Choose cases from one model's predictions and map them. `options` go to `heat_maps`.

    Of several seeds or folds, the first run's predictions are used, so `model` is that run's.
    """
    if len(predictions.models) != 1:
        raise RetinabookError(
            f"These predictions come from {len(predictions.models)} models. Pass those of the model to "
            "explain, with predictions.of(name)."
        )
    _, predictions = next(predictions.each("run"))
    table = choose_cases(predictions, per_class, wrong)
    images = _images(dataset, table["image"], model.input_shape[1], preprocessing)
    targets = pd.Index(predictions.classes).get_indexer(table["predicted"])
    maps, seconds = {}, {}
    for method in methods:
        start = time.perf_counter()
        maps[method] = heat_maps(model, images, targets, method, **options)
        seconds[method] = time.perf_counter() - start
    absent = tuple(name for name in predictions.classes if name not in set(table["label"]))
    return Cases(table, images, maps, seconds, predictions.models[0], wrong, absent, predictions.caption)


def _images(dataset: Dataset, names: pd.Series, size: int, preprocessing: Preprocessing) -> np.ndarray:
    if names.empty:
        return np.zeros((0, size, size, 3), np.uint8)
    stored = stored_images(dataset.manifest.set_index("image").loc[names], size, dataset.cache, preprocessing)
    return np.stack([as_rgb(stored[row]) for row in range(len(stored))])
