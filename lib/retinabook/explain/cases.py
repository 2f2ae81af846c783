"""Cases to explain, chosen by a rule instead of by eye."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.decoding import decode
from retinabook.data.framing import Box
from retinabook.data.preprocessing import as_rgb, prepare
from retinabook.errors import RetinabookError
from retinabook.evaluation.predictions import Predictions
from retinabook.explain.maps import METHODS, blank, heat_maps
from retinabook.files import fingerprint
from retinabook.recipe import Preprocessing

if TYPE_CHECKING:
    from retinabook.models.backend import keras

RULES = {
    "correct": "the correct predictions nearest to each class's median confidence",
    "wrong": "the most confident errors of each class",
    "sampled": "one scan per patient, drawn at random from each class in turn",
}


@dataclass(frozen=True, eq=False)
class Cases:
    """`table` has `image`, `label`, `predicted` and `confidence`, and the arrays follow its rows.

    `images` are the squares that the network saw, cut from `boxes` of the `originals`. `maps` cover the
    squares and explain the predicted classes, `targets`. `absent` lists the classes without a case.
    """

    table: pd.DataFrame
    originals: list[np.ndarray]
    boxes: list[Box]
    images: np.ndarray
    targets: np.ndarray
    maps: dict[str, np.ndarray]
    options: dict[str, Any]
    seconds: dict[str, float]
    model: str
    kind: str
    absent: tuple[str, ...]
    source: str

    def __len__(self) -> int:
        return len(self.table)

    @property
    def rule(self) -> str:
        return RULES[self.kind]

    def summary(self) -> pd.DataFrame:
        """One row per method: how many maps, how many of them blank, and their cost, set-up included."""
        rows = [
            (self.model, METHODS[method], len(maps), int(blank(maps).sum()), self.seconds[method])
            for method, maps in self.maps.items()
        ]
        return pd.DataFrame(rows, columns=["model", "method", "maps", "blank", "seconds"])


def choose_cases(predictions: Predictions, per_class: int = 1, wrong: bool = False) -> pd.DataFrame:
    """Up to `per_class` rows for each true class, by `Cases.rule`. Ties go to the first image name."""
    table = _answers(predictions)
    table = table[(table["label"] != table["predicted"]) == wrong]
    aim = 1 if wrong else table.groupby("label")["confidence"].transform("median")
    ranked = table.assign(gap=(table["confidence"] - aim).abs().round(9)).sort_values(
        ["order", "gap", "image"]
    )
    return ranked.groupby("order").head(per_class).drop(columns=["order", "gap"]).reset_index(drop=True)


def sample_cases(predictions: Predictions, count: int) -> pd.DataFrame:
    """Up to `count` rows, right or wrong. The draw is a hash of each name, so it ignores the rows' order."""
    table = _answers(predictions).assign(group=predictions.table["group"])
    table = table.sort_values("image", key=lambda names: names.map(fingerprint)).drop_duplicates("group")
    table = table.assign(turn=table.groupby("order").cumcount()).sort_values(["turn", "order"])
    return table.head(count).drop(columns=["order", "turn", "group"]).reset_index(drop=True)


def _answers(predictions: Predictions) -> pd.DataFrame:
    return predictions.table[["image", "label"]].assign(
        predicted=np.array(predictions.classes)[predictions.predicted],
        confidence=predictions.probabilities.max(axis=1),
        order=predictions.truth,
    )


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
    `preprocessing` is its recipe's.
    """
    predictions = _first_run(predictions)
    table, kind = choose_cases(predictions, per_class, wrong), "wrong" if wrong else "correct"
    return _explain(model, dataset, predictions, table, kind, methods, preprocessing, options)


def explain_sample(
    model: "keras.Model",
    dataset: Dataset,
    predictions: Predictions,
    methods: Sequence[str] = tuple(METHODS),
    count: int = 16,
    preprocessing: Preprocessing = "resize",
    **options: Any,
) -> Cases:
    """As `explain_cases`, for a sample of independent scans on which to score the methods."""
    predictions = _first_run(predictions)
    table = sample_cases(predictions, count)
    return _explain(model, dataset, predictions, table, "sampled", methods, preprocessing, options)


def _first_run(predictions: Predictions) -> Predictions:
    if len(predictions.models) != 1:
        raise RetinabookError(
            f"These predictions come from {len(predictions.models)} models. Pass those of the model to "
            "explain, with predictions.of(name)."
        )
    return next(predictions.each("run"))[1]


def _explain(
    model: "keras.Model",
    dataset: Dataset,
    predictions: Predictions,
    table: pd.DataFrame,
    kind: str,
    methods: Sequence[str],
    preprocessing: Preprocessing,
    options: dict[str, Any],
) -> Cases:
    rows, size = dataset.manifest.set_index("image").loc[table["image"]], model.input_shape[1]
    originals = [decode(Path(row.path), row.frame) for row in rows.itertuples()]
    prepared = [prepare(original, preprocessing, size) for original in originals]
    images = np.array([as_rgb(square) for square, _ in prepared], np.uint8).reshape(-1, size, size, 3)
    targets = pd.Index(predictions.classes).get_indexer(table["predicted"])
    maps, seconds = {}, {}
    for method in methods:
        start = time.perf_counter()
        maps[method] = heat_maps(model, images, targets, method, **options)
        seconds[method] = time.perf_counter() - start
    absent = tuple(name for name in predictions.classes if name not in set(table["label"]))
    boxes, name = [box for _, box in prepared], predictions.models[0]
    return Cases(
        table,
        originals,
        boxes,
        images,
        targets,
        maps,
        options,
        seconds,
        name,
        kind,
        absent,
        predictions.caption,
    )
