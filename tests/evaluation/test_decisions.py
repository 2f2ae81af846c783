"""Net benefit and predictive values, worked by hand."""

import numpy as np
import pytest

from retinabook.errors import RetinabookError
from retinabook.evaluation import decision_curve, predictive_values

TWO = ("NORMAL", "DME")


def test_net_benefit(made):
    risk = np.array([0.9, 0.3, 0.6, 0.1, 0.15])
    curve = decision_curve(made([1, 1, 0, 0, 0], np.log(np.c_[1 - risk, risk]), classes=TWO))
    at = curve[curve["threshold"] == 0.2].set_index("model")["net_benefit"].to_dict()
    assert at == pytest.approx({"A": (2 - 1 / 4) / 5, "Treat all": (2 - 3 / 4) / 5, "Treat none": 0})


def test_predictive_values_follow_bayes(made):
    test = made([1] * 10 + [0] * 20, [1] * 9 + [0] * 17 + [1] * 4, classes=TWO)
    values = predictive_values(test, 0.1).set_index("metric")["value"].to_dict()
    assert values == pytest.approx({"sensitivity": 0.9, "specificity": 0.8, "ppv": 9 / 27, "npv": 72 / 73})


def test_no_errors_on_forty_patients_leave_a_rare_diseases_ppv_open(made):
    truth = np.arange(40) % 2
    ppv = predictive_values(made(truth, truth, classes=TWO), 0.05).set_index("metric").loc["ppv"]
    exact = 0.025 ** (1 / 20)
    assert ppv["value"] == ppv["high"] == 1
    assert ppv["low"] == pytest.approx(0.05 * exact / (0.05 * exact + 0.95 * (1 - exact)))


def test_faults_are_named(made):
    with pytest.raises(RetinabookError, match="needs two classes"):
        decision_curve(made([0], [0]))
    with pytest.raises(RetinabookError, match="prevalence is 5"):
        predictive_values(made([0], [0], classes=TWO), 5)
