"""Heat maps beside the images that they explain."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from retinabook.explain import METHODS, Cases, blank
from retinabook.plots.theme import GREY, canvas

__all__ = ["heat_map_panels"]

PANEL = 1.55  # inches
FEWEST_COLUMNS = 4  # Narrower figures have no room for their caption.
ACTIVATION = ScalarMappable(Normalize(0, 1), "inferno")
SIGNED = ScalarMappable(Normalize(-1, 1), "RdBu_r")


def heat_map_panels(cases: Cases) -> Figure:
    """One column per case: the image, then each method's map and its overlay."""
    methods = " and ".join(", ".join(METHODS[method] for method in cases.maps).rsplit(", ", 1))
    kind = "wrong" if cases.wrong else "correct"
    title = f"{methods} for {cases.model}'s {kind} predictions"
    if not len(cases):
        figure, axes = canvas(title, cases.source, size=(7, 1.3))
        axes[0, 0].text(0.5, 0.5, f"The model made no {kind} prediction.", ha="center", va="center")
        axes[0, 0].set_axis_off()
        return figure

    caption = (
        f"Data: {cases.source}. Shown: {cases.rule}. Maps explain the predicted class, each on its own scale."
    )
    if cases.absent:
        caption += f" No {kind} prediction for {', '.join(cases.absent)}."
    rows, columns = 1 + 2 * len(cases.maps), len(cases)
    width = max(columns, FEWEST_COLUMNS) * PANEL + 1.2
    figure, axes = canvas(title, caption, rows, columns, size=(width, rows * PANEL + 1.2))
    figure.set_layout_engine("compressed")
    for axis in axes.flat:
        axis.set(xticks=[], yticks=[])
        axis.spines[:].set(visible=True, color=GREY, linewidth=0.5)  # Some scans have white borders.

    axes[0, 0].set_ylabel("Image")
    for axis, image, case in zip(axes[0], cases.images, cases.table.itertuples(), strict=True):
        axis.imshow(image)
        axis.set_title(f"{case.label}\ncalled {case.predicted} ({case.confidence:.0%})", fontsize=8)
    for index, (method, maps) in enumerate(cases.maps.items()):
        _draw_method(figure, axes[1 + 2 * index : 3 + 2 * index], method, cases.images, maps)
    return figure


def _draw_method(figure: Figure, axes: np.ndarray, method: str, images: np.ndarray, maps: np.ndarray) -> None:
    scale = SIGNED if method == "shap" else ACTIVATION
    axes[0, 0].set_ylabel(METHODS[method])
    axes[1, 0].set_ylabel("Overlay")
    for (alone, overlay), image, heat, empty in zip(axes.T, images, maps, blank(maps), strict=True):
        overlay.imshow(image)
        if empty:
            _flag_blank(alone)
            continue
        heat = heat / np.abs(heat).max()
        alone.imshow(heat, cmap=scale.cmap, norm=scale.norm)
        overlay.imshow(heat, cmap=scale.cmap, norm=scale.norm, alpha=0.6 * np.abs(heat) ** 0.7)
    meaning = "against (−) or for (+) the class" if scale is SIGNED else "weight for the class"
    bar = figure.colorbar(scale, ax=axes, shrink=0.85, aspect=25, pad=0.02)
    bar.set_label(f"Relative {'evidence ' if scale is SIGNED else ''}{meaning}", fontsize=8)


def _flag_blank(axis: Axes) -> None:
    axis.imshow(np.full((1, 1, 3), 0.93))
    axis.text(0, 0, "Blank map:\nno region\nstands out", ha="center", va="center", color=GREY, fontsize=8.5)
