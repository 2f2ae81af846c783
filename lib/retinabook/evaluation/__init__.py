"""Metrics, intervals and tests, all read from a table of predictions."""

from retinabook.evaluation.abstention import conformal, errors_caught, referral, referral_curve
from retinabook.evaluation.baselines import covariate_baseline, majority_baseline
from retinabook.evaluation.comparisons import compare, difference, holm, protocol_gap, wilcoxon
from retinabook.evaluation.confidence import calibration, reliability
from retinabook.evaluation.decisions import decision_curve, predictive_values
from retinabook.evaluation.metrics import metric_title
from retinabook.evaluation.predictions import Predictions, combine
from retinabook.evaluation.regrouping import binary, by_patient, regroup
from retinabook.evaluation.safeguards import Safeguards, calibrate, fit_safeguards
from retinabook.evaluation.scores import score
from retinabook.evaluation.strata import subgroups
from retinabook.evaluation.tables import f1_variance_shares, figure, interval, per_class, summary

__all__ = [
    "Predictions",
    "Safeguards",
    "binary",
    "by_patient",
    "calibrate",
    "calibration",
    "combine",
    "compare",
    "conformal",
    "covariate_baseline",
    "decision_curve",
    "difference",
    "errors_caught",
    "f1_variance_shares",
    "figure",
    "fit_safeguards",
    "holm",
    "interval",
    "majority_baseline",
    "metric_title",
    "per_class",
    "predictive_values",
    "protocol_gap",
    "referral",
    "referral_curve",
    "regroup",
    "reliability",
    "score",
    "subgroups",
    "summary",
    "wilcoxon",
]
