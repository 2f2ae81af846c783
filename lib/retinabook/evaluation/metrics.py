"""The metrics' names, and those that follow from confusion matrices, for many matrices at once."""

from collections.abc import Sequence

import numpy as np

from retinabook.errors import RetinabookError, suggest

OVERALL = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "macro_f1": "Macro F1",
    "weighted_precision": "Weighted precision",
    "weighted_recall": "Weighted recall",
    "weighted_f1": "Weighted F1",
    "auc": "AUC",
    "micro_auc": "Micro AUC",
    "kappa": "Cohen's kappa",
    "quadratic_kappa": "Quadratic kappa",
    "mcc": "MCC",
    "jaccard": "Jaccard index",
    "misclassification_rate": "Misclassification rate",
    "log_loss": "Log loss",
}
PER_CLASS = {
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F1",
    "auc": "AUC",
    "accuracy": "Accuracy",
    "hard_auc": "AUC from hard labels",
}
# Metrics that other functions than `score` give.
FURTHER = {
    "ece": "Expected calibration error",
    "brier": "Brier score",
    "coverage": "Coverage",
    "set_size": "Classes per set",
    "share_referred": "Share referred",
    "accuracy_of_rest": "Accuracy of the rest",
    "errors_caught": "Share of errors caught",
    "sensitivity": "Sensitivity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}


def metric_names(classes: Sequence[str], wanted: Sequence[str] | str | None = None) -> list[str]:
    """The wanted names, checked; all of them for None."""
    known = [*OVERALL, *(f"{kind}:{name}" for kind in PER_CLASS for name in classes)]
    names = known if wanted is None else [wanted] if isinstance(wanted, str) else list(dict.fromkeys(wanted))
    for name in names or [""]:
        if name not in known:
            raise RetinabookError(f"There is no metric '{name}'. {suggest(name, known)}")
    return names


def metric_title(name: str) -> str:
    """A metric as tables and figures name it: "Macro F1", "Recall (CNV)"."""
    kind, _, label = name.partition(":")
    if label:
        return f"{(PER_CLASS | FURTHER).get(kind, kind)} ({label})"
    return (PER_CLASS | OVERALL | FURTHER).get(name, name.replace("_", " ").capitalize())


def ratio(top: np.ndarray, bottom: np.ndarray, empty: float = np.nan) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(top), empty), where=bottom > 0)


def macro(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis's classes that are present."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def from_confusions(counts: np.ndarray, classes: Sequence[str]) -> dict[str, np.ndarray]:
    """Every metric of hard labels, for each (truth, predicted) matrix along the first axis."""
    support, called = counts.sum(axis=2), counts.sum(axis=1)
    hits, total = np.einsum("bkk->bk", counts), support.sum(axis=1)
    each = _per_class(hits, support, called)
    accuracy = ratio(hits.sum(axis=1), total)
    values = {
        "accuracy": accuracy,
        "misclassification_rate": 1 - accuracy,
        "balanced_accuracy": macro(each["recall"]),
        "jaccard": macro(each["jaccard"]),
        **_agreement(counts, support, called),
    }
    for kind in ("precision", "recall", "f1"):
        values[f"macro_{kind}"] = macro(each[kind])
        values[f"weighted_{kind}"] = ratio(np.nansum(each[kind] * support, axis=1), total)
    return values | {f"{kind}:{name}": each[kind][:, k] for kind in each for k, name in enumerate(classes)}


def _per_class(hits: np.ndarray, support: np.ndarray, called: np.ndarray) -> dict[str, np.ndarray]:
    total = support.sum(axis=1, keepdims=True)
    recall, specificity = ratio(hits, support), 1 - ratio(called - hits, total - support)
    values = {
        "precision": ratio(hits, called, empty=0.0),
        "recall": recall,
        "specificity": specificity,
        "f1": ratio(2 * hits, support + called),
        "jaccard": ratio(hits, support + called - hits),
        "accuracy": 1 - ratio(support + called - 2 * hits, total),
        "hard_auc": (recall + specificity) / 2,
    }
    return {kind: np.where(support > 0, value, np.nan) for kind, value in values.items()}


def _agreement(counts: np.ndarray, support: np.ndarray, called: np.ndarray) -> dict[str, np.ndarray]:
    """Agreement beyond chance, which means nothing where only one class is present."""
    total, grades = support.sum(axis=1), np.arange(counts.shape[1])
    distance = np.abs(grades[:, None] - grades)
    values = {}
    for name, cost in (("kappa", np.sign(distance)), ("quadratic_kappa", distance**2)):
        by_chance = ((support @ cost) * called).sum(axis=1)
        values[name] = 1 - ratio((counts * cost).sum(axis=(1, 2)) * total, by_chance)
    covariance = np.einsum("bkk->b", counts) * total - (support * called).sum(axis=1)
    variances = (total**2 - (support**2).sum(axis=1)) * (total**2 - (called**2).sum(axis=1))
    values["mcc"] = ratio(covariance, np.sqrt(np.maximum(variances, 0)), empty=0.0)
    several = (support > 0).sum(axis=1) > 1
    return {name: np.where(several, value, np.nan) for name, value in values.items()}
