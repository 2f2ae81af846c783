"""Figures of training itself: its curves, and a grid of settings."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from retinabook.errors import RetinabookError, suggest
from retinabook.evaluation.metrics import metric_title
from retinabook.plots.panel_grid import panel_grid, side_legend
from retinabook.plots.theme import CHART, GREY, PALETTE, canvas

__all__ = ["grid_heat_map", "training_curves"]


def training_curves(
    history: pd.DataFrame,
    caption: str,
    metrics: Sequence[str] = ("loss", "accuracy"),
    title: str | None = None,
) -> Figure:
    """A panel for each model and metric, from each model's first seed and fold."""
    if history.empty:
        raise RetinabookError("There are no epochs to draw. Pass the history of a model trained by epochs.")
    for metric in metrics:
        if metric not in history:
            raise RetinabookError(f"The history has no '{metric}'. {suggest(metric, history.columns)}")
    first = history.groupby("model")[["seed", "fold"]].transform("first")
    shown = history[(history[["seed", "fold"]] == first).all(axis=1)]
    pairs = [(model, metric) for model in shown["model"].unique() for metric in metrics]
    figure, panels = panel_grid(
        title or "Training and validation, epoch by epoch",
        f"{caption.rstrip('.')}.{' First seed and fold.' if len(shown) < len(history) else ''}",
        [model for model, _ in pairs],
        ("Epoch", ""),
        panel=(2.7, 2.1),
        widest=len(metrics) * (max(1, 4 // len(metrics)) if len(pairs) > 3 * len(metrics) else 1),
        step=len(metrics),
        margin=1.4,
    )
    for axes, (model, metric) in zip(panels, pairs, strict=True):
        _draw_curves(axes, shown[shown["model"] == model].sort_values("epoch"), metric)
    side_legend(figure)
    return figure


def _draw_curves(axes: Axes, epochs: pd.DataFrame, metric: str) -> None:
    marker = "." if len(epochs) <= 20 else ""
    axes.plot(epochs["epoch"], epochs[metric], marker=marker, color=PALETTE[0], label="Training")
    if (validation := f"val_{metric}") in epochs:
        axes.plot(
            epochs["epoch"], epochs[validation], "--", marker=marker, color=PALETTE[1], label="Validation"
        )
        kept = epochs[epochs["kept"].astype(bool)]
        axes.plot(kept["epoch"], kept[validation], "ko", fillstyle="none", markersize=7, label="Weights kept")
    for start in epochs.groupby("stage")["epoch"].min().iloc[1:]:
        axes.axvline(start - 0.5, color=GREY, linestyle=":", linewidth=1, label="New stage")
    axes.set_ylabel(metric_title(metric))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def grid_heat_map(table: pd.DataFrame, caption: str, title: str | None = None) -> Figure:
    """Validation accuracy for each model and setting, with the chosen setting framed."""
    keys = ["learning_rate", "batch_size"]
    cells = table.pivot_table("validation_accuracy", "model", keys, sort=False)
    blank = " Blank cells were not run." if cells.isna().any(axis=None) else ""
    figure, grid = canvas(
        title or "Validation accuracy by learning rate and batch size",
        f"{caption.rstrip('.')}. A frame marks the setting chosen on validation data.{blank}",
        size=(max(6, 3.2 + 0.85 * cells.shape[1]), 2.1 + 0.36 * len(cells)),
    )
    axes, values = grid[0, 0], cells.to_numpy(float)
    shades = axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none", gid=CHART)
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            colour = "white" if value > 0.6 else "black"
            axes.text(column, row, f"{value:.3f}", ha="center", va="center", color=colour)
    for model, rate, batch in table.loc[table["chosen"].astype(bool), ["model", *keys]].to_numpy():
        corner = list(cells.columns).index((rate, batch)) - 0.46, cells.index.get_loc(model) - 0.44
        axes.add_patch(Rectangle(corner, 0.92, 0.88, fill=False, edgecolor=PALETTE[4], linewidth=2))
    axes.set_xticks(range(cells.shape[1]), [f"{rate:g}\nbatch {batch:g}" for rate, batch in cells.columns])
    axes.set_yticks(range(len(cells)), [textwrap.fill(model, 30) for model in cells.index])
    axes.set_xlabel("Learning rate and batch size")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(shades, ax=axes, label="Accuracy")
    return figure
