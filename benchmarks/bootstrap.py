"""Patient bootstraps of every metric: `evaluation.score` beside a loop over scikit-learn.

    python benchmarks/bootstrap.py [--predictions 10000] [--resamples 2000] [--peer-resamples N]

Prints both times, then how far the two sets of intervals differ. With
`--peer-resamples`, the loop is timed on fewer resamples and scaled up, and the row says so.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from processes import apart, clocked
from row import Row
from sklearn import metrics

from retinabook import evaluation

CLASSES = ("CNV", "DME", "DRUSEN", "NORMAL")


def simulate(count: int) -> evaluation.Predictions:
    """Two scans for each patient, about 90% right. Few scans per patient is the slow case for `score`."""
    random = np.random.default_rng(0)
    patient = np.arange(count) // 2
    truth = random.integers(len(CLASSES), size=count)[patient]
    logits = random.normal(size=(count, len(CLASSES))) + 2.5 * np.eye(len(CLASSES))[truth]
    rows = pd.DataFrame({"image": [f"{i}.png" for i in range(count)], "label": np.array(CLASSES)[truth]})
    names = {"dataset": "simulated", "protocol": "by patient", "run": "run", "model": "model", "role": "test"}
    rows = rows.assign(patient=[f"{number:08}" for number in patient])
    return evaluation.Predictions.from_logits(rows, logits, CLASSES, seed=0, fold=0, **names)


def peer_metrics(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """The same metrics in few calls: averages reuse the per-class results."""
    predicted, actual = probabilities.argmax(axis=1), np.eye(len(CLASSES))[truth]
    precision, recall, f1, support = metrics.precision_recall_fscore_support(truth, predicted)
    tn, fp, fn, tp = metrics.multilabel_confusion_matrix(truth, predicted).reshape(-1, 4).T
    each = {
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "specificity": tn / (tn + fp),
        "accuracy": (tp + tn) / len(truth),
        "hard_auc": (recall + tn / (tn + fp)) / 2,
        "auc": metrics.roc_auc_score(actual, probabilities, average=None),
    }
    values = {
        "accuracy": tp.sum() / len(truth),
        "misclassification_rate": fn.sum() / len(truth),
        "balanced_accuracy": recall.mean(),
        "jaccard": (tp / (tp + fp + fn)).mean(),
        "auc": each["auc"].mean(),
        "micro_auc": metrics.roc_auc_score(actual, probabilities, average="micro"),
        "kappa": metrics.cohen_kappa_score(truth, predicted),
        "quadratic_kappa": metrics.cohen_kappa_score(truth, predicted, weights="quadratic"),
        "mcc": metrics.matthews_corrcoef(truth, predicted),
        "log_loss": metrics.log_loss(truth, probabilities),
    }
    for kind in ("precision", "recall", "f1"):
        values[f"macro_{kind}"] = each[kind].mean()
        values[f"weighted_{kind}"] = np.average(each[kind], weights=support)
    return values | {f"{kind}:{name}": each[kind][k] for kind in each for k, name in enumerate(CLASSES)}


def peer_intervals(predictions: evaluation.Predictions, resamples: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    patient, patients = pd.factorize(predictions.table["group"], sort=True)
    truth, probabilities, draws = predictions.truth, predictions.probabilities, []
    for _ in range(resamples):
        times = np.bincount(random.integers(len(patients), size=len(patients)), minlength=len(patients))
        rows = np.repeat(np.arange(len(truth)), times[patient])
        draws.append(peer_metrics(truth[rows], probabilities[rows]))
    return pd.DataFrame(draws).quantile([0.025, 0.975]).T


def compare(count: int, resamples: int, looped: int) -> Row:
    """Both sides draw the same patients, so over the `looped` resamples their intervals are the same."""
    predictions = simulate(count)
    our_seconds, ours = apart(clocked, partial(evaluation.score, resamples=resamples), predictions)
    peer_seconds, theirs = apart(clocked, peer_intervals, predictions, looped)
    same = evaluation.score(predictions, resamples=looped).set_index("metric")
    gap = np.abs(same[["low", "high"]].to_numpy() - theirs.loc[same.index].to_numpy()).max()
    return Row(
        task="Patient bootstrap of all metrics",
        size=f"{count:,} synthetic predictions; {resamples:,} resamples; {len(ours)} metrics",
        peer="a loop over scikit-learn"
        + (f", scaled from {looped} resamples" if looped != resamples else ""),
        peer_seconds=peer_seconds * resamples / looped,
        our_seconds=our_seconds,
        goal=50,
        quality_met=bool(gap < 1e-3),
        agreement=f"Interval limits differ by at most {gap:.1e} over the same {looped} resamples",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=10_000)
    parser.add_argument("--resamples", type=int, default=2000)
    parser.add_argument("--peer-resamples", type=int)
    options = parser.parse_args()
    print(compare(options.predictions, options.resamples, options.peer_resamples or options.resamples))


if __name__ == "__main__":
    main()
