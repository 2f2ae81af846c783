"""Figures of how scores change with the patients, the images and the amount of training."""

import textwrap
from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retinabook.errors import RetinabookError
from retinabook.evaluation.metrics import metric_title
from retinabook.evaluation.tables import metric_rows
from retinabook.plots.model_scores import MARKERS, draw_series, leftmost, name_rows, scores_caption
from retinabook.plots.panel_grid import panel_grid, side_legend
from retinabook.plots.theme import canvas, colours

__all__ = ["condition_scores", "learning_curve", "subgroup_scores"]


def _one_each(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows, which must give each model one score for each value of `column`."""
    if column not in rows:
        raise RetinabookError(
            f"The scores have no '{column}' column. Add one with scores.assign({column}=...)."
        )
    if len(repeated := rows[rows.duplicated(["model", "metric", column])]):
        model, value = repeated[["model", column]].iloc[0]
        raise RetinabookError(f"'{model}' has several scores where {column} is '{value}'. Keep one of them.")
    return rows


def _forest(rows: pd.DataFrame, names: pd.Series, title: str, caption: str) -> tuple[Figure, Sequence[Axes]]:
    """A panel for each metric, a row for each name and a colour for each model."""
    metrics, order = rows["metric"].unique().tolist(), names.unique().tolist()
    palette = colours(rows["model"].unique().tolist())
    figure, panels = panel_grid(
        title,
        caption,
        [""] * len(metrics),
        ("", ""),
        panel=(2.6 if len(metrics) > 1 else 4.2, 0.7 + len(order) * (0.16 + 0.1 * len(palette))),
        margin=4,
    )
    rows = rows.assign(series=rows["model"], model=names)
    for axes, metric in zip(panels, metrics, strict=True):
        draw_series(axes, rows[rows["metric"] == metric], order, palette)
        name_rows(axes, [textwrap.fill(name, 44) for name in order], leftmost(axes))
        axes.set_xlabel(metric_title(metric))
    side_legend(figure)
    return figure, panels


def _counted(rows: pd.DataFrame, names: pd.Series) -> pd.Series:
    return names + rows["n"].groupby(names).transform("max").map(" (n = {:,})".format)


def subgroup_scores(table: pd.DataFrame, title: str | None = None) -> Figure:
    """The table from `evaluation.subgroups`: a row for each level, with a rule between subgroups."""
    if table.empty:
        raise RetinabookError("There are no subgroups to draw. Name a column, such as age or sex.")
    table = table.reset_index(drop=True)
    totals = table.groupby(["dataset", "protocol", "model", "metric", "subgroup"], as_index=False).agg(
        n=("n", "sum"), seeds=("seeds", "max")
    )
    absent = " A score that a level's classes cannot give has no dot." if table["value"].isna().any() else ""
    names = _counted(table, table["subgroup"] + ": " + table["level"])
    figure, panels = _forest(table, names, title or "Scores by subgroup", scores_caption(totals) + absent)
    ends = table.groupby("subgroup", sort=False)["level"].nunique().cumsum()
    for axes in panels:
        for end in ends.iloc[:-1]:
            axes.axhline(end - 0.5, color="#999999", linewidth=0.6)
    return figure


def condition_scores(scores: pd.DataFrame, metric: str = "accuracy", title: str | None = None) -> Figure:
    """Scores with a `condition` column, such as "blur" or "another clinic": a row for each condition."""
    rows = _one_each(metric_rows(scores, [metric]), "condition").reset_index(drop=True)
    names = _counted(rows, rows["condition"].astype(str))
    return _forest(rows, names, title or f"{metric_title(metric)} by condition", scores_caption(rows))[0]


def learning_curve(scores: pd.DataFrame, metric: str = "accuracy", title: str | None = None) -> Figure:
    """Scores with a `training_images` column: a line for each model."""
    rows = _one_each(metric_rows(scores, [metric]), "training_images")
    title = title or f"{metric_title(metric)} against the number of training images"
    figure, grid = canvas(title, scores_caption(rows), size=(7.5, 4))
    axes, palette = grid[0, 0], colours(rows["model"].unique().tolist())
    sizes = np.unique(rows["training_images"])
    for slot, ((model, colour), marker) in enumerate(zip(palette.items(), cycle(MARKERS), strict=False)):
        own = rows[rows["model"] == model].sort_values("training_images")
        aside = (sizes[-1] / sizes[0]) ** (0.008 * (slot - (len(palette) - 1) / 2))  # Keeps the bars apart.
        x = own["training_images"] * aside
        axes.vlines(x, own["low"], own["high"], colour, linewidth=1.1)
        axes.plot(x, own["value"], color=colour, marker=marker, label=textwrap.fill(model, 24))
    axes.set(xscale="log", xlabel="Training images (log scale)", ylabel=metric_title(metric))
    # One label for sizes so close that theirs would collide.
    ticks = sizes[np.diff(np.log(sizes), append=np.inf) > np.log(sizes[-1] / sizes[0]) / 12]
    axes.set_xticks(ticks, [f"{size:,.0f}" for size in ticks])
    axes.set_xticks([], minor=True)
    axes.grid(color="#EEEEEE", linewidth=0.6)
    side_legend(figure)
    return figure
