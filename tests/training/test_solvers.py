import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from retinabook.recipe import Head
from retinabook.training.solvers import solve


@pytest.mark.parametrize("classes", [2, 4])
def test_the_dense_layer_answers_as_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=200)
    features = 50 + 3 * (rng.normal(size=(200, 6)) + np.eye(6)[labels])
    kernel, bias = solve(Head(solver="logistic", penalty=2), features[None], labels, np.ones(200), classes)
    standard = (features - features.mean(axis=0)) / features.std(axis=0)
    expected = LogisticRegression(C=0.5).fit(standard, labels).predict_proba(standard)
    assert softmax(features @ kernel + bias, axis=1) == pytest.approx(expected, abs=2e-3)


def test_the_ordinal_head_keeps_the_grades_in_order_and_beats_a_softmax():
    rng = np.random.default_rng(0)
    severity = rng.uniform(0, 4, 1100)
    features = severity[:, None] * rng.normal(0, 0.3, 150) + rng.normal(size=(1100, 150)) + 7
    labels, accuracy = severity.astype(int), {}
    for solver in ("logistic", "ordinal"):
        kernel, bias = solve(Head(solver=solver), features[None, :100], labels[:100], np.ones(100), 4)
        answers = (features[100:] @ kernel + bias).argmax(axis=1)
        accuracy[solver] = (answers == labels[100:]).mean()
    along = features[100:] @ (kernel[:, 3] - kernel[:, 0])
    assert (np.diff(answers[np.argsort(along)]) >= 0).all()
    assert accuracy["ordinal"] > max(accuracy["logistic"], 0.7)
