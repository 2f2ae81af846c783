"""Small multiples: a titled panel for each of several things, and one legend beside them."""

import math
import textwrap
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retinabook.plots.theme import canvas


def panel_grid(
    title: str,
    caption: str,
    names: Sequence[str],
    labels: tuple[str, str],
    *,
    panel: tuple[float, float] = (3.0, 2.8),
    widest: int = 3,
    step: int = 1,
    margin: float = 0.0,
) -> tuple[Figure, list[Axes]]:
    """Rows of up to `widest` panels, in sets of `step`, with `margin` inches spare and axis `labels`."""
    rows = math.ceil(len(names) / widest)
    columns = step * math.ceil(len(names) / rows / step)
    size = max(5.5, columns * panel[0] + margin), rows * panel[1] + (1.6 if len(names) == 1 else 0.9)
    figure, grid = canvas(title, caption, rows, columns, size=size)
    for spare in grid.flat[len(names) :]:
        spare.remove()
    for index, (axes, name) in enumerate(zip(grid.flat, names, strict=False)):
        axes.set_title(textwrap.fill(str(name), int(size[0] / columns * 9.5)))
        axes.set_xlabel(labels[0] if index + columns >= len(names) else "")
        axes.set_ylabel(labels[1] if index % columns == 0 else "")
    return figure, list(grid.flat[: len(names)])


def side_legend(figure: Figure, title: str | None = None) -> None:
    """One legend to the right, with each label that any panel uses."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(entries.values(), entries.keys(), loc="outside right center", title=title, fontsize=8.5)
