"""Temperatures and thresholds come from validation rows, stay sane on small sets, and keep their promises."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy.special import softmax

from retinabook.errors import RetinabookError
from retinabook.evaluation import Safeguards, calibrate, combine, conformal, fit_safeguards, referral

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def honest(random, count):
    """Labels drawn from the logits' own probabilities, so that the true temperature is 1."""
    logits = 2 * random.normal(size=(count, 4))
    return (logits + random.gumbel(size=logits.shape)).argmax(axis=1), logits


def test_each_run_recovers_its_own_planted_temperature(made):
    truth, logits = honest(np.random.default_rng(0), 3000)
    runs = combine(
        made(truth, 3 * logits, role="validation"), made(truth, logits / 2, seed=1, role="validation")
    )
    fitted = fit_safeguards(runs)
    assert [own.temperature for own in fitted.values()] == pytest.approx([3, 0.5], rel=0.06)
    calibrated = calibrate(runs, fitted)
    assert calibrated.logits[:3000] == pytest.approx(calibrated.logits[3000:], rel=0.01)
    assert (calibrated.predicted == runs.predicted).all()
    assert Safeguards(**json.loads(json.dumps(asdict(fitted["A-0"])))) == fitted["A-0"]


@pytest.mark.parametrize("margin", [2.0, 5.0, 15.0])
def test_a_faultless_set_gives_about_the_rule_of_succession(made, margin):
    truth = np.arange(48) % 2
    validation = made(truth, margin * np.eye(2)[truth], classes=("a", "b"), role="validation")
    confidence = calibrate(validation, fit_safeguards(validation)).probabilities.max(axis=1)
    assert confidence == pytest.approx(49 / 50, abs=0.01)


def test_even_and_extreme_logits_give_finite_safeguards(made):
    truth = np.arange(24) % 4
    even = fit_safeguards(made(truth, np.zeros((24, 4)), role="validation"))["A-0"]
    assert even.temperature == pytest.approx(1, abs=1e-3)
    extreme = fit_safeguards(made(truth, 1e4 * np.eye(4)[np.roll(truth, 1)], role="validation"))["A-0"]
    assert np.isfinite(list(asdict(extreme).values())).all() and extreme.temperature <= 20


@pytest.mark.parametrize(("count", "rank"), [(8, None), (9, 1), (18, 1), (19, 2), (99, 10)])
def test_the_threshold_is_the_finite_sample_order_statistic(made, count, rank):
    truth, logits = honest(np.random.default_rng(count), count)
    fitted = fit_safeguards(made(truth, logits, role="validation"))["A-0"]
    ordered = np.sort(softmax(logits / fitted.temperature, axis=1)[np.arange(count), truth])
    assert fitted.conformal == pytest.approx(ordered[rank - 1] if rank else 0)


@pytest.mark.parametrize(("patients", "scans"), [(25, 1), (15, 5), (30, 5)])
def test_sets_cover_new_patients(made, patients, scans):
    random = np.random.default_rng(0)

    def sample(count):
        truth, logits = (np.repeat(each, scans, axis=0) for each in honest(random, count))
        return truth, 3 * (logits + 0.5 * random.normal(size=logits.shape)), np.arange(len(truth)) // scans

    covered, referred = [], []
    for _ in range(120):
        fitted = fit_safeguards(made(*sample(patients), role="validation"))["A-0"]
        truth, logits, _ = sample(300)
        p = softmax(logits / fitted.temperature, axis=1)
        covered.append(
            np.mean((p[np.arange(len(p)), truth] >= fitted.conformal) | (p.argmax(axis=1) == truth))
        )
        referred.append(np.mean(p.max(axis=1) < fitted.refer_below))
    print(f"{patients} x {scans}: coverage {np.mean(covered):.3f}, tenth percentile", end=" ")
    print(f"{np.quantile(covered, 0.1):.3f}, referred {np.mean(referred):.3f}")
    assert 0.895 < np.mean(covered) < 0.97
    assert np.mean(referred) == pytest.approx(0.1, abs=0.025)


def test_sets_and_referrals_by_hand_with_a_threshold_for_each_fold(made):
    p = [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.9, 0.05, 0.05], [0.4, 0.35, 0.25]]
    test = made([0, 1, 1, 0], np.log(p), classes=tuple("abc"), run=list("xxyy"), fold=[0, 0, 1, 1])
    fitted = {"x": Safeguards(1, 0.6, 0.15, 0.9, 0.1), "y": Safeguards(1, 0.3, 0.95, 0.9, 0.1)}
    sets = conformal(test, fitted).set_index("metric")
    assert sets["value"].tolist() == pytest.approx([0.75, 1.5, 1, 0.5, np.nan], nan_ok=True)
    assert sets["n"].tolist() == [4, 4, 2, 2, 0]
    assert sets.loc["coverage:a", "low"] == pytest.approx(0.025**0.5)
    referred = referral(test, fitted)
    assert referred["value"].tolist() == pytest.approx([1 / 4, 2 / 3, 1 / 2])
    assert referred["n"].tolist() == [4, 3, 2]


def test_faults_are_named(made):
    validation = made([0, 1], [0, 1], role="validation")
    with pytest.raises(RetinabookError, match="include test rows"):
        fit_safeguards(made([0, 1], [0, 1], role=["validation", "test"]))
    with pytest.raises(RetinabookError, match="coverage is 90"):
        fit_safeguards(validation, coverage=90)
    with pytest.raises(RetinabookError, match="referral_share is 10"):
        fit_safeguards(validation, referral_share=10)
    with pytest.raises(RetinabookError, match="no predictions"):
        fit_safeguards(validation.of("nobody"))
    with pytest.raises(RetinabookError, match="B-0 has no safeguards"):
        calibrate(made([0], [0], model="B"), fit_safeguards(validation))
