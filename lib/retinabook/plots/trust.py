"""Figures of when to trust a model: its calibration, referral, and net benefit."""

import textwrap
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from retinabook.evaluation.abstention import referral_curve
from retinabook.evaluation.confidence import BINS, calibration, reliability
from retinabook.evaluation.decisions import TREAT_ALL, TREAT_NONE, decision_curve
from retinabook.evaluation.predictions import Predictions
from retinabook.plots.classification import LINE_STYLES, UNIT
from retinabook.plots.panel_grid import panel_grid, side_legend
from retinabook.plots.theme import GREY, PALETTE, canvas, colours

__all__ = ["decision_curves", "referral_curves", "reliability_diagram"]

MOST_REFERRED = 0.5


def _caption(predictions: Predictions) -> str:
    several = predictions.table.groupby("model")["seed"].nunique().max() > 1
    return f"{predictions.caption}.{' Means over seeds.' if several else ''}"


def reliability_diagram(before: Predictions, after: Predictions, title: str | None = None) -> Figure:
    """Accuracy against confidence for each model, before and after calibration."""
    figure, panels = panel_grid(
        title or "Accuracy against confidence, before and after calibration",
        f"{_caption(after)} Images fall in {BINS} equal steps of confidence, and larger dots hold more. "
        "Bars are 95% intervals. Below the diagonal, a model is too sure. ECE is the expected calibration error.",
        after.models,
        ("Confidence in the top class", "Accuracy"),
        panel=(3.4, 3.5),
    )
    stages = ("Before", before, GREY, "s"), ("After", after, PALETTE[0], "o")
    for axes, model in zip(panels, after.models, strict=True):
        axes.plot([0, 1], [0, 1], ":", color="black", linewidth=0.8)
        for stage, predictions, colour, marker in stages:
            own = predictions.of(model)
            bins = reliability(own)
            ece = calibration(own, resamples=1).set_index("metric")["value"]["ece"]
            x, y, area = bins["confidence"], bins["accuracy"], 10 + 90 * bins["n"] / bins["n"].sum()
            axes.vlines(x, bins["low"], bins["high"], colour, linewidth=1, alpha=0.45)
            axes.plot(x, y, color=colour, marker=marker, markersize=3, label=f"{stage}, ECE {ece:.3f}")
            axes.scatter(x, y, area, color=colour, marker=marker, clip_on=False, zorder=2)
        axes.set(xlim=UNIT, ylim=UNIT)
        axes.legend(loc="upper left", fontsize=8, handlelength=1.2, frameon=True, edgecolor="none")
    return figure


def _model_lines(axes: Axes, curves: pd.DataFrame, x: str, y: str, models: list[str]) -> None:
    for (model, colour), style in zip(colours(models).items(), cycle(LINE_STYLES), strict=False):
        own = curves[curves["model"] == model]
        axes.plot(own[x], own[y], style, color=colour, linewidth=1.6, label=textwrap.fill(model, 24))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(color="#EEEEEE", linewidth=0.6)


def referral_curves(predictions: Predictions, title: str | None = None) -> Figure:
    """What referring the least confident images gains: accuracy on the rest, and errors caught."""
    curves = referral_curve(predictions).query(f"share_referred <= {MOST_REFERRED}")
    faultless = curves["model"][curves["errors_caught"].isna()].unique()
    figure, grid = canvas(
        title or "Referring the least confident images",
        f"{_caption(predictions)} Each run refers its own least confident images."
        + (f" No errors to catch: {', '.join(faultless)}." if len(faultless) else ""),
        columns=2,
        size=(9.5, 3.8),
    )
    labels = {"accuracy": "Accuracy of the rest", "errors_caught": "Share of errors caught"}
    for axes, (column, label) in zip(grid[0], labels.items(), strict=True):
        _model_lines(axes, curves, "share_referred", column, predictions.models)
        axes.set(xlim=(0, MOST_REFERRED), xlabel="Share of images referred", ylabel=label)
    grid[0, 0].set_ylim(min(curves["accuracy"].min(), 0.98) - 0.005, 1.003)
    grid[0, 1].plot([0, MOST_REFERRED], [0, MOST_REFERRED], ":", color=GREY, label="Referring at random")
    grid[0, 1].set_ylim(UNIT)
    side_legend(figure)
    return figure


def decision_curves(predictions: Predictions, title: str | None = None) -> Figure:
    """Each two-class model's net benefit, beside treating everybody and nobody."""
    curves, positive = decision_curve(predictions), predictions.classes[-1]
    everybody = curves[curves["model"] == TREAT_ALL]
    first = everybody.iloc[0]
    prevalence = first["net_benefit"] * (1 - first["threshold"]) + first["threshold"]
    figure, grid = canvas(
        title or f"Net benefit of acting on the predicted risk of {positive}",
        f"{_caption(predictions)} The curves hold at this sample's prevalence of {positive}, {prevalence:z.0%}. "
        "A false positive costs the odds of the threshold.",
        size=(7.5, 4.2),
    )
    axes, top = grid[0, 0], max(prevalence, 0.01)
    _model_lines(axes, curves, "threshold", "net_benefit", predictions.models)
    axes.plot(everybody["threshold"], everybody["net_benefit"], ":", color=GREY, label=TREAT_ALL)
    axes.axhline(0, color="black", linewidth=0.8, label=TREAT_NONE)
    axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.08 * top), xlabel="Risk at which a case is treated")
    axes.set_ylabel("Net benefit (true positives per case)")
    side_legend(figure)
    return figure
