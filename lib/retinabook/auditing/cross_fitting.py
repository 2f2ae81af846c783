"""Out-of-fold probabilities: each image is scored by a model that saw nothing of its group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from retinabook.data.allocation import deal

FOLDS = 5
MOST_TRAINING = 20_000


@dataclass(frozen=True, eq=False)
class Folds:
    """`rows` are those of the classes with at least `FOLDS` groups, since rarer ones cannot be judged."""

    rows: pd.DataFrame
    classes: tuple[str, ...]
    truth: np.ndarray
    fold: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, classes: Sequence[str]) -> Self | None:
        """None where fewer than two classes have enough groups."""
        groups = rows.groupby("label")["group"].nunique()
        common = tuple(name for name in classes if groups.get(name, 0) >= FOLDS)
        if len(common) < 2:
            return None
        rows = rows[rows["label"].isin(common)]
        fold = deal(rows["group"], rows["label"], [1] * FOLDS, seed=0)
        return cls(rows, common, pd.Index(common).get_indexer(rows["label"]), fold)

    def probabilities(self, model: Any, features: np.ndarray) -> np.ndarray:
        """Fit a scikit-learn `model` per fold, on a sample that bounds the cost and keeps the rare classes."""
        answers = np.zeros((len(self.rows), len(self.classes)))
        shuffled = np.random.default_rng(0).permutation(len(self.rows))
        for fold in np.unique(self.fold):
            others, test = shuffled[self.fold[shuffled] != fold], np.flatnonzero(self.fold == fold)
            most = MOST_TRAINING // len(self.classes)
            train = np.concatenate([others[self.truth[others] == k][:most] for k in range(len(self.classes))])
            model.fit(features[train], self.truth[train])
            answers[np.ix_(test, model.classes_)] = model.predict_proba(features[test])
        return answers
