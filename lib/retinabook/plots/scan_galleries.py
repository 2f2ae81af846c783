"""Figures that show the images themselves."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retinabook.data.dataset import Dataset
from retinabook.data.decoding import decode
from retinabook.data.preprocessing import as_rgb, resize
from retinabook.errors import RetinabookError
from retinabook.evaluation.cases import models_of
from retinabook.evaluation.predictions import Predictions
from retinabook.plots.panel_grid import panel_grid
from retinabook.plots.theme import GREY, canvas

__all__ = ["colour_channels", "examples", "mistakes"]


def _pixels(row: pd.Series) -> np.ndarray:
    return decode(Path(row["path"]), int(row["frame"]))


def _show(axes: Axes, row: pd.Series, size: int) -> None:
    axes.imshow(as_rgb(resize(_pixels(row), size)))
    _bare(axes)


def _bare(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def _in_hash_order(dataset: Dataset) -> pd.DataFrame:
    """A repeatable order that nobody chose, with each patient's first image ahead of the rest."""
    rows = dataset.manifest.sort_values(["hash", "image"]).drop_duplicates("hash")
    again = rows.duplicated(["label", "patient"]) & (rows["patient"] != "")
    return pd.concat([rows[~again], rows[again]])


def examples(dataset: Dataset, per_class: int = 4, size: int = 224, title: str | None = None) -> Figure:
    """A row of images for each class: the first by content hash, from different patients where possible."""
    figure, grid = canvas(
        title or "Examples of each class",
        f"{dataset.title}, n = {len(dataset):,}. The first images of each class in order of content "
        f"hash, from different patients where possible, resized to {size} px square.",
        len(dataset.classes),
        per_class,
        size=(max(5, 1.6 * per_class + 0.6), 1.6 * len(dataset.classes) + 0.9),
    )
    rows = _in_hash_order(dataset)
    for line, name in zip(grid, dataset.classes, strict=True):
        own = rows[rows["label"] == name]
        for axes in line:
            _bare(axes)
        for axes, (_, row) in zip(line, own.iterrows(), strict=False):
            _show(axes, row, size)
        if own.empty:
            line[0].text(0.5, 0.5, "no images", ha="center", color=GREY)
        line[0].set_ylabel(f"{textwrap.fill(name, 16)}\nn = {(dataset.manifest['label'] == name).sum():,}")
    return figure


def colour_channels(dataset: Dataset, title: str | None = None) -> Figure:
    """The first photograph by content hash, and its red, green and blue channels on one scale."""
    row = _in_hash_order(dataset).iloc[0]
    pixels = as_rgb(_pixels(row))
    figure, grid = canvas(
        title or "A photograph and its colour channels",
        f"{dataset.title}, n = {len(dataset):,}. The first image in order of content hash, labelled "
        f"{row['label']}. Channels run from 0 (black) to 255 (white).",
        1,
        4,
        size=(9, 1.1 + 2.2 * min(1.5, pixels.shape[0] / pixels.shape[1])),
    )
    layers = {"Colour": pixels, "Red": pixels[..., 0], "Green": pixels[..., 1], "Blue": pixels[..., 2]}
    for axes, (name, layer) in zip(grid[0], layers.items(), strict=True):
        axes.imshow(layer, cmap="gray", vmin=0, vmax=255)
        axes.set_title(name)
        _bare(axes)
    return figure


def mistakes(dataset: Dataset, predictions: Predictions, count: int = 8, title: str | None = None) -> Figure:
    """The errors that the table's first model was surest of, under its first seed."""
    model = models_of(predictions)[0]
    _, run = next(predictions.of(model).each("seed"))
    table = run.table.assign(answer=np.array(run.classes)[run.predicted], sure=run.probabilities.max(axis=1))
    wrong = table[run.truth != run.predicted].sort_values("sure", ascending=False).drop_duplicates("image")
    title, shown = title or f"The most confident errors of {model}", wrong.head(max(count, 1))
    if shown.empty:
        figure, grid = canvas(title, f"{run.caption}.", size=(6.5, 1.6))
        grid[0, 0].text(0.5, 0.5, "No image was misclassified", ha="center", color=GREY)
        grid[0, 0].set_axis_off()
        return figure
    manifest = dataset.manifest.set_index("image")
    if absent := [image for image in shown["image"] if image not in manifest.index]:
        raise RetinabookError(f"{dataset.title} has no {absent[0]}. Pass the data that were predicted.")
    caption = (
        f"{run.caption}. {len(shown)} of {len(wrong):,} misclassified images, by the answer's probability."
    )
    figure, panels = panel_grid(title, caption, [""] * len(shown), ("", ""), panel=(2, 2.3), widest=4)
    for axes, row in zip(panels, shown.itertuples(), strict=True):
        _show(axes, manifest.loc[row.image], 224)
        axes.set_title(f"Labelled {row.label}\ncalled {row.answer} ({row.sure:.2f})", fontsize=9)
    return figure
