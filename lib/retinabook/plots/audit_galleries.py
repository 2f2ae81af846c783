"""The images behind an audit's findings."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retinabook.data.dataset import Dataset
from retinabook.data.folders import base_name
from retinabook.data.preprocessing import as_rgb
from retinabook.plots.theme import GREY, canvas

__all__ = ["copy_gallery", "suspect_gallery"]

SIZE = 224
COLUMNS = 4


def copy_gallery(dataset: Dataset, pairs: pd.DataFrame, title: str = "Images and their copies") -> Figure:
    """A few pairs from findings with `image` and `other`, one above the other, preferring unrelated ones."""
    shown = pairs.drop_duplicates("other").drop_duplicates("image").head(COLUMNS)
    figure, panels = _gallery(dataset, title, f"{len(shown)} of {len(pairs):,} pairs", 2, len(shown))
    for column, pair in enumerate(shown.itertuples()):
        _show(panels[column], dataset, pair.other, "")
        _show(panels[len(shown) + column], dataset, pair.image, pair.detail)
    return figure


def suspect_gallery(dataset: Dataset, findings: pd.DataFrame, title: str, count: int = 8) -> Figure:
    """The first few images among these findings, each with the reason."""
    shown = findings.head(count)
    caption = (
        f"The first {len(shown)} of {len(findings):,} flagged; a flag is a model's doubt, not a diagnosis"
    )
    figure, panels = _gallery(dataset, title, caption, -(-len(shown) // COLUMNS), min(len(shown), COLUMNS))
    for axes, row in zip(panels, shown.itertuples(), strict=False):
        _show(axes, dataset, row.image, row.detail)
    return figure


def _gallery(
    dataset: Dataset, title: str, caption: str, rows: int, columns: int
) -> tuple[Figure, list[Axes]]:
    source = f"{dataset.title}, n = {len(dataset):,}."
    if not columns:
        figure, grid = canvas(title, source, size=(7, 1.2))
        grid[0, 0].text(0.5, 0.5, "None was found", ha="center", va="center", color=GREY)
    else:
        shape = min(1.1, (dataset.manifest["height"] / dataset.manifest["width"]).quantile(0.9))
        size = max(5, 2.25 * columns), 0.9 + (2.2 * shape + 0.6) * rows
        figure, grid = canvas(title, f"{source} {caption}.", rows, columns, size=size)
    for axes in grid.flat:
        axes.set_axis_off()
    return figure, list(grid.flat)


def _show(axes: Axes, dataset: Dataset, image: str, detail: str) -> None:
    row = dataset.manifest[dataset.manifest["image"] == image]
    axes.imshow(as_rgb(dataset.images(SIZE, row)[0]), aspect=(row["height"] / row["width"]).item())
    name = base_name(image)
    axes.set_title(name if len(name) <= 30 else f"…{name[-29:]}", fontsize=8)
    words = textwrap.fill(detail, 34, max_lines=3)
    axes.text(0.5, -0.03, words, transform=axes.transAxes, ha="center", va="top", fontsize=8, color=GREY)
