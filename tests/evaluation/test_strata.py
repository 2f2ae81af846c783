"""Subgroups show a planted weakness, and every image lands in one level."""

import numpy as np
import pytest

from retinabook.errors import RetinabookError
from retinabook.evaluation import subgroups

TRUTH = np.arange(42) % 2


def levels(made, values):
    table = subgroups(made(TRUTH, TRUTH, fact=values), ["fact"], ["accuracy"], 5)
    return list(zip(table["level"], table["n"], strict=True))


def test_a_planted_weakness_shows_in_its_level(made):
    sex = np.array(["F", "M", ""]).repeat(14)
    table = subgroups(made(TRUTH, np.where(sex == "M", 0, TRUTH), sex=sex), ["sex"], ["accuracy"], 5)
    assert table.set_index("level")["value"].to_dict() == {"F": 1, "M": 0.5, "not recorded": 1}


@pytest.mark.parametrize("ages", [[*range(81, 121), None, None], [*map(str, range(81, 121)), "", " "]])
def test_numbers_are_banded_even_as_text(made, ages):
    bands = ["81 to 90", "91 to 100", "101 to 110", "111 to 120"]
    assert levels(made, ages) == [*((band, 10) for band in bands), ("not recorded", 2)]


def test_few_numbers_are_levels_and_many_words_are_capped(made):
    assert levels(made, [10.0, 2.0] * 21) == [("2", 21), ("10", 21)]
    assert levels(made, [True, False] * 21) == [("False", 21), ("True", 21)]
    assert levels(made, np.nan) == [("not recorded", 42)]
    sites = levels(made, ["big"] * 12 + [f"site {i}" for i in range(30)])
    assert len(sites) == 8 and sites[0] == ("big", 12) and sites[-1] == ("all others", 24)


def test_no_columns_give_no_rows_and_an_unknown_one_is_named(made):
    assert subgroups(made(TRUTH, TRUTH), [])["level"].empty
    with pytest.raises(RetinabookError, match="no column 'age'"):
        subgroups(made(TRUTH, TRUTH), ["age"])
