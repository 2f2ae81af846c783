"""What resampling cannot show: kinds of patient that the sample happened to miss.

A sample of m patients misses, one time in 40, a kind that makes up 1 - 0.025^(1/m) of all patients. Scoring
the model as if such a kind existed gives limits that hold even where it made no errors, or only errors.
"""

from collections.abc import Sequence

import numpy as np

from retinabook.evaluation.cases import Cases
from retinabook.evaluation.metrics import from_confusions, macro
from retinabook.evaluation.resampling import TAIL


def unseen_limits(
    seeds: list[Cases], classes: Sequence[str], metrics: list[str], values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest figure that a missed kind of patient could give each metric."""
    by_seed = [from_confusions(_altered_confusions(cases), classes) for cases in seeds]
    limits = []
    for name, value in zip(metrics, values, strict=True):
        if name in by_seed[0]:
            reach = macro(np.column_stack([altered[name] for altered in by_seed]))
        elif name == "log_loss":
            reach = np.array([value])
        else:
            reach = np.array([value + _unranked_share(seeds[0], classes, name) * (0.5 - value)])
        limits.append((np.minimum(value, reach.min()), np.maximum(value, reach.max())))
    low, high = np.transpose(limits)
    return low, high


def missed_share(groups: np.ndarray) -> float:
    return 1 - TAIL ** (1 / max(len(set(groups)), 1))


def _unranked_share(cases: Cases, classes: Sequence[str], metric: str) -> float:
    """For an AUC, the missed kind is one that the model ranks at random."""
    if not (label := metric.partition(":")[2]):
        return missed_share(cases.groups)
    inside = cases.truth == classes.index(label)
    return max(missed_share(cases.groups[inside]), missed_share(cases.groups[~inside]))


def _altered_confusions(cases: Cases) -> np.ndarray:
    """The confusion matrix with a missed kind always right, always wrong, or always given one class."""
    width = cases.probabilities.shape[1]
    labels, counts = np.arange(width), cases.confusion
    scopes = [np.ones(width, bool), *(labels == label for label in labels)]
    kinds = [(scope, answer) for scope in scopes for answer in (labels, np.roll(labels, 1))]
    kinds += [(labels != label, np.full(width, label)) for label in labels]
    altered = []
    for scope, answer in kinds:
        share = scope[:, None] * missed_share(cases.groups[scope[cases.truth]])
        answers = np.eye(width)[answer] * counts.sum(axis=1, keepdims=True)
        altered.append(counts + share * (answers - counts))
    return np.array(altered)
