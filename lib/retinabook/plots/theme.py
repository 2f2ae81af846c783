"""One look for every figure, and one colour per class everywhere."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.rcsetup import cycler

# Okabe and Ito's colour-blind-safe set, then Paul Tol's muted one.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999933"),
    *("#332288", "#882255", "#44AA99", "#888888"),
)
CLASS_COLOURS = {
    **{"CNV": "#D55E00", "DME": "#0072B2", "DRUSEN": "#E69F00", "NORMAL": "#009E73"},
    **{"AMD": "#CC79A7", "DR": "#56B4E9", "CSR": "#332288", "MH": "#882255"},
    **{"MILD": "#56B4E9", "MODERATE": "#E69F00", "SEVERE": "#D55E00", "CATARACT": "#CC79A7"},
}
GREY = "#666666"
CHART = "chart"  # The gid of an image that shows numbers, such as a confusion matrix.

mpl.rcParams.update(
    {
        **sns.axes_style("ticks"),
        **sns.plotting_context("paper", font_scale=1.1),
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.sans-serif": ["DejaVu Sans"],
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # A label such as "$1 or $2" is text.
    }
)


def colours(names: Sequence[str]) -> dict[str, str]:
    """A known class keeps its colour; other classes, and models, take the unused ones in order."""
    known = {name: CLASS_COLOURS[name.upper()] for name in names if name.upper() in CLASS_COLOURS}
    spare = [colour for colour in PALETTE if colour not in known.values()] or list(PALETTE)
    others = [name for name in names if name not in known]
    chosen = known | {name: spare[index % len(spare)] for index, name in enumerate(others)}
    return {name: chosen[name] for name in names}


def shows_scans(figure: Figure) -> bool:
    """Every image counts as a scan unless it is marked as a chart."""
    return any(image.get_gid() != CHART for image in figure.findobj(AxesImage))


def canvas(
    title: str,
    caption: str,
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (7, 4),
    **axes: Any,
) -> tuple[Figure, np.ndarray]:
    """A figure that says what it shows and on which data, and its axes as a (rows, columns) array."""
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(textwrap.fill(title, int(size[0] * 9.3)), fontweight="bold", fontsize=11)
    figure.supxlabel(
        textwrap.fill(caption[:1].upper() + caption[1:], int(size[0] * 15)), fontsize=8, color=GREY
    )
    return figure, figure.subplots(rows, columns, squeeze=False, **axes)
