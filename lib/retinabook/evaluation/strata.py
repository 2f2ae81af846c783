"""Scores within subgroups, such as each sex, eye or band of age."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError, suggest
from retinabook.evaluation.predictions import Predictions
from retinabook.evaluation.resampling import RESAMPLES
from retinabook.evaluation.scores import score

BANDS = 4
MOST_LEVELS = 8
BLANK, REST = "not recorded", "all others"


def subgroups(
    predictions: Predictions,
    columns: Sequence[str],
    metrics: Sequence[str] = ("accuracy", "auc"),
    resamples: int = RESAMPLES,
    *,
    seed: int = 0,
) -> pd.DataFrame:
    """The rows of `score` for each `level` of each `subgroup` column; no rows without columns."""
    predictions = replace(predictions, embeddings=None)
    table, scores = predictions.table, []
    for column in [columns] if isinstance(columns, str) else dict.fromkeys(columns):
        if column not in table:
            raise RetinabookError(
                f"The predictions have no column '{column}'. {suggest(column, table.columns)}"
            )
        levels = _levels(table[column])
        for level in levels.categories:
            own = score(predictions.where(levels == level), metrics, resamples, seed=seed)
            scores.append(own.assign(subgroup=column, level=level))
    if not scores:
        return score(predictions, metrics, 1).assign(subgroup="", level="").iloc[:0]
    return pd.concat(scores, ignore_index=True)


def _levels(values: pd.Series) -> pd.Categorical:
    """Each row's level, in reading order: numbers or their bands, words, the rarest together, then blanks."""
    words = values.astype("string").fillna("").str.strip().astype(object)
    numbers = pd.to_numeric(words, errors="coerce").astype(float)
    numbers = numbers[np.isfinite(numbers)]
    if numbers.nunique() > MOST_LEVELS:
        bands = numbers.groupby(pd.qcut(numbers, BANDS, labels=False, duplicates="drop"))
        words[numbers.index] = bands.transform("min").combine(bands.transform("max"), _band)
    else:
        words[numbers.index] = numbers.map(lambda number: _band(number, number))
    counts = words[words != ""].value_counts().sort_index()
    if len(counts) > MOST_LEVELS:
        words = words.where(words.isin(["", *counts.nlargest(MOST_LEVELS - 1).index]), REST)
    words = words.where(words != "", BLANK)
    order = dict.fromkeys([*words[numbers.sort_values().index], *sorted(set(words))])
    return pd.Categorical(words, sorted(order, key=lambda level: (level == BLANK, level == REST)))


def _band(least: float, most: float) -> str:
    return f"{least:.10g}" if least == most else f"{least:.10g} to {most:.10g}"
