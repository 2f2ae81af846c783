from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from retinabook.errors import RetinabookError
from retinabook.evaluation import Predictions, combine


def test_from_logits_keeps_subgroups_and_drops_paths():
    rows = pd.DataFrame({"image": ["a", "b"], "label": ["y", "x"], "patient": ["p", ""]}, index=[9, 3])
    names = {"dataset": "d", "protocol": "p", "run": "r", "model": "m", "seed": 0, "fold": 0, "role": "test"}
    rows = rows.assign(path="secret", sex=["F", "M"], volume="")
    made = Predictions.from_logits(rows, np.array([[0, 1], [2, 0]]), ["x", "y"], subgroups=["sex"], **names)
    assert made.truth.tolist() == made.predicted.tolist() == [1, 0]
    assert made.table["group"].tolist() == ["p", "b"]
    assert {"sex", "volume"} <= set(made.table) and "path" not in made.table


def test_combine_pads_embeddings_with_zeros(made):
    one = made([0], [0])
    parts = replace(one, embeddings=np.ones((1, 1))), one, replace(one, embeddings=np.full((1, 2), 2.0))
    assert combine(*parts).embeddings.tolist() == [[1, 0], [0, 0], [2, 2]]
    assert combine(one, one).embeddings is None


def test_combine_refuses_to_mix_protocols(made):
    with pytest.raises(RetinabookError, match="by image"):
        combine(made([0], [0]), made([0], [0], protocol="by image"))
