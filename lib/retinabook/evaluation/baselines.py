"""What can be scored without looking at the retina. A model must beat these to have learnt anything."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError, suggest
from retinabook.evaluation.predictions import Predictions, combine

if TYPE_CHECKING:
    from retinabook.data.splits import Split

NUDGE = 1e-6  # Decides the answer, and leaves the probabilities even.
LEAST_PROBABILITY = 1e-3


def majority_baseline(split: "Split") -> Predictions:
    """Always answer the commonest class of the fold's training rows."""
    classes = split.dataset.classes
    commonest = [
        int(np.bincount(_targets(split, split.rows("train", fold))).argmax()) for fold in range(split.folds)
    ]
    name = f"Always {classes[commonest[0]] if len(set(commonest)) == 1 else 'the commonest class'}"
    parts = []
    for fold, answer in enumerate(commonest):
        logits = NUDGE * np.eye(len(classes))[np.full(len(split.rows("test", fold)), answer)]
        parts.append(_predictions(split, fold, name, logits))
    return combine(*parts)


def covariate_baseline(split: "Split", columns: Sequence[str], name: str) -> Predictions:
    """A small decision tree on manifest columns such as age, fitted on each fold's training rows."""
    from sklearn.tree import DecisionTreeClassifier

    classes, parts = split.dataset.classes, []
    for fold in range(split.folds):
        train, test = split.rows("train", fold), split.rows("test", fold)
        tree = DecisionTreeClassifier(max_leaf_nodes=4 * len(classes), min_samples_leaf=0.02, random_state=0)
        tree.fit(_features(train, train, columns), _targets(split, train))
        probabilities = np.zeros((len(test), len(classes)))
        probabilities[:, tree.classes_] = tree.predict_proba(_features(test, train, columns))
        parts.append(_predictions(split, fold, name, np.log(probabilities + LEAST_PROBABILITY)))
    return combine(*parts)


def _targets(split: "Split", rows: pd.DataFrame) -> np.ndarray:
    return pd.Index(split.dataset.classes).get_indexer(rows["label"])


def _features(rows: pd.DataFrame, train: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Numbers as they are, with NaN for unknown, and text as a flag for each value seen in training."""
    features = []
    for column in columns:
        if column not in train:
            raise RetinabookError(f"The data have no column '{column}'. {suggest(column, train.columns)}")
        known = train[column][train[column].notna() & (train[column] != "")]
        if pd.to_numeric(known, errors="coerce").notna().all():
            features.append(pd.to_numeric(rows[column], errors="coerce").to_numpy(float, na_value=np.nan))
        else:
            features += [rows[column].isin([value]).to_numpy(float) for value in known.unique()]
    return np.column_stack(features)


def _predictions(split: "Split", fold: int, name: str, logits: np.ndarray) -> Predictions:
    dataset = split.dataset
    return Predictions.from_logits(
        split.rows("test", fold),
        logits,
        dataset.classes,
        dataset=dataset.title,
        protocol=split.protocol,
        run=f"{name}, fold {fold}",
        model=name,
        seed=0,
        fold=fold,
        role="test",
        subgroups=dataset.subgroups,
    )
