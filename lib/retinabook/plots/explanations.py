"""Heat maps beside the images that they explain."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from retinabook.data.preprocessing import as_rgb
from retinabook.explain import METHODS, Cases, blank
from retinabook.explain.overlays import blend
from retinabook.explain.regions import on_original
from retinabook.explain.scoring import RANDOM, TITLES
from retinabook.plots.theme import GREY, canvas, colours

__all__ = ["deletion_curves", "heat_map_panels"]

PANEL = 1.55  # inches
FEWEST_COLUMNS = 4  # Narrower figures have no room for their caption.
ACTIVATION = ScalarMappable(Normalize(0, 1), "inferno")
SIGNED = ScalarMappable(Normalize(-1, 1), "RdBu_r")


def heat_map_panels(cases: Cases, maps_alone: bool = True) -> Figure:
    """One column per case: the original image, then each method's map, unless left out, and its overlay."""
    methods = " and ".join(", ".join(METHODS[method] for method in cases.maps).rsplit(", ", 1))
    kind = cases.kind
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
    cropped = [
        box != (0, 0, *image.shape[1::-1]) for box, image in zip(cases.boxes, cases.originals, strict=True)
    ]
    caption += " The network saw only the dashed box." * any(cropped)
    each = 1 + maps_alone
    rows, columns = 1 + each * len(cases.maps), len(cases)
    aspects = np.clip([image.shape[1] / image.shape[0] for image in cases.originals], 0.5, 3)
    height = PANEL / aspects.mean()
    size = (max(columns, FEWEST_COLUMNS) * PANEL + 1.2, rows * (height + 0.08) + 1.5)
    figure, axes = canvas(title, caption, rows, columns, size=size, width_ratios=aspects)
    for axis in axes.flat:
        axis.set(xticks=[], yticks=[])
        axis.spines[:].set(visible=True, color=GREY, linewidth=0.5)  # Some scans have white borders.

    axes[0, 0].set_ylabel("Image")
    for at, (axis, case) in enumerate(zip(axes[0], cases.table.itertuples(), strict=True)):
        axis.imshow(as_rgb(cases.originals[at]))
        axis.set_title(f"{case.label}\ncalled {case.predicted} ({case.confidence:.0%})", fontsize=8)
        if cropped[at]:
            left, top, right, bottom = cases.boxes[at]
            axis.add_patch(
                Rectangle((left, top), right - left, bottom - top, fill=False, ec="#56B4E9", ls="--")
            )
    blocks = {method: axes[1 + each * at : 1 + each * (at + 1)] for at, method in enumerate(cases.maps)}
    for method, block in blocks.items():
        _draw_method(block, method, cases)
    for scale, meaning in ((ACTIVATION, "Relative weight"), (SIGNED, "Against (−), for (+)")):
        if used := [block for method, block in blocks.items() if _scale(method) is scale]:
            # Without panchor, the rows beside the bar would shift towards it, out of line with the images.
            bar = figure.colorbar(
                scale, ax=np.concatenate(used), aspect=10 * each * len(used), pad=0.02, panchor=False
            )
            bar.set_label(meaning, fontsize=8)
    return figure


def deletion_curves(curves: pd.DataFrame, caption: str) -> Figure:
    """Each method's mean curves. A faithful map falls faster than the random one, and rises faster."""
    caption = f"{caption} Means of {curves['image'].nunique()} scans; bands are one standard error."
    title = "Do the pixels that a map ranks first decide the answer?"
    figure, axes = canvas(title, caption, 1, 2, size=(9, 3.8), sharey=True)
    palette = colours(list(METHODS)) | {RANDOM: GREY}
    panels = {"deletion": ("lower", "blurred"), "insertion": ("higher", "restored")}
    for axis, (measure, (better, change)) in zip(axes[0], panels.items(), strict=True):
        for method, rows in curves[curves["measure"] == measure].groupby("method", sort=False):
            points = rows.groupby("share")["value"]
            mean, error, colour = points.mean(), points.sem(), palette[method]
            axis.plot(
                100 * mean.index, mean, "--" if method == RANDOM else "-", c=colour, label=TITLES[method]
            )
            axis.fill_between(100 * mean.index, mean - error, mean + error, color=colour, alpha=0.1, lw=0)
        axis.set(
            title=f"{measure.title()}: {better} is better", xlabel=f"Pixels {change} (%)", ylim=(0, 1.02)
        )
    axes[0, 0].set_ylabel("Probability of the predicted class")
    axes[0, 1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _scale(method: str) -> ScalarMappable:
    return SIGNED if method == "shap" else ACTIVATION


def _draw_method(axes: np.ndarray, method: str, cases: Cases) -> None:
    scale, maps = _scale(method), cases.maps[method]
    axes[-1, 0].set_ylabel("Overlay")
    axes[0, 0].set_ylabel(METHODS[method])
    for column, image, box, heat, empty in zip(
        axes.T, cases.originals, cases.boxes, maps, blank(maps), strict=True
    ):
        if empty:
            for under in column[1:]:
                under.imshow(as_rgb(image))
            _flag_blank(column[0], image.shape)
            continue
        heat = on_original(heat / np.abs(heat).max(), box, image.shape)
        painted = scale.to_rgba(heat, bytes=True)[..., :3]
        for alone in column[:-1]:
            alone.imshow(painted)
        column[-1].imshow(blend(image, heat, painted))


def _flag_blank(axis: Axes, shape: tuple[int, ...]) -> None:
    axis.imshow(np.full((*shape[:2], 3), 237, np.uint8))
    text = "Blank map:\nno region\nstands out"
    axis.text(shape[1] / 2, shape[0] / 2, text, ha="center", va="center", color=GREY, fontsize=8.5)
