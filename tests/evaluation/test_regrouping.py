"""Merged classes and merged scans keep their probabilities."""

import numpy as np
import pandas as pd
import pytest

from retinabook.errors import RetinabookError
from retinabook.evaluation import binary, by_patient, combine, regroup, score

P = np.array([[0.3, 0.2, 0.1, 0.4], [0.1, 0.1, 0.1, 0.7], [0.1, 0.6, 0.1, 0.2]])
ILL = ["CNV", "DME", "DRUSEN"]


def test_four_classes_become_two_at_a_clinic_with_two(made):
    two = binary(made([1, 3, 1], np.log(P) + 900), ILL)
    assert two.classes == ("NORMAL", "DME") and two.truth.tolist() == [1, 0, 1]
    assert two.probabilities[:, 1] == pytest.approx([0.6, 0.3, 0.8])


def test_a_mapping_may_place_labels_that_the_model_lacks(made):
    test = made([0, 0, 0], np.log(P), label=["RVO", "well", "CNV"])
    mapping = {"NORMAL": "well"} | dict.fromkeys(ILL, "ill")
    assert regroup(test, mapping | {"RVO": "ill"}).table["label"].tolist() == ["ill", "well", "ill"]
    with pytest.raises(RetinabookError, match="labelled 'RVO'"):
        regroup(test, mapping)
    with pytest.raises(RetinabookError, match="leaves out NORMAL"):
        regroup(test, dict.fromkeys(ILL, "ill"))
    with pytest.raises(RetinabookError, match="Did you mean 'DRUSEN'"):
        binary(test, ["DRUSE"])


def test_a_patient_is_one_case_for_each_label_and_run(made):
    facts = {"eye": ["left", "right", "left"], "age": 60, "volume": ["u", "v", "w"]}
    runs = [made([1, 1, 3], np.log(P), [7, 7, 7], seed=seed, **facts) for seed in (0, 1)]
    patients = by_patient(combine(*runs))
    assert patients.probabilities == pytest.approx(np.array([P[:2].mean(axis=0), P[2]] * 2))
    assert pd.isna(patients.table["eye"]).tolist() == [True, False] * 2
    assert (patients.table["age"] == 60).all() and patients.table["group"].nunique() == 1
    assert score(patients, ["accuracy"], 10).loc[0, ["n", "seeds"]].tolist() == [2, 2]


def test_images_without_patient_ids_stay_apart(made):
    assert by_patient(made([1, 1, 1], np.log(P), patient="")).probabilities == pytest.approx(P)
