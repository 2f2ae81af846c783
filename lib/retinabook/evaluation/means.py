"""Scores that are means over images, such as coverage, with intervals from resampling patients."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from retinabook.evaluation.cases import Cases, cases_by_seed, models_of
from retinabook.evaluation.metrics import macro, ratio
from retinabook.evaluation.predictions import Predictions
from retinabook.evaluation.resampling import CHUNK_CELLS, TAIL, draw_weights, groups_of, percentiles
from retinabook.evaluation.unseen import missed_share


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean of `values` over the images `among`, and the `limits` that a missed patient could reach.

    With a column for each bin, the score is the sum of the columns' absolute means.
    """

    values: np.ndarray
    among: np.ndarray | bool = True
    limits: tuple[float, float] = (0.0, 1.0)


Measure = Callable[[str, Cases], dict[str, Mean]]


def each_image(predictions: Predictions) -> Predictions:
    """The same predictions with a volume's frames as separate cases, as `predict` answers them."""
    return replace(
        predictions, table=predictions.table.drop(columns="volume", errors="ignore"), embeddings=None
    )


def runs_by_seed(predictions: Predictions, model: str) -> list[dict[str, Cases]]:
    """For each of a model's seeds, each run's images."""
    images = each_image(predictions)
    cases_by_seed(images, model)  # Refuses faults that span runs, such as mixed roles.
    return [
        {run: cases_by_seed(own, model)[0] for run, own in part.each("run")}
        for _, part in images.of(model).each("seed")
    ]


@dataclass(frozen=True, eq=False)
class _Tally:
    """One seed's mean, summed by group: a row for each column of values, then a row of counts."""

    sums: np.ndarray
    n: int
    missed: float
    limits: tuple[float, float]

    @classmethod
    def of(cls, runs: list[Cases], means: list[Mean], groups: pd.Index) -> "_Tally":
        among = np.concatenate([np.broadcast_to(mean.among, len(mean.values)) for mean in means])
        values = np.concatenate([mean.values for mean in means])
        group = groups.get_indexer(np.concatenate([cases.groups for cases in runs]))[among]
        columns = np.column_stack([values, among])[among].T
        sums = np.array([np.bincount(group, column, len(groups)) for column in columns], float)
        names = np.concatenate([cases.names for cases in runs])[among]
        return cls(sums, len(set(names)), missed_share(group), means[0].limits)


def mean_scores(predictions: Predictions, measure: Measure, resamples: int, seed: int) -> pd.DataFrame:
    """The means that `measure` takes of each run's images, with folds pooled, in the columns of `score`."""
    source = {"dataset": predictions.dataset, "protocol": predictions.protocol}
    return pd.DataFrame(
        source | {"model": model, "metric": metric} | _figures(tallies, resamples, seed)
        for model in models_of(predictions)
        for metric, tallies in _tallies(runs_by_seed(predictions, model), measure)
    )


def _tallies(seeds: list[dict[str, Cases]], measure: Measure) -> Iterator[tuple[str, list[_Tally]]]:
    cases = [list(runs.values()) for runs in seeds]
    measured = [[measure(run, own) for run, own in runs.items()] for runs in seeds]
    groups = groups_of(*cases)
    for metric in measured[0][0]:
        means = [[run[metric] for run in runs] for runs in measured]
        yield metric, [_Tally.of(*pair, groups) for pair in zip(cases, means, strict=True)]


def _means(totals: np.ndarray) -> np.ndarray:
    """(seeds, columns + 1, resamples) totals as (columns, resamples, seeds) means."""
    return np.moveaxis(ratio(totals[:, :-1], totals[:, -1:]), 0, -1)


def _figures(seeds: list[_Tally], resamples: int, seed: int) -> dict[str, object]:
    sums = np.stack([tally.sums for tally in seeds])
    groups = sums.shape[-1]
    weights = draw_weights(groups, resamples, max(1, CHUNK_CELLS // groups), seed)
    drawn = _means(np.concatenate([sums @ chunk for chunk in weights], axis=-1))
    observed = _means(sums.sum(axis=-1, keepdims=True))
    by_seed = np.abs(observed).sum(axis=0)[0]
    value, defined = float(macro(by_seed)), by_seed[np.isfinite(by_seed)]
    low, high = percentiles(macro(np.abs(drawn).sum(axis=0)))
    if len(observed) > 1:
        # Noise only ever adds to absolute gaps, so percentiles could never reach down to zero.
        low = max(0.0, value - np.quantile(macro(np.abs(drawn - observed).sum(axis=0)), 1 - 2 * TAIL))
    reach = [
        own + tally.missed * (np.array(tally.limits) - own) for own, tally in zip(by_seed, seeds, strict=True)
    ]
    floor, ceiling = macro(np.transpose(reach))
    return {
        "value": value,
        "low": np.fmin(low, floor),
        "high": np.fmax(high, ceiling),
        "n": math.ceil(np.mean([tally.n for tally in seeds])),
        "seeds": len(seeds),
        "spread": defined.std(ddof=1) if len(defined) > 1 else np.nan,
    }
