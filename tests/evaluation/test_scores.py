import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from retinabook import evaluation
from retinabook.errors import RetinabookError
from retinabook.evaluation import resampling

CLASSES = ("CNV", "DME", "DRUSEN", "NORMAL")


def scored(predictions, names=None, resamples=200):
    return evaluation.score(predictions, names, resamples).set_index("metric")


def noisy(seed, count=120, width=4):
    """A third of the rows repeat another's logits, so that scores tie within and between classes."""
    random = np.random.default_rng(seed)
    truth = random.permutation(count) % (width + 1) % width
    logits = random.normal(size=(count, width)) + 2 * np.eye(width)[truth]
    logits[: count // 3] = logits[-(count // 3) :]
    return truth, logits


def reference(truth, logits, classes):
    p, called = softmax(logits, axis=1), logits.argmax(axis=1)
    actual = np.eye(len(classes))[truth]
    values = {
        "accuracy": metrics.accuracy_score(truth, called),
        "misclassification_rate": metrics.zero_one_loss(truth, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
        "auc": metrics.roc_auc_score(actual, p),
        "micro_auc": metrics.roc_auc_score(actual, p, average="micro"),
        "kappa": metrics.cohen_kappa_score(truth, called),
        "quadratic_kappa": metrics.cohen_kappa_score(truth, called, weights="quadratic"),
        "mcc": metrics.matthews_corrcoef(truth, called),
        "jaccard": metrics.jaccard_score(truth, called, average="macro"),
        "log_loss": metrics.log_loss(truth, p),
    }
    for kind in ("precision", "recall", "f1"):
        function = getattr(metrics, f"{kind}_score")
        for mean in ("macro", "weighted"):
            values[f"{mean}_{kind}"] = function(truth, called, average=mean, zero_division=0)
        each = function(truth, called, average=None, zero_division=0)
        values |= {f"{kind}:{name}": value for name, value in zip(classes, each, strict=True)}
    for k, name in enumerate(classes):
        values[f"specificity:{name}"] = metrics.recall_score(truth != k, called != k)
        values[f"accuracy:{name}"] = metrics.accuracy_score(truth == k, called == k)
        values[f"auc:{name}"] = metrics.roc_auc_score(truth == k, p[:, k])
        values[f"hard_auc:{name}"] = metrics.roc_auc_score(truth == k, called == k)
    return values


@pytest.mark.parametrize("width", [2, 3, 4, 8])
def test_every_metric_matches_scikit_learn(made, width):
    classes = tuple(f"grade: {k}" for k in range(width))
    truth, logits = noisy(width, width=width)
    scores = scored(made(truth, logits, classes=classes))
    assert scores["value"].to_dict() == pytest.approx(reference(truth, logits, classes))
    assert ((scores["low"] <= scores["value"]) & (scores["value"] <= scores["high"])).all()


def test_two_classes_give_the_ordinary_auc(made):
    truth, logits = noisy(0, width=2)
    logits += np.random.default_rng(0).normal(size=logits.shape)
    value = scored(made(truth, logits, classes=("a", "b")), ["auc"])["value"].item()
    assert value == pytest.approx(metrics.roc_auc_score(truth, logits[:, 1] - logits[:, 0]))


def test_each_resample_matches_scikit_learn_on_the_drawn_patients(made):
    truth, logits = noisy(1)
    patient = np.sort(np.r_[np.arange(40), np.random.default_rng(1).integers(40, size=80)])
    drawn = np.random.default_rng(0).integers(40, size=(5, 40))
    rows = [np.concatenate([np.flatnonzero(patient == one) for one in draw]) for draw in drawn]
    expected = [reference(truth[each], logits[each], CLASSES) for each in rows]
    seeds = evaluation.cases.cases_by_seed(made(truth, logits, patient), "A")
    (estimate,) = resampling.bootstrap([seeds], CLASSES, list(expected[0]), 5, 0)
    np.testing.assert_allclose(estimate.draws, [list(values.values()) for values in expected])


def test_neonet_table_3_follows_from_its_error_counts(made):
    truth = np.repeat(range(4), 350)
    called = truth.copy()
    called[350:355], called[1050:1052] = 3, 1
    values = scored(made(truth, called, classes=("AMD", "CNV", "DR", "NORMAL")))["value"].round(3)
    table = {
        "AMD": [1] * 5,
        "CNV": [0.995, 0.994, 0.986, 0.990, 0.992],
        "DR": [1] * 5,
        "NORMAL": [0.995, 0.986, 0.994, 0.990, 0.995],
    }
    for name, row in table.items():
        assert [
            values[f"{kind}:{name}"] for kind in ("accuracy", "precision", "recall", "f1", "hard_auc")
        ] == row


def test_a_missing_class_is_nan_and_left_out_of_averages(made):
    truth, logits = noisy(2)
    logits, truth = logits[truth != 2], truth[truth != 2]
    scores = scored(made(truth, logits))
    missing = scores[scores.index.str.endswith(":DRUSEN")]
    assert len(missing) == 7 and (missing["n"] == 0).all()
    assert missing[["value", "low", "high"]].isna().all(axis=None)
    expected = metrics.f1_score(truth, logits.argmax(axis=1), labels=[0, 1, 3], average="macro")
    assert scores.loc["macro_f1", "value"] == pytest.approx(expected)
    assert scores.drop(missing.index)[["value", "low", "high"]].notna().all(axis=None)


@pytest.mark.filterwarnings("error")
def test_one_class_alone_has_no_auc_or_kappa(made):
    scores = scored(made([0, 0, 0], [0, 0, 1]))
    assert scores.loc["accuracy", "value"] == pytest.approx(2 / 3)
    assert scores.loc[["auc", "kappa", "mcc", "specificity:CNV"], ["value", "low"]].isna().all(axis=None)


def test_seeds_are_averaged_and_add_nothing_to_n(made):
    truth, logits = noisy(3)
    one = made(truth, logits)
    twice = scored(evaluation.combine(one, made(truth, logits, seed=1)))
    np.testing.assert_allclose(
        twice[["value", "low", "high", "n"]], scored(one)[["value", "low", "high", "n"]]
    )
    accuracies = [np.mean(logits.argmax(axis=1) == truth), 1]
    row = scored(evaluation.combine(one, made(truth, truth, seed=1))).loc["accuracy"]
    expected = [np.mean(accuracies), np.std(accuracies, ddof=1), 2, 120]
    assert row[["value", "spread", "seeds", "n"]].tolist() == pytest.approx(expected)
    assert scored(one)["spread"].isna().all()


def test_a_volume_is_scored_once_by_its_mean_probability(made):
    # The first volume's mean says "a", though two of its three frames say "b". Two patients reuse "v".
    logits = np.log([[0.99, 0.01], [0.4, 0.6], [0.4, 0.6], [0.2, 0.8], [0.9, 0.1], [0.8, 0.2]])
    volumes = ["v", "v", "v", "v", "", ""]
    row = scored(made([0] * 6, logits, [0, 0, 0, 1, 2, 2], ("a", "b"), volume=volumes)).loc["accuracy"]
    assert (row["value"], row["n"]) == (0.75, 4)


def test_without_errors_the_interval_is_clopper_and_pearsons_over_patients(made):
    patient = np.arange(200) // 5
    scores = scored(made(patient % 4, patient % 4, patient))
    for name, patients in {"accuracy": 40, "recall:CNV": 10, "specificity:CNV": 30}.items():
        expected = proportion_confint(patients, patients, method="beta")
        assert scores.loc[name, ["low", "high"]].tolist() == pytest.approx(expected)
    assert (scores["high"] - scores["low"]).drop("log_loss").min() > 0.03


def test_a_class_that_is_never_found_has_an_upper_limit(made):
    scores = scored(made([0] * 50 + [1] * 4, [0] * 54))
    expected = proportion_confint(0, 4, method="beta")
    assert scores.loc["recall:DME", ["low", "high"]].tolist() == pytest.approx(expected)
    assert scores.loc["precision:DME", ["value", "low", "high"]].tolist() == [0, 0, 1]


def test_more_errors_never_raise_the_lower_limit(made):
    truth = np.arange(100) % 4
    answers = [(truth + (np.arange(100) < errors)) % 4 for errors in range(6)]
    lows = [scored(made(truth, called), ["accuracy"])["low"].item() for called in answers]
    assert lows == sorted(lows, reverse=True)


@pytest.mark.parametrize(("skill", "ceiling"), [(2.0, 0.98), (6.0, 1.0)])
def test_intervals_cover_the_truth_when_scans_cluster_by_patient(made, skill, ceiling):
    random, patient = np.random.default_rng(0), np.arange(600) // 10
    truth, accuracy = patient % 4, expit(random.normal(skill, 2, 1_000_000)).mean()
    by_patient, by_image = [], []
    for _ in range(200):
        right = random.random(600) < expit(random.normal(skill, 2, 60))[patient]
        row = scored(made(truth, (truth + ~right) % 4, patient), ["accuracy"], 500).iloc[0]
        low, high = proportion_confint(right.sum(), 600, method="wilson")
        by_patient.append(row["low"] <= accuracy <= row["high"])
        by_image.append(low <= accuracy <= high)
    print(f"accuracy {accuracy:.3f}: covered {np.mean(by_patient)} by patient, {np.mean(by_image)} by image")
    assert 0.92 <= np.mean(by_patient) <= ceiling
    assert np.mean(by_image) < 0.9


def test_results_depend_on_neither_row_order_nor_chunks(made, monkeypatch):
    predictions = made(*noisy(4), np.arange(120) // 3 % 39)
    expected = scored(predictions)[["value", "low", "high"]]
    monkeypatch.setattr(resampling, "CHUNK_CELLS", 700)
    shuffled = replace(predictions, table=predictions.table.sample(frac=1, random_state=0))
    np.testing.assert_allclose(scored(shuffled)[["value", "low", "high"]], expected)


def test_memory_does_not_hold_every_resample_of_every_patient(made):
    predictions = made(*noisy(5, 5000))
    tracemalloc.start()
    evaluation.score(predictions, ["accuracy", "auc:CNV"], 4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 4000 * 8 / 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"label": ["CNV", "cnv"]}, "labelled 'cnv'"),
        ({"role": ["test", "validation"]}, "one role at a time"),
        ({"image": "same.png"}, "two predictions for same.png"),
        ({"logit_CNV": np.nan}, "diverged"),
        ({"group": None}, "no group"),
    ],
)
def test_a_faulty_table_is_refused_by_its_cause(made, columns, message):
    with pytest.raises(RetinabookError, match=message):
        evaluation.score(made([0, 1], [0, 1], **columns))


def test_an_unknown_metric_and_an_empty_table_are_refused(made):
    predictions = made([0, 1], [0, 1])
    with pytest.raises(RetinabookError, match="Did you mean 'macro_f1'"):
        evaluation.score(predictions, ["macro-f1"])
    with pytest.raises(RetinabookError, match="no predictions"):
        evaluation.score(predictions.of("B"))


def test_importing_the_package_stays_light():
    code = "import sys, retinabook.evaluation; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "statsmodels", "matplotlib", "scipy.stats"} & set(loaded.split())
