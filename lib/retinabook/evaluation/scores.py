"""Every model's metrics, with 95% intervals from resampling patients."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from retinabook.evaluation.cases import cases_by_seed, count_cases, models_of
from retinabook.evaluation.metrics import metric_names
from retinabook.evaluation.predictions import Predictions
from retinabook.evaluation.resampling import RESAMPLES, bootstrap, percentiles
from retinabook.evaluation.unseen import unseen_limits


def score(
    predictions: Predictions,
    metrics: Sequence[str] | None = None,
    resamples: int = RESAMPLES,
    *,
    seed: int = 0,
) -> pd.DataFrame:
    """A row per model and metric: the mean over seeds, its interval, and `spread`, the seeds' deviation.

    `n` counts the cases, or for a per-class metric that class's cases. A missing class has NaN and n = 0.
    """
    names = metric_names(predictions.classes, metrics)
    models = models_of(predictions)
    return pd.DataFrame(
        [row for model in models for row in _rows(predictions, model, names, resamples, seed)]
    )


def _rows(
    predictions: Predictions, model: str, metrics: list[str], resamples: int, seed: int
) -> Iterator[dict[str, object]]:
    classes, seeds = predictions.classes, cases_by_seed(predictions, model)
    (estimate,) = bootstrap([seeds], classes, metrics, resamples, seed)
    values = estimate.value
    floors, ceilings = unseen_limits(seeds, classes, metrics, values)
    counts = {"": count_cases(seeds)} | {name: count_cases(seeds, k) for k, name in enumerate(classes)}
    for index, metric in enumerate(metrics):
        low, high = percentiles(estimate.draws[:, index])
        yield {
            "dataset": predictions.dataset,
            "protocol": predictions.protocol,
            "model": model,
            "metric": metric,
            "value": values[index],
            "low": np.fmin(low, floors[index]),
            "high": np.fmax(high, ceilings[index]),
            "n": counts[metric.partition(":")[2]],
            "seeds": len(seeds),
            "spread": estimate.by_seed[:, index].std(ddof=1) if len(seeds) > 1 else np.nan,
        }
