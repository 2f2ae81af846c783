"""What a two-class model is worth in a clinic: net benefit and predictive values. The last class is positive."""

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError
from retinabook.evaluation.cases import Cases, cases_by_seed, models_of
from retinabook.evaluation.metrics import ratio
from retinabook.evaluation.predictions import Predictions
from retinabook.evaluation.resampling import RESAMPLES
from retinabook.evaluation.scores import score

THRESHOLDS = np.arange(1, 100) / 100
TREAT_ALL, TREAT_NONE = "Treat all", "Treat none"


def _two_classes(predictions: Predictions) -> tuple[str, ...]:
    if len(classes := predictions.classes) != 2:
        raise RetinabookError(
            f"This needs two classes, but the predictions have {', '.join(classes)}. "
            "Merge them with evaluation.binary first."
        )
    return classes


def decision_curve(predictions: Predictions) -> pd.DataFrame:
    """The `net_benefit` of treating at each `threshold` of risk: by each model, and for all or none."""
    _two_classes(predictions)
    models = {model: cases_by_seed(predictions, model) for model in models_of(predictions)}
    curves = {
        model: np.mean([_net_benefit(cases, cases.probabilities[:, 1]) for cases in seeds], axis=0)
        for model, seeds in models.items()
    }
    cases = next(iter(models.values()))[0]
    curves |= {TREAT_ALL: _net_benefit(cases, np.ones(len(cases.truth))), TREAT_NONE: 0.0}
    tables = [{"model": name, "threshold": THRESHOLDS, "net_benefit": own} for name, own in curves.items()]
    return pd.concat(map(pd.DataFrame, tables), ignore_index=True)


def _net_benefit(cases: Cases, risk: np.ndarray) -> np.ndarray:
    false, true = ((risk[cases.truth == k] >= THRESHOLDS[:, None]).sum(axis=1) for k in (0, 1))
    return (true - false * THRESHOLDS / (1 - THRESHOLDS)) / len(risk)


def predictive_values(
    predictions: Predictions, prevalence: float, resamples: int = RESAMPLES, *, seed: int = 0
) -> pd.DataFrame:
    """`sensitivity`, `specificity`, and the `ppv` and `npv` that they give at `prevalence`.

    A predictive value's interval takes both rates at their lower limits, then both at their upper.
    """
    if not 0 < prevalence < 1:
        raise RetinabookError(f"prevalence is {prevalence}, but must lie between 0 and 1. For 5%, give 0.05.")
    negative, positive = _two_classes(predictions)
    names = {f"recall:{positive}": "sensitivity", f"recall:{negative}": "specificity"}
    rates = score(predictions, list(names), resamples, seed=seed)
    tables, figures = [], ["value", "low", "high"]
    for _, own in rates.assign(metric=rates["metric"].map(names)).groupby("model", sort=False):
        hits = own[figures].to_numpy(float)
        shares = np.array([[prevalence], [1 - prevalence]])
        right, wrong = hits * shares, (1 - hits) * shares
        values = dict(zip(figures, ratio(right, right + wrong[::-1]).T, strict=True))
        tables += [own, own.assign(metric=["ppv", "npv"], n=own["n"].sum(), spread=np.nan, **values)]
    return pd.concat(tables, ignore_index=True)
