"""Cases: what is scored. A case is an image, or a whole volume where the rows name one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError, suggest
from retinabook.evaluation.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Cases:
    """One model and seed's answers, with its folds pooled, in order of name."""

    names: np.ndarray
    groups: np.ndarray
    truth: np.ndarray
    probabilities: np.ndarray

    @property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(axis=1)

    @property
    def right(self) -> np.ndarray:
        return self.predicted == self.truth

    @property
    def confusion(self) -> np.ndarray:
        """Counts with a row for each true class and a column for each answer."""
        width = self.probabilities.shape[1]
        return np.bincount(self.truth * width + self.predicted, minlength=width**2).reshape(width, width)


def cases_by_seed(predictions: Predictions, model: str) -> list[Cases]:
    """A model's cases under each of its seeds, in the table's order of seeds."""
    if model not in models_of(predictions):
        raise RetinabookError(f"There are no predictions by '{model}'. {suggest(model, predictions.models)}")
    own = replace(predictions, embeddings=None).of(model)
    _check(own, model)
    return [_cases(part) for _, part in own.each("seed")]


def models_of(predictions: Predictions) -> list[str]:
    if not len(predictions):
        raise RetinabookError(
            f"There are no predictions to score on {predictions.dataset}. Check that the split has such rows."
        )
    return predictions.models


def count_cases(seeds: list[Cases], label: int | None = None) -> int:
    """How many different cases there are, in all or of one class. Seeds add nothing."""
    names = [cases.names if label is None else cases.names[cases.truth == label] for cases in seeds]
    return len(pd.unique(np.concatenate(names)))


def _check(own: Predictions, model: str) -> None:
    table = own.table
    if len(roles := table["role"].unique()) > 1:
        raise RetinabookError(
            f"The predictions of '{model}' mix the roles {', '.join(roles)}. Score one role at a time."
        )
    if len(unknown := table["label"][own.truth < 0].unique()):
        raise RetinabookError(
            f"'{model}' knows {', '.join(own.classes)}, but some images are labelled "
            f"{', '.join(map(repr, unknown))}. Rename those labels or leave their images out."
        )
    if (repeated := table.duplicated(["seed", "fold", "image"])).any():
        raise RetinabookError(
            f"'{model}' has two predictions for {table['image'][repeated].iloc[0]} under one seed and fold. "
            "Give different recipes different model names."
        )
    if table["group"].isna().any():
        raise RetinabookError(f"Some predictions of '{model}' have no group. Give every row its patient.")
    if not np.isfinite(own.probabilities).all():
        raise RetinabookError(
            f"'{model}' gave scores that are not numbers, so its training diverged. Lower its learning rate."
        )


def _cases(run: Predictions) -> Cases:
    table = run.table
    names = table["image"].to_numpy(object)
    # An image that several folds' models scored counts once for each, and stays in one group.
    repeat = table.groupby("image", sort=False).cumcount().to_numpy()
    if "volume" in table:
        volume = table["volume"].fillna("").astype(str)
        whole = table["patient"].astype(str) + "\n" + volume + "\n" + table["label"].astype(str)
        names = np.where(volume != "", whole.to_numpy(object), names)
    key = np.unique(names, return_inverse=True)[1] * (repeat.max() + 1) + repeat
    _, first, case = np.unique(key, return_index=True, return_inverse=True)
    groups = table["group"].astype(str).to_numpy(object)
    return Cases(names[first], groups[first], run.truth[first], mean_by(case, run.probabilities))


def mean_by(case: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The mean of the rows that share each case number."""
    return (
        np.column_stack([np.bincount(case, column) for column in probabilities.T])
        / np.bincount(case)[:, None]
    )
