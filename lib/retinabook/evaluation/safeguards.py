"""What is fitted on validation patients and travels with a model: a temperature and two thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from retinabook.errors import RetinabookError
from retinabook.evaluation.cases import Cases, models_of
from retinabook.evaluation.means import runs_by_seed
from retinabook.evaluation.predictions import Predictions

TEMPERATURES = (0.2, 20.0)
ROUNDING = 1e-9


@dataclass(frozen=True)
class Safeguards:
    """With p = softmax(logits / `temperature`): refer an image if max(p) < `refer_below`, and let its set be
    the top class and every class with p >= `conformal`. `coverage` and `referral_share` were the aims.
    """

    temperature: float
    refer_below: float
    conformal: float
    coverage: float
    referral_share: float


def fit_safeguards(
    validation: Predictions, *, coverage: float = 0.9, referral_share: float = 0.1
) -> dict[str, Safeguards]:
    """Each run's safeguards, from its own validation images."""
    if not 0 < coverage < 1:
        raise RetinabookError(f"coverage is {coverage}, but must lie between 0 and 1. For 90%, give 0.9.")
    if not 0 <= referral_share < 1:
        raise RetinabookError(
            f"referral_share is {referral_share}, but must be at least 0 and under 1. For 10%, give 0.1."
        )
    if others := sorted(set(validation.table["role"]) - {"validation"}):
        raise RetinabookError(
            f"Safeguards are fitted on validation rows alone, but these include {', '.join(others)} rows. "
            "Pass the runs' validation predictions."
        )
    return {
        run: _fit(cases, coverage, referral_share)
        for model in models_of(validation)
        for runs in runs_by_seed(validation, model)
        for run, cases in runs.items()
    }


def _fit(cases: Cases, coverage: float, referral_share: float) -> Safeguards:
    logits = np.log(np.maximum(cases.probabilities, np.finfo(float).tiny))
    temperature = _temperature(logits, cases.truth)
    calibrated = softmax(logits / temperature, axis=1)
    # Weibull's quantile is the one that a new image falls below with the chance asked for.
    refer_below = (
        np.quantile(calibrated.max(axis=1), referral_share, method="weibull") if referral_share else 0
    )
    conformal = _conformal(calibrated[np.arange(len(logits)), cases.truth], cases.groups, coverage)
    return Safeguards(temperature, float(refer_below), conformal, float(coverage), float(referral_share))


def _temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """The likeliest temperature under Platt's smoothed targets, which keep a faultless set from certainty."""
    from scipy.optimize import minimize_scalar

    rows, doubt = np.arange(len(truth)), 1 / (len(truth) + 2)
    rival = np.where(truth[:, None] == np.arange(logits.shape[1]), -np.inf, logits).argmax(axis=1)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(logits / np.exp(log_temperature), axis=1)
        prior = log_temperature**2 / 2  # Settles on 1 where the images say nothing.
        return prior - np.sum((1 - doubt) * logs[rows, truth] + doubt * logs[rows, rival])

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURES), method="bounded").x))


def _conformal(of_truth: np.ndarray, groups: np.ndarray, coverage: float) -> float:
    """The highest threshold that keeps the coverage if one more patient were missed altogether.

    Each patient weighs one, so with an image each this is the usual finite-sample quantile.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(of_truth)
    weights = 1 / sizes[group[order]]
    missed = 1 + np.cumsum(weights) - weights
    allowed = of_truth[order][missed <= (1 - coverage) * (len(sizes) + 1) + ROUNDING]
    return float(allowed.max(initial=0.0))


def safeguards_of(safeguards: Mapping[str, Safeguards], run: str) -> Safeguards:
    if run not in safeguards:
        raise RetinabookError(f"Run {run} has no safeguards. Fit them on that run's validation predictions.")
    return safeguards[run]


def calibrate(predictions: Predictions, safeguards: Mapping[str, Safeguards]) -> Predictions:
    """Each run's logits over its temperature. No image's top class changes."""
    runs = predictions.table["run"]
    temperatures = runs.map({run: safeguards_of(safeguards, run).temperature for run in runs.unique()})
    logits = predictions.logits / temperatures.to_numpy(float)[:, None]
    columns = {f"logit_{name}": logits[:, k] for k, name in enumerate(predictions.classes)}
    return replace(predictions, table=predictions.table.assign(**columns))
