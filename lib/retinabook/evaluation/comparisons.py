"""Whether two models, or two protocols, differ: paired bootstraps, and the papers' own tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError
from retinabook.evaluation.cases import Cases, cases_by_seed, count_cases, models_of
from retinabook.evaluation.metrics import metric_names
from retinabook.evaluation.predictions import Predictions
from retinabook.evaluation.resampling import RESAMPLES, bootstrap, groups_of, percentiles, point_values
from retinabook.evaluation.unseen import unseen_limits

COLUMNS = (
    *("model", "other", "metric", "difference", "low", "high", "p_bootstrap", "p_holm"),
    *("only_model_right", "only_other_right", "p_mcnemar", "p_mcnemar_holm", "n"),
)
RESAMPLES_PER_PAIR = 200  # Fewer would keep Holm's smallest p-value above 0.01.
ROUNDING = 12  # Equal figures must tie, whatever order their sums were taken in.


@dataclass(frozen=True, eq=False)
class _Side:
    """One metric of one model: its value, its resamples, and how far unseen patients could move it."""

    value: float
    draws: np.ndarray
    down: float
    up: float


def _sides(
    models: list[list[Cases]], classes: Sequence[str], metric: str, resamples: int, seed: int
) -> list[_Side]:
    metrics, sides = metric_names(classes, metric), []
    for seeds, estimate in zip(models, bootstrap(models, classes, metrics, resamples, seed), strict=True):
        value = estimate.value[0]
        low, high = unseen_limits(seeds, classes, metrics, estimate.value)
        sides.append(_Side(value, estimate.draws[:, 0], value - low[0], high[0] - value))
    return sides


def _gap(first: _Side, second: _Side) -> dict[str, float]:
    gap = round(first.value - second.value, ROUNDING)
    low, high = percentiles(np.round(first.draws - second.draws, ROUNDING))
    if low == high:  # Agreeing on every patient seen does not show that they always agree.
        low, high = gap - max(first.down, second.up), gap + max(first.up, second.down)
    return {"difference": gap, "low": low, "high": high}


def _p_bootstrap(first: _Side, second: _Side, groups: int) -> float:
    """Two-sided, and never below the chance that every group favours one side by luck."""
    gaps = np.round(first.draws - second.draws, ROUNDING)
    if not len(gaps := gaps[np.isfinite(gaps)]):
        return np.nan
    rarer = min((gaps <= 0).sum(), (gaps >= 0).sum())
    return min(1.0, max(2 * (rarer + 1) / (len(gaps) + 1), 2.0 ** (1 - groups)))


def _mcnemar(first: Cases, second: Cases) -> dict[str, float]:
    from scipy.stats import binomtest

    once = ~pd.Index(first.names).duplicated()
    wins = int((first.right & ~second.right)[once].sum())
    losses = int((second.right & ~first.right)[once].sum())
    p = binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    return {"only_model_right": wins, "only_other_right": losses, "p_mcnemar": p}


def _check_paired(cases: dict[str, list[Cases]], model: str, other: str) -> None:
    if not np.array_equal(cases[model][0].names, cases[other][0].names):
        raise RetinabookError(
            f"'{model}' and '{other}' were not tested on the same images, so they cannot be paired. "
            "Run both on the same folds, or keep only the folds that they share."
        )


def holm(p_values: Sequence[float] | np.ndarray | pd.Series) -> np.ndarray:
    """Holm's correction for several tests. A test that could not be made stays NaN and is not counted."""
    # statsmodels gives the same answer, but runs a full garbage collection on every call.
    adjusted = np.array(p_values, float)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def compare(
    predictions: Predictions,
    metric: str = "accuracy",
    pairs: Sequence[tuple[str, str]] | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pd.DataFrame:
    """`model` minus `other` for each pair (all pairs by default), with Holm's correction over those pairs."""
    pairs = list(combinations(models_of(predictions), 2) if pairs is None else pairs)
    if not pairs:
        return pd.DataFrame(columns=COLUMNS)
    names = dict.fromkeys(name for pair in pairs for name in pair)
    cases = {name: cases_by_seed(predictions, name) for name in names}
    for pair in pairs:
        _check_paired(cases, *pair)
    models, resamples = list(cases.values()), max(resamples, RESAMPLES_PER_PAIR * len(pairs))
    sides = dict(zip(names, _sides(models, predictions.classes, metric, resamples, seed), strict=True))
    table = pd.DataFrame(
        {
            "model": model,
            "other": other,
            "metric": metric,
            **_gap(sides[model], sides[other]),
            "p_bootstrap": _p_bootstrap(sides[model], sides[other], len(groups_of(cases[model]))),
            **_mcnemar(cases[model][0], cases[other][0]),
            "n": count_cases(cases[model]),
        }
        for model, other in pairs
    )
    table = table.assign(p_holm=holm(table["p_bootstrap"]), p_mcnemar_holm=holm(table["p_mcnemar"]))
    return table[list(COLUMNS)]


def difference(
    predictions: Predictions,
    model: str,
    other: str,
    metric: str | Sequence[str] = "accuracy",
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pd.DataFrame:
    """`model` minus `other` in `compare`'s columns, a row per metric, uncorrected."""
    rows = [
        compare(predictions, name, [(model, other)], resamples=resamples, seed=seed)
        for name in metric_names(predictions.classes, metric)
    ]
    return pd.concat(rows, ignore_index=True)


def protocol_gap(
    first: Predictions,
    second: Predictions,
    metric: str = "accuracy",
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pd.DataFrame:
    """`first` minus `second` for each model in both. A group drawn brings its cases to both sides."""
    shared = [model for model in models_of(first) if model in models_of(second)]
    if not shared or (first.dataset, first.classes) != (second.dataset, second.classes):
        raise RetinabookError(
            f"({first.caption}) and ({second.caption}) cannot be compared as protocols. "
            "They need the same data set and classes, and a model in common."
        )
    rows = []
    for model in shared:
        cases = [cases_by_seed(first, model), cases_by_seed(second, model)]
        one, two = _sides(cases, first.classes, metric, resamples, seed)
        values = {"model": model, "metric": metric, "first": one.value, "second": two.value}
        rows.append({**values, **_gap(one, two), "n": count_cases(cases[0] + cases[1])})
    return pd.DataFrame(rows)


def wilcoxon(predictions: Predictions, model: str, other: str, metric: str = "accuracy") -> pd.DataFrame:
    """The signed-rank test on each fold's difference, beside the smallest p that so many folds can give."""
    from scipy import stats

    metrics, gaps = metric_names(predictions.classes, metric), []
    n = count_cases(cases_by_seed(predictions, model))
    for _, fold in replace(predictions, embeddings=None).of(model, other).each("fold"):
        cases = {name: cases_by_seed(fold, name) for name in (model, other)}
        _check_paired(cases, model, other)
        one, two = (point_values(cases[name], fold.classes, metrics)[0] for name in (model, other))
        gaps.append(round(one - two, ROUNDING))
    defined = pd.Series(gaps).dropna()
    unequal = defined[defined != 0]
    statistic, p = stats.wilcoxon(unequal) if len(unequal) else (0.0, 1.0 if len(defined) else np.nan)
    row = {"model": model, "other": other, "metric": metric, "difference": defined.mean()}
    test = {"statistic": statistic, "p_wilcoxon": p, "smallest_p": min(1.0, 2.0 ** (1 - len(defined)))}
    return pd.DataFrame([{**row, "folds": len(defined), **test, "n": n}])
