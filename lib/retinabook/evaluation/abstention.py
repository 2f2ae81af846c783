"""Knowing when not to answer: conformal sets, and referral of the least confident images."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError
from retinabook.evaluation.cases import Cases, models_of
from retinabook.evaluation.means import Mean, mean_scores, runs_by_seed
from retinabook.evaluation.metrics import macro, ratio
from retinabook.evaluation.predictions import Predictions
from retinabook.evaluation.resampling import RESAMPLES
from retinabook.evaluation.safeguards import Safeguards, safeguards_of

SHARES = np.arange(100) / 100


def conformal(
    calibrated: Predictions,
    safeguards: Mapping[str, Safeguards],
    resamples: int = RESAMPLES,
    *,
    seed: int = 0,
) -> pd.DataFrame:
    """`coverage`, `set_size` and each `coverage:CLASS` of the prediction sets, in the columns of `score`."""
    classes = calibrated.classes

    def measure(run: str, cases: Cases) -> dict[str, Mean]:
        rows = np.arange(len(cases.truth))
        sets = cases.probabilities >= safeguards_of(safeguards, run).conformal
        sets[rows, cases.predicted] = True
        covered = sets[rows, cases.truth]
        return {
            "coverage": Mean(covered),
            "set_size": Mean(sets.sum(axis=1), limits=(1, len(classes))),
            **{f"coverage:{name}": Mean(covered, cases.truth == k) for k, name in enumerate(classes)},
        }

    return mean_scores(calibrated, measure, resamples, seed)


def referral(
    calibrated: Predictions,
    safeguards: Mapping[str, Safeguards],
    resamples: int = RESAMPLES,
    *,
    seed: int = 0,
) -> pd.DataFrame:
    """`share_referred`, `accuracy_of_rest` and `errors_caught` at each run's fitted threshold."""

    def measure(run: str, cases: Cases) -> dict[str, Mean]:
        referred = cases.confidence < safeguards_of(safeguards, run).refer_below
        return {
            "share_referred": Mean(referred),
            "accuracy_of_rest": Mean(cases.right, ~referred),
            "errors_caught": Mean(referred, ~cases.right),
        }

    return mean_scores(calibrated, measure, resamples, seed)


def _least_confident(cases: Cases, shares: np.ndarray) -> np.ndarray:
    """Each image's chance of referral at each share. Images tied at the cut share the places left."""
    _, level, tied = np.unique(cases.confidence, return_inverse=True, return_counts=True)
    places = shares[:, None] * len(level) - (np.cumsum(tied) - tied)
    return np.clip(places / tied, 0, 1)[:, level]


def errors_caught(
    predictions: Predictions, share: float = 0.1, resamples: int = RESAMPLES, *, seed: int = 0
) -> pd.DataFrame:
    """The share of errors among each run's least confident `share` of images. `n` counts the errors."""
    if not 0 <= share <= 1:
        raise RetinabookError(f"share is {share}, but must be from 0 to 1. For 10%, give 0.1.")

    def measure(_: str, cases: Cases) -> dict[str, Mean]:
        return {"errors_caught": Mean(_least_confident(cases, np.array([share]))[0], ~cases.right)}

    return mean_scores(predictions, measure, resamples, seed)


def referral_curve(predictions: Predictions) -> pd.DataFrame:
    """The `accuracy` of the rest and `errors_caught`, as each run refers 0% to 99% of its images."""
    curves = []
    for model in models_of(predictions):
        seeds = [_curve(list(runs.values())) for runs in runs_by_seed(predictions, model)]
        accuracy, caught = macro(np.stack(seeds, axis=-1))
        curve = {"model": model, "share_referred": SHARES, "accuracy": accuracy, "errors_caught": caught}
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves, ignore_index=True)


def _curve(runs: list[Cases]) -> np.ndarray:
    wrong = ~np.concatenate([cases.right for cases in runs])
    caught = np.sum([_least_confident(cases, SHARES)[:, ~cases.right].sum(axis=1) for cases in runs], axis=0)
    return np.array([1 - (wrong.sum() - caught) / (len(wrong) * (1 - SHARES)), ratio(caught, wrong.sum())])
