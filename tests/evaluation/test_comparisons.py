import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from retinabook import evaluation
from retinabook.errors import RetinabookError

TRUTH = np.arange(400) % 4


def answers(right):
    return (TRUTH + ~right) % 4


def chances(seed, accuracy):
    return np.random.default_rng(seed).random(len(TRUTH)) < accuracy


def test_mcnemar_matches_statsmodels_on_the_first_seed(made):
    a, b = chances(0, 0.9), chances(1, 0.82)
    runs = made(TRUTH, answers(a), seed=7), made(TRUTH, TRUTH, seed=1), made(TRUTH, answers(b), model="B")
    row = evaluation.difference(evaluation.combine(*runs), "A", "B").iloc[0]
    table = [[(a & b).sum(), (a & ~b).sum()], [(~a & b).sum(), (~a & ~b).sum()]]
    assert [row["only_model_right"], row["only_other_right"], row["n"]] == [table[0][1], table[1][0], 400]
    assert row["p_mcnemar"] == pytest.approx(mcnemar(table, exact=True).pvalue)
    assert row["difference"] == pytest.approx((a.mean() + 1) / 2 - b.mean())


def test_the_paired_interval_matches_scipys_bootstrap_over_patients(made):
    a, patient = chances(0, 0.8), np.arange(400) // 4
    b = a & chances(1, 0.9)[patient]
    both = evaluation.combine(made(TRUTH, answers(a), patient), made(TRUTH, answers(b), patient, model="B"))
    row = evaluation.difference(both, "A", "B").iloc[0]
    gaps = (a * 1.0 - b).reshape(-1, 4).mean(axis=1)
    expected = stats.bootstrap((gaps,), np.mean, method="percentile", random_state=0).confidence_interval
    assert [row["low"], row["high"]] == pytest.approx(list(expected), abs=0.006)
    assert row["p_bootstrap"] < 0.01


def test_equal_models_are_seldom_called_different(made):
    random, patient, calls = np.random.default_rng(0), np.arange(400) // 8, []
    for _ in range(120):
        rights = random.random((2, 400)) < random.beta(4, 1, (2, 50))[:, patient]
        runs = [
            made(TRUTH, answers(right), patient, model=name) for name, right in zip("AB", rights, strict=True)
        ]
        calls.append(evaluation.compare(evaluation.combine(*runs), resamples=400).iloc[0])
    assert np.mean([row["p_bootstrap"] < 0.05 for row in calls]) <= 0.1
    assert np.mean([row["p_mcnemar"] < 0.05 for row in calls]) > 0.1


def test_models_that_always_agree_are_not_proved_equal(made):
    row = evaluation.compare(evaluation.combine(made(TRUTH, TRUTH), made(TRUTH, TRUTH, model="B"))).iloc[0]
    assert row[["difference", "p_bootstrap", "p_mcnemar"]].tolist() == [0, 1, 1]
    assert row["high"] == -row["low"] == pytest.approx(1 - 0.025 ** (1 / 400))


def test_three_patients_cannot_be_significant(made):
    patient = np.arange(400) % 3
    both = evaluation.combine(made(TRUTH, TRUTH, patient), made(TRUTH, (TRUTH + 1) % 4, patient, model="B"))
    assert evaluation.compare(both)["p_bootstrap"].item() == 0.25


def test_a_clear_difference_survives_holm_among_eleven_models(made):
    runs = [made(TRUTH, answers(chances(k, 1 - 0.07 * k)), model=f"M{k}") for k in range(11)]
    table = evaluation.compare(evaluation.combine(*runs))
    assert len(table) == 55
    assert table.set_index(["model", "other"]).loc[("M0", "M10"), "p_holm"] <= 0.01
    assert (table["p_holm"] >= table["p_bootstrap"]).all()
    assert evaluation.compare(runs[0]).columns.tolist() == table.columns.tolist()


def test_holm_matches_statsmodels():
    p_values = np.random.default_rng(0).random(30).round(1) ** 4
    np.testing.assert_allclose(evaluation.holm(p_values), multipletests(p_values, method="holm")[1])


def test_holm_on_a_worked_example():
    adjusted = evaluation.holm([0.01, 0.04, np.nan, 0.03, 0.005])
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])


def test_a_missing_class_gives_no_difference_and_no_p(made):
    both = evaluation.combine(made(TRUTH % 2, TRUTH), made(TRUTH % 2, TRUTH % 2, model="B"))
    table = evaluation.difference(both, "A", "B", ["recall:NORMAL", "accuracy"])
    assert table.loc[0, ["difference", "low", "high", "p_bootstrap", "p_holm"]].isna().all()
    assert table.loc[1, "difference"] == -0.5


def test_models_on_different_images_are_not_paired(made):
    both = evaluation.combine(made(TRUTH, TRUTH), made(TRUTH[:99], TRUTH[:99], model="B"))
    with pytest.raises(RetinabookError, match="same images"):
        evaluation.compare(both)
    with pytest.raises(RetinabookError, match="no predictions by 'C'"):
        evaluation.difference(both, "A", "C")


@pytest.mark.parametrize("start", [0, 100, 200])
def test_protocol_gap_allows_for_any_overlap(made, start):
    a, index = chances(0, 0.8), np.arange(400)
    b = a & chances(1, 0.9)
    left, right = index < 200, (index >= start) & (index < start + 200)
    second = made(TRUTH, answers(b), protocol="by image").where(right)
    row = evaluation.protocol_gap(made(TRUTH, answers(a)).where(left), second).iloc[0]
    influence = (left * (a - a[left].mean()) - right * (b - b[right].mean())) / 200
    assert row["difference"] == pytest.approx(a[left].mean() - b[right].mean())
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * np.linalg.norm(influence), rel=0.08)
    assert row["n"] == 200 + start


@pytest.mark.parametrize("folds", [1, 5, 8])
def test_wilcoxon_matches_scipy_over_folds(made, folds):
    a, b, fold = chances(0, 0.9), chances(1, 0.6), np.arange(400) * folds // 400
    both = evaluation.combine(
        made(TRUTH, answers(a), fold=fold), made(TRUTH, answers(b), model="B", fold=fold)
    )
    row = evaluation.wilcoxon(both, "A", "B").iloc[0]
    gaps = [int(a[fold == k].sum() - b[fold == k].sum()) for k in range(folds)]
    assert row["p_wilcoxon"] == pytest.approx(stats.wilcoxon(gaps).pvalue)
    assert row["smallest_p"] == pytest.approx(stats.wilcoxon(np.arange(folds) + 1).pvalue)
    assert row["folds"] == folds
