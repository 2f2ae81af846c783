"""Calibration scores and referral by confidence, against scikit-learn and sums done by hand."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from retinabook import evaluation

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("width", [2, 4])
def test_calibration_agrees_with_scikit_learn(made, width):
    random = np.random.default_rng(width)
    truth = random.integers(width, size=300)
    logits = 2 * random.normal(size=(300, width)) + 2 * np.eye(width)[truth]
    test = made(truth, logits, np.arange(300) // 3, tuple("abcd"[:width]), volume="v")
    p = test.probabilities
    accuracy, confidence = calibration_curve(p.argmax(axis=1) == truth, p.max(axis=1), n_bins=10)
    table = evaluation.reliability(test, resamples=100)
    assert table["accuracy"].tolist() == pytest.approx(accuracy)
    assert table["confidence"].tolist() == pytest.approx(confidence)
    ece = np.average(abs(accuracy - confidence), weights=table["n"])
    brier = sum(metrics.brier_score_loss(truth == k, p[:, k]) for k in range(width == 2, width))
    scores = evaluation.calibration(test, resamples=100)
    assert scores["value"].tolist() == pytest.approx([ece, brier, metrics.log_loss(truth, p)])
    assert ((scores["low"] < scores["value"]) & (scores["value"] < scores["high"])).all()
    assert scores.columns.tolist() == evaluation.score(test, ["auc"], 1).columns.tolist()


def test_a_calibrated_models_interval_reaches_zero(made):
    random, lows = np.random.default_rng(0), []
    for _ in range(20):
        logits = 2 * random.normal(size=(200, 4))
        truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
        lows.append(evaluation.calibration(made(truth, logits), resamples=100)["low"][0])
    assert lows.count(0) >= 17


def test_a_mean_has_the_interval_that_score_gives(made):
    random = np.random.default_rng(1)
    truth, groups = random.integers(4, size=200), np.arange(200) // 4
    logits = random.normal(size=(2, 200, 4)) + np.eye(4)[truth]
    test = evaluation.combine(*(made(truth, logits[seed], groups, seed=seed) for seed in (0, 1)))
    top_only = dict.fromkeys(["A-0", "A-1"], evaluation.Safeguards(1, 0, 1, 0.9, 0))
    columns = ["value", "low", "high", "n", "seeds", "spread"]
    expected = evaluation.score(test, ["accuracy"]).loc[0, columns].tolist()
    assert evaluation.conformal(test, top_only).loc[0, columns].tolist() == pytest.approx(expected)


def test_each_run_refers_its_own_least_confident(made):
    margins = np.r_[1:11, 11:21] / 4
    truth = np.isin(np.arange(20), [0, 5, 10]).astype(int)
    test = made(truth, np.c_[margins, np.zeros(20)], classes=("a", "b"), run=["x"] * 10 + ["y"] * 10)
    assert evaluation.errors_caught(test).loc[0, ["value", "n"]].tolist() == pytest.approx([2 / 3, 3])
    curve = evaluation.referral_curve(test).set_index("share_referred")
    assert curve.loc[[0, 0.1, 0.6], "accuracy"].tolist() == pytest.approx([17 / 20, 17 / 18, 1])
    assert curve.loc[[0, 0.1, 0.6], "errors_caught"].tolist() == pytest.approx([0, 2 / 3, 1])


def test_ties_catch_errors_at_chance_and_no_errors_give_no_figure(made):
    assert evaluation.errors_caught(made([1, 1] + [0] * 8, [0] * 10), 0.2)["value"][0] == pytest.approx(0.2)
    row = evaluation.errors_caught(made([0, 1], [0, 1])).iloc[0]
    assert row["n"] == 0 and row[["value", "low", "high"]].isna().all()


def test_the_metrics_have_titles():
    titles = [evaluation.metric_title(name) for name in ("ece", "coverage:DME", "ppv")]
    assert titles == ["Expected calibration error", "Coverage (DME)", "Positive predictive value"]
