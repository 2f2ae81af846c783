"""Figures that set models' scores side by side, with their intervals."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from retinabook.errors import RetinabookError
from retinabook.evaluation.metrics import metric_title
from retinabook.evaluation.tables import MISSING, class_rows, interval, metric_rows
from retinabook.plots.panel_grid import panel_grid, side_legend
from retinabook.plots.theme import GREY, PALETTE, canvas, colours

__all__ = [
    "accuracy_against_cost",
    "class_comparison",
    "model_comparison",
    "paired_differences",
    "variance_shares",
]

MARKERS = "os^vDP"


def scores_caption(scores: pd.DataFrame) -> str:
    sources = []
    for (dataset, protocol), own in scores.groupby(["dataset", "protocol"], sort=False):
        parts = own["metric"].str.partition(":")
        overall = own["n"][parts[2] == ""]
        n = overall.max() if len(overall) else own["n"].groupby(parts[2]).max().sum()
        sources.append(f"{dataset}, {protocol}, n = {n:,}")
    seeds = " Dots are means over seeds." if "seeds" in scores and scores["seeds"].max() > 1 else ""
    return f"{'; '.join(sources)}. Bars are 95% intervals.{seeds}"


def _series(scores: pd.DataFrame) -> pd.Series:
    """What tells a model's rows apart: its protocol, and its data set where there are several."""
    several = scores["dataset"].nunique() > 1
    return scores["dataset"] + ", " + scores["protocol"] if several else scores["protocol"]


def _dots(
    axes: Axes, rows: pd.DataFrame, y: np.ndarray, colour: str, marker: str = "o", **style: Any
) -> None:
    axes.hlines(y, rows["low"].to_numpy(float), rows["high"].to_numpy(float), colour, linewidth=1.3)
    axes.plot(rows["value"].to_numpy(float), y, marker, color=colour, **style)


def name_rows(axes: Axes, names: Sequence[str], shown: bool = True) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, labelleft=shown)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
    axes.grid(axis="x", color="#DDDDDD", linewidth=0.6)
    axes.set_axisbelow(True)
    for row in range(1, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F4F4F4", linewidth=0, zorder=0)


def draw_series(axes: Axes, rows: pd.DataFrame, models: list[str], palette: dict[str, str]) -> None:
    for slot, ((name, colour), marker) in enumerate(zip(palette.items(), cycle(MARKERS), strict=False)):
        own = rows[rows["series"] == name]
        y = pd.Index(models).get_indexer(own["model"]) + 0.7 * ((slot + 0.5) / len(palette) - 0.5)
        _dots(axes, own, y, colour, marker=marker, label=textwrap.fill(name, 24))
    if len(rows) and not rows["n"].any():
        axes.text(0.5, 0.5, MISSING, color=GREY, ha="center", transform=axes.transAxes)


def model_comparison(
    scores: pd.DataFrame,
    metrics: Sequence[str] = ("accuracy",),
    published: pd.DataFrame | None = None,
    title: str | None = None,
) -> Figure:
    """A panel for each metric and a row for each model, with protocols and published values side by side."""
    rows = metric_rows(scores.assign(series=_series(scores)), metrics)
    models, palette = rows["model"].unique().tolist(), colours(rows["series"].unique().tolist())
    quoted = pd.DataFrame(columns=["model", "metric", "value"]) if published is None else published
    quoted = quoted[quoted["model"].isin(models) & quoted["metric"].isin(metrics)].dropna(subset="value")
    caption, keyed = scores_caption(scores), len(palette) > 1 or len(quoted) > 0
    if len(quoted):
        caption += " Published values come from the paper's own data and protocol."
    figure, panels = panel_grid(
        title or f"{metric_title(metrics[0]) if len(metrics) == 1 else 'Scores'} by model",
        caption,
        [""] * len(metrics),
        ("", ""),
        panel=(2.4 if len(metrics) > 1 else 4.2, 0.7 + len(models) * (0.16 + 0.12 * len(palette))),
        margin=2 + 1.8 * keyed,
    )
    for axes, metric in zip(panels, metrics, strict=True):
        draw_series(axes, rows[rows["metric"] == metric], models, palette)
        if len(own := quoted[quoted["metric"] == metric]):
            y = pd.Index(models).get_indexer(own["model"])
            axes.plot(own["value"], y, "D", color="black", markerfacecolor="none", label="Published")
        name_rows(axes, models, leftmost(axes))
        axes.set_xlabel(metric_title(metric))
    if keyed:
        side_legend(figure)
    return figure


def leftmost(axes: Axes) -> bool:
    place = axes.get_subplotspec()
    return place is None or place.is_first_col()


def class_comparison(scores: pd.DataFrame, metric: str = "f1", title: str | None = None) -> Figure:
    """A panel for each class and a row for each model, on one scale."""
    rows = class_rows(scores.assign(series=_series(scores)), [metric])
    models, series = rows["model"].unique().tolist(), rows["series"].unique().tolist()
    classes = colours(rows["class"].unique().tolist())
    counts = rows.groupby("class")["n"].max()
    figure, panels = panel_grid(
        title or f"{metric_title(metric)} by class and model",
        scores_caption(scores),
        [f"{name} (n = {counts[name]:,})" if len(series) == 1 else name for name in classes],
        (metric_title(metric), ""),
        panel=(1.9, 0.8 + len(models) * (0.14 + 0.12 * len(series))),
        widest=4,
        margin=2 + 1.8 * (len(series) > 1),
    )
    for axes, (name, colour) in zip(panels, classes.items(), strict=True):
        palette = colours(series) if len(series) > 1 else {series[0]: colour}
        draw_series(axes, rows[rows["class"] == name], models, palette)
        name_rows(axes, models, leftmost(axes))
        axes.set_xlim(np.fmin(rows["low"].min(), 0.95) - 0.02, 1.02)
    if len(series) > 1:
        side_legend(figure)
    return figure


def paired_differences(comparison: pd.DataFrame, caption: str, title: str | None = None) -> Figure:
    """A forest plot of the rows of `compare`, `difference` or `protocol_gap`."""
    rows = comparison.assign(value=comparison["difference"])
    metrics = rows["metric"].map(metric_title)
    names = rows["model"] + " − " + rows["other"] if "other" in rows else rows["model"]
    names = (names + ": " + metrics if metrics.nunique() > 1 else names).tolist()
    corrected = "p_holm" in rows
    clear = (rows["p_holm"] < 0.05 if corrected else (rows["low"] > 0) | (rows["high"] < 0)).to_numpy(bool)
    rule = "p < 0.05 after Holm's correction" if corrected else "the interval excludes zero"
    figure, grid = canvas(
        title or f"Paired differences between {'models' if 'other' in rows else 'protocols'}",
        f"{caption.rstrip('.')}. Bars are 95% intervals, each on its own. Filled dots: {rule}.",
        size=(5.8 + 0.07 * max(map(len, names), default=0), 1.9 + 0.23 * len(rows)),
    )
    axes, y = grid[0, 0], np.arange(len(rows))
    if rows.empty:
        axes.text(0.5, 0.5, "There is no pair to compare", ha="center", color=GREY)
        axes.set_axis_off()
        return figure
    axes.axvline(0, color="black", linewidth=0.8)
    _dots(axes, rows[clear], y[clear], PALETTE[0])
    _dots(axes, rows[~clear], y[~clear], GREY, markerfacecolor="white")
    name_rows(axes, names)
    figures = axes.secondary_yaxis("right")
    figures.set_ticks(y, [interval(*row) for row in rows[["value", "low", "high"]].to_numpy(float)])
    figures.tick_params(length=0, labelsize=8)
    figures.spines[:].set_visible(False)
    what = metrics.iloc[0] if metrics.nunique() == 1 else "Score"
    axes.set_xlabel(f"{what}, first {'model' if 'other' in rows else 'protocol'} minus second")
    return figure


def variance_shares(shares: pd.DataFrame, caption: str, title: str | None = None) -> Figure:
    """Which classes make models differ: the rows of `f1_variance_shares`."""
    title = title or "Each class's share of the variance of F1 across models"
    figure, grid = canvas(title, caption, size=(6, 1.7 + 0.32 * len(shares)))
    axes, classes = grid[0, 0], shares["class"].tolist()
    bars = axes.barh(
        range(len(classes)), shares["share"].fillna(0), 0.65, color=list(colours(classes).values())
    )
    absent = MISSING if shares["share"].notna().any() else "the models do not differ"
    axes.bar_label(
        bars, [absent if np.isnan(share) else f"{share:.1%}" for share in shares["share"]], padding=4
    )
    name_rows(axes, classes)
    axes.set(xlim=(0, 1.12), xticks=np.linspace(0, 1, 5), xlabel="Share of the summed squared deviations")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def accuracy_against_cost(scores: pd.DataFrame, costs: pd.DataFrame, title: str | None = None) -> Figure:
    """Accuracy against parameters and against FLOPs. With several protocols, the table's first is shown."""
    scores = scores[_series(scores) == _series(scores).iloc[0]]
    rows = metric_rows(scores, ["accuracy"]).merge(costs[["model", "parameters", "flops"]], on="model")
    if rows.empty:
        raise RetinabookError("No scored model has a cost. Name the models alike in both tables.")
    title = title or "Accuracy against the cost of each model"
    figure, grid = canvas(title, scores_caption(scores), 1, 2, size=(9.5, 4), sharey=True)
    palette = colours(rows["model"].tolist())
    scales = ("parameters", 1e6, "Parameters (millions"), ("flops", 1e9, "FLOPs per image (billions")
    for axes, (column, unit, label) in zip(grid[0], scales, strict=True):
        for row, marker in zip(rows.to_dict("records"), cycle(MARKERS), strict=False):
            x, colour = row[column] / unit, palette[row["model"]]
            axes.plot([x, x], [row["low"], row["high"]], color=colour, linewidth=1.2)
            axes.plot(x, row["value"], marker, color=colour, markersize=6, label=row["model"])
        least, most = rows[column].min() / unit, rows[column].max() / unit
        axes.set(xscale="log", xlim=(least / 1.6, most * 1.6), xlabel=f"{label}, log scale)")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most < 100 * least else (1,)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    grid[0, 0].set_ylabel("Accuracy")
    side_legend(figure)
    return figure
