"""Whether a model's confidence can be believed: calibration scores and the reliability table."""

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError
from retinabook.evaluation.cases import Cases
from retinabook.evaluation.means import Mean, each_image, mean_scores
from retinabook.evaluation.predictions import Predictions
from retinabook.evaluation.resampling import RESAMPLES
from retinabook.evaluation.scores import score

BINS = 10


def _binned(cases: Cases, bins: int) -> np.ndarray:
    """Whether each image's confidence is in each of `bins` equal steps from 0 to 1."""
    if bins < 2:
        raise RetinabookError(f"bins is {bins}, but must be at least 2. The usual is {BINS}.")
    return np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], cases.confidence)[:, None] == np.arange(bins)


def calibration(
    predictions: Predictions, bins: int = BINS, resamples: int = RESAMPLES, *, seed: int = 0
) -> pd.DataFrame:
    """`ece`, `brier` and `log_loss` over images, in the columns of `score`."""
    width = len(predictions.classes)
    worst = 1 if width == 2 else 2  # With two classes, the Brier score counts one of them.

    def measure(_: str, cases: Cases) -> dict[str, Mean]:
        squares = ((cases.probabilities - np.eye(width)[cases.truth]) ** 2).sum(axis=1)
        gaps = _binned(cases, bins) * (cases.confidence - cases.right)[:, None]
        return {"ece": Mean(gaps), "brier": Mean(squares * worst / 2, limits=(0, worst))}

    losses = score(each_image(predictions), ["log_loss"], resamples, seed=seed)
    return pd.concat([mean_scores(predictions, measure, resamples, seed), losses], ignore_index=True)


def reliability(
    predictions: Predictions, bins: int = BINS, resamples: int = RESAMPLES, *, seed: int = 0
) -> pd.DataFrame:
    """A row per model and occupied bin: mean `confidence`, and `accuracy` with `low`, `high` and `n`."""

    def in_bins(quantity: str, resamples: int) -> pd.DataFrame:
        def measure(_: str, cases: Cases) -> dict[str, Mean]:
            values = getattr(cases, quantity)
            return {str(k): Mean(values, inside) for k, inside in enumerate(_binned(cases, bins).T)}

        return mean_scores(predictions, measure, resamples, seed)

    table = in_bins("right", resamples).rename(columns={"value": "accuracy"})
    table = table.assign(bin=table["metric"].astype(int), confidence=in_bins("confidence", 1)["value"])
    columns = ["model", "bin", "confidence", "accuracy", "low", "high", "n"]
    return table.loc[table["n"] > 0, columns].reset_index(drop=True)
