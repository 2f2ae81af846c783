import numpy as np
import pandas as pd
import pytest

from retinabook import evaluation
from retinabook.errors import RetinabookError


@pytest.fixture
def scores(made):
    truth = np.arange(60) % 3
    return evaluation.score(
        evaluation.combine(made(truth, truth), made(truth, truth % 2, model="B")), None, 50
    )


def test_interval_in_words():
    assert evaluation.interval(0.9534, 0.921, 0.9779) == "0.953 (0.921 to 0.978)"
    assert evaluation.interval(-1e-9, -0.1, 0.1) == "0.000 (-0.100 to 0.100)"
    assert evaluation.interval(np.nan, np.nan, np.nan) == "not defined"


def test_summary_has_a_row_per_model_and_protocol(scores):
    table = evaluation.summary(scores, ["macro_f1", "recall:CNV"])
    assert table.columns.tolist() == ["Model", "Macro F1", "Recall (CNV)", "n"]
    assert table.loc[0, "Recall (CNV)"] == "1.000 (0.832 to 1.000)"
    both = evaluation.summary(pd.concat([scores, scores.assign(protocol="by image")]), ["accuracy"])
    assert both["Protocol"].tolist() == ["by patient"] * 2 + ["by image"] * 2
    with pytest.raises(RetinabookError, match="Did you mean 'accuracy'"):
        evaluation.summary(scores, ["acuracy"])


def test_per_class_tells_missing_from_zero(scores):
    table = evaluation.per_class(scores).set_index(["Model", "Class"])
    assert table.loc[("B", "NORMAL"), "Recall"] == "missing from this split"
    assert table.loc[("B", "DRUSEN"), "Recall"].startswith("0.000 (")


def test_variance_shares_by_hand(scores):
    # F1 falls from 1 to 2/3 for CNV and to 0 for DRUSEN, so the squares are as 1 to 9.
    np.testing.assert_allclose(evaluation.f1_variance_shares(scores)["share"], [0.1, 0, 0.9, np.nan])
    assert evaluation.f1_variance_shares(scores[scores["model"] == "A"])["share"].isna().all()
