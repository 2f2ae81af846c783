"""The bootstrap over patients. A resample is a count for each patient, so metrics are matrix products."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from retinabook.errors import RetinabookError
from retinabook.evaluation.cases import Cases
from retinabook.evaluation.metrics import from_confusions, macro, ratio

RESAMPLES = 2000
TAIL = 0.025
CHUNK_CELLS = 1_000_000  # The largest working array, whatever the number of resamples.


@dataclass(frozen=True, eq=False)
class Estimate:
    """One model's metrics, along the last axis: under each seed, and their mean in each resample."""

    by_seed: np.ndarray
    draws: np.ndarray

    @property
    def value(self) -> np.ndarray:
        return macro(self.by_seed.T)


def _sums(row: np.ndarray, group: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """How many cases each group has in each row."""
    return csr_array((np.ones(len(row)), (row, group)), shape=shape)


class _Ranking:
    """The AUC of any resample from one sort. Neighbouring scores of one kind merge into a block."""

    def __init__(self, scores: np.ndarray, positive: np.ndarray, group: np.ndarray, groups: int) -> None:
        level = np.unique(scores, return_inverse=True)[1]
        share = np.bincount(level, positive) / np.bincount(level)
        tied = (share > 0) & (share < 1)
        block = (np.cumsum(tied | (np.diff(share, prepend=-1) != 0)) - 1)[level]
        shape = block.max() + 1, groups
        self.positives = _sums(block[positive], group[positive], shape)
        self.negatives = _sums(block[~positive], group[~positive], shape)

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        positives, negatives = self.positives @ weights, self.negatives @ weights
        below = np.cumsum(negatives, axis=0)
        wins = np.einsum("ib,ib->b", positives, below) - np.einsum("ib,ib->b", positives, negatives) / 2
        return ratio(wins, positives.sum(axis=0) * below[-1])


class _Scorer:
    """One seed's cases summed by group, ready to be scored under (groups, resamples) weights."""

    def __init__(self, cases: Cases, groups: pd.Index, classes: Sequence[str], metrics: list[str]) -> None:
        self.classes, self.metrics = classes, metrics
        group, width = groups.get_indexer(cases.groups), len(classes)
        self.cells = _sums(cases.truth * width + cases.predicted, group, (width**2, len(groups)))
        actual = cases.truth[:, None] == np.arange(width)
        losses = -np.log(np.maximum(cases.probabilities[actual], np.finfo(float).eps))
        self.losses = np.bincount(group, losses, len(groups))
        self.rankings = {
            f"auc:{name}": _Ranking(cases.probabilities[:, k], actual[:, k], group, len(groups))
            for k, name in enumerate(classes)
            if "auc" in metrics or f"auc:{name}" in metrics
        }
        if "micro_auc" in metrics:
            flat = cases.probabilities.ravel(), actual.ravel(), np.repeat(group, width)
            self.rankings["micro_auc"] = _Ranking(*flat, len(groups))
        self.height = max(*self.cells.shape, *(each.positives.shape[0] for each in self.rankings.values()))

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        counts = (self.cells @ weights).T.reshape(-1, len(self.classes), len(self.classes))
        values = from_confusions(counts, self.classes)
        values |= {name: ranking(weights) for name, ranking in self.rankings.items()}
        values["log_loss"] = ratio(np.einsum("g,gb->b", self.losses, weights), counts.sum(axis=(1, 2)))
        if "auc" in self.metrics:
            values["auc"] = macro(np.column_stack([values[f"auc:{name}"] for name in self.classes]))
        return np.column_stack([values[name] for name in self.metrics])


def draw_weights(groups: int, resamples: int, chunk: int, seed: int) -> Iterator[np.ndarray]:
    """How often each group is drawn in each resample, a chunk of resamples at a time."""
    if resamples < 1:
        raise RetinabookError(f"An interval needs resamples, but got {resamples}. The usual is {RESAMPLES}.")
    random = np.random.default_rng(seed)
    for start in range(0, resamples, chunk):
        drawn = random.integers(groups, size=(min(chunk, resamples - start), groups))
        yield np.array([np.bincount(row, minlength=groups) for row in drawn]).T.astype(float, order="C")


def groups_of(*models: list[Cases]) -> pd.Index:
    return pd.Index(sorted({group for seeds in models for cases in seeds for group in cases.groups}))


def point_values(seeds: list[Cases], classes: Sequence[str], metrics: list[str]) -> np.ndarray:
    """Each metric's mean over seeds, without an interval."""
    groups = groups_of(seeds)
    once = np.ones((len(groups), 1))
    return macro(np.stack([_Scorer(cases, groups, classes, metrics)(once)[0] for cases in seeds], axis=-1))


def bootstrap(
    models: Sequence[list[Cases]], classes: Sequence[str], metrics: list[str], resamples: int, seed: int
) -> list[Estimate]:
    """Score every seed of every model on the same resampled groups."""
    groups = groups_of(*models)
    scorers = [[_Scorer(cases, groups, classes, metrics) for cases in seeds] for seeds in models]
    chunk = max(1, CHUNK_CELLS // max(scorer.height for seeds in scorers for scorer in seeds))
    draws = [
        [macro(np.stack([scorer(weights) for scorer in seeds], axis=-1)) for seeds in scorers]
        for weights in draw_weights(len(groups), resamples, chunk, seed)
    ]
    once = np.ones((len(groups), 1))
    return [
        Estimate(np.concatenate([scorer(once) for scorer in seeds]), np.concatenate(chunks))
        for seeds, chunks in zip(scorers, zip(*draws, strict=True), strict=True)
    ]


def percentiles(draws: np.ndarray) -> tuple[float, float]:
    """The central 95% of the resamples in which a metric is defined."""
    defined = draws[np.isfinite(draws)]
    low, high = np.quantile(defined, [TAIL, 1 - TAIL]) if len(defined) else (np.nan, np.nan)
    return float(low), float(high)
