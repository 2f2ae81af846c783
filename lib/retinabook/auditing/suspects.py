"""Images that deserve a second look: likely label errors and outliers, judged by frozen ImageNet features."""

import numpy as np
import pandas as pd

from retinabook.auditing.cross_fitting import Folds
from retinabook.auditing.findings import findings

COMPONENTS = 128
SAMPLE = 2048
NEIGHBOURS = 5
BLOCK = 4096
SURE = 0.9
FAR = 5


def label_errors(folds: Folds, features: np.ndarray) -> pd.DataFrame:
    """Images to which an out-of-fold logistic model gives another class with probability `SURE`, surest first.

    `features` has a row for each position that the index of `folds.rows` can hold.
    """
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=0.02, max_iter=1000)
    answers = folds.probabilities(model, _reduced(features)[folds.rows.index])
    table = folds.rows[["image", "label"]].assign(
        predicted=np.array(folds.classes)[answers.argmax(axis=1)], sure=answers.max(axis=1)
    )
    table = table[(table["label"] != table["predicted"]) & (table["sure"] >= SURE)]
    table = table.sort_values("sure", ascending=False, kind="stable")
    details = [f"labelled {r.label}, predicted {r.predicted} ({r.sure:.2f})" for r in table.itertuples()]
    return findings("label_error", table["image"], "", details)


def outliers(rows: pd.DataFrame, features: np.ndarray) -> pd.DataFrame:
    """Images whose distance from other groups is `FAR` robust deviations above the median, farthest first."""
    groups, chosen = pd.factorize(rows["group"])[0], _sample(len(rows))
    if len(set(groups[chosen])) <= 2 * NEIGHBOURS:
        return findings("outlier", [], "", "")
    reference, distances = _unit(features[chosen]), []
    for start in range(0, len(rows), BLOCK):
        apart = 1 - _unit(features[start : start + BLOCK]) @ reference.T
        apart[groups[start : start + BLOCK, None] == groups[chosen]] = np.inf
        distances.append(np.partition(apart, NEIGHBOURS - 1, axis=1)[:, NEIGHBOURS - 1].copy())
    excess = np.concatenate(distances) - np.median(np.concatenate(distances))
    table = rows[["image", "label"]].assign(score=excess / (1.4826 * np.median(np.abs(excess)) + 1e-6))
    table = table[table["score"] >= FAR].sort_values("score", ascending=False, kind="stable")
    details = [f"labelled {r.label}, {r.score:.1f} deviations from typical" for r in table.itertuples()]
    return findings("outlier", table["image"], "", details)


def _sample(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:SAMPLE]


def _unit(features: np.ndarray) -> np.ndarray:
    return features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-9)


def _reduced(features: np.ndarray) -> np.ndarray:
    """Principal components of a sample. They use no labels, so the folds can share them."""
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    sample = features[_sample(len(features))]
    analysis = PCA(min(COMPONENTS, *sample.shape), svd_solver="randomized", random_state=0)
    reduce = make_pipeline(StandardScaler(), analysis).fit(sample)
    return np.concatenate([reduce.transform(features[i : i + BLOCK]) for i in range(0, len(features), BLOCK)])
