"""Metrics, intervals and tests, all read from a table of predictions."""

from retinabook.evaluation.baselines import covariate_baseline, majority_baseline
from retinabook.evaluation.comparisons import compare, difference, holm, protocol_gap, wilcoxon
from retinabook.evaluation.metrics import metric_title
from retinabook.evaluation.predictions import Predictions, combine
from retinabook.evaluation.scores import score
from retinabook.evaluation.tables import f1_variance_shares, interval, per_class, summary

__all__ = [
    "Predictions",
    "combine",
    "compare",
    "covariate_baseline",
    "difference",
    "f1_variance_shares",
    "holm",
    "interval",
    "majority_baseline",
    "metric_title",
    "per_class",
    "protocol_gap",
    "score",
    "summary",
    "wilcoxon",
]
