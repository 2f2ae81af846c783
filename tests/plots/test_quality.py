import io

import numpy as np
import pandas as pd
import pytest

from retinabook.plots.quality import quality_distributions, quality_scatter

SCORES = pd.DataFrame(
    {
        "label": ["Cataract"] * 4 + ["Normal"] * 4,
        "niqe": [4, 7, 8, np.nan, 2, 3, 5, 3],
        "piqe": [30, 30, 70, 100, 20, 25, 40, 41],
    }
)


def test_the_scatter_counts_images_within_both_limits():
    figure = quality_scatter(SCORES, "Made-up scores", 5, 40)
    names = [label.get_text() for label in figure.axes[1].get_yticklabels()]
    assert names == ["Normal\n3 of 4 (75%)", "Cataract\n1 of 4 (25%)"]
    assert "not accepted: 1 of 8" in figure.get_supxlabel()


def test_the_distributions_show_each_class_and_limit():
    niqe, piqe = quality_distributions(SCORES, "Made-up scores", 5, 40).axes
    assert [ax.lines[0].get_xdata()[0] for ax in (niqe, piqe)] == [5, 40]
    assert [stairs.get_data().values.sum() for stairs in niqe.patches[::2]] == [100, 75]


@pytest.mark.parametrize("plot", [quality_distributions, quality_scatter])
@pytest.mark.parametrize("rows", [[0], [3]])
def test_a_single_image_draws_even_without_a_niqe(plot, rows):
    plot(SCORES.iloc[rows], "One image", 5, 40).savefig(png := io.BytesIO())
    assert png.getvalue().startswith(b"\x89PNG")
