"""Figures of a search over learning rate, batch size and dropout."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from retinabook.evaluation.metrics import metric_title
from retinabook.plots.panel_grid import panel_grid, side_legend
from retinabook.plots.theme import GREY, canvas, colours

__all__ = ["search_convergence", "search_parallel", "search_scatter", "search_shap", "search_trajectory"]

FITNESS, FITNESS_TITLE = "validation_accuracy", "Validation accuracy"
SETTINGS = {"learning_rate": "Learning rate (log10)", "batch_size": "Batch size", "dropout": "Dropout"}
BEST = {"marker": "*", "s": 220, "facecolors": "none", "edgecolors": "black", "linewidths": 1, "zorder": 5}


def _points(trials: pd.DataFrame) -> pd.DataFrame:
    """The finished trials in order, with the learning rate as its logarithm."""
    rows = trials.dropna(subset=FITNESS).sort_values("trial").reset_index(drop=True)
    return rows.assign(learning_rate=np.log10(rows["learning_rate"].astype(float)))


def _caption(rows: pd.DataFrame, caption: str, note: str) -> str:
    search = f"{', '.join(rows['method'].unique())} on {', '.join(rows['model'].unique())}"
    return f"{caption.rstrip('.')}. {search}, {len(rows)} trials. {note}"


def _range(values: pd.Series) -> Normalize:
    """The values' range, opened a little if they are all equal."""
    low, high = float(values.min()), float(values.max())
    spare = 0.0 if high > low else 0.01 * (abs(low) or 1)
    return Normalize(low - spare, high + spare)


def search_convergence(trials: pd.DataFrame, caption: str, title: str | None = None) -> Figure:
    """For each model and method, the best validation accuracy so far: mean and range over seeds."""
    rows = trials.sort_values("trial")
    searches = [rows["model"], rows["method"], rows["seed"]]
    rows = rows.assign(best=rows[FITNESS].groupby(searches).cummax().groupby(searches).ffill())
    models, seeds = trials["model"].unique().tolist(), trials["seed"].nunique()
    note = f"Lines are means, and bands the range, over up to {seeds} seeds." if seeds > 1 else "One seed."
    figure, panels = panel_grid(
        title or "Best validation accuracy so far, by search method",
        f"{caption.rstrip('.')}. {note}",
        models,
        ("Trials run", "Best validation accuracy"),
        panel=(3.6, 2.8),
        margin=1.5,
    )
    palette = colours(trials["method"].unique().tolist())
    for axes, model in zip(panels, models, strict=True):
        for index, (method, colour) in enumerate(palette.items()):
            own = rows[(rows["model"] == model) & (rows["method"] == method)]
            best = own.groupby("trial")["best"].agg(["mean", "min", "max"])
            band: dict[str, Any] = {"step": "post", "color": colour, "alpha": 0.13, "linewidth": 0}
            axes.fill_between(best.index, best["min"], best["max"], **band)
            style = ("o-", "s--", "^-.")[index % 3]
            axes.step(best.index, best["mean"], style, where="post", color=colour, markersize=3, label=method)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    side_legend(figure)
    return figure


def search_scatter(trials: pd.DataFrame, caption: str, title: str | None = None) -> Figure:
    """One search's validation accuracy against each setting."""
    rows = _points(trials)
    caption = _caption(rows, caption, "The star marks the best trial.")
    title = title or "Validation accuracy against each setting"
    figure, grid = canvas(title, caption, 1, 3, size=(9.5, 3.6), sharey=True)
    best = rows.loc[rows[FITNESS].idxmax()]
    for axes, (setting, label) in zip(grid[0], SETTINGS.items(), strict=True):
        dots = axes.scatter(rows[setting], rows[FITNESS], c=rows["trial"], cmap="viridis", s=28)
        axes.scatter(best[setting], best[FITNESS], **BEST)
        axes.set_xlabel(label)
        axes.margins(0.08)
    grid[0, 0].set_ylabel(FITNESS_TITLE)
    figure.colorbar(dots, ax=grid[0], label="Trial", ticks=MaxNLocator(5, integer=True), pad=0.02)
    return figure


def search_parallel(trials: pd.DataFrame, caption: str, title: str | None = None) -> Figure:
    """One search in parallel coordinates: a line for each trial, through its settings to its accuracy."""
    rows, labels = _points(trials), SETTINGS | {FITNESS: FITNESS_TITLE}
    rows = rows.sort_values([FITNESS, "trial"], ascending=[True, False])
    caption = _caption(rows, caption, "The thick line is the best trial.")
    figure, grid = canvas(title or "Each trial's settings and result", caption, size=(8, 4.4))
    axes, scales = grid[0, 0], {column: _range(rows[column]) for column in labels}
    heights = np.column_stack([scale(rows[column].to_numpy(float)) for column, scale in scales.items()])
    lines = LineCollection(
        [np.column_stack([range(len(labels)), line]) for line in heights],
        array=rows[FITNESS].to_numpy(float),
        norm=scales[FITNESS],
        cmap="viridis_r",
        linewidths=[1.0] * (len(rows) - 1) + [3.0],
    )
    axes.add_collection(lines)
    backing = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1}
    for x, scale in enumerate(scales.values()):
        axes.plot([x, x], [0, 1], color="black", linewidth=0.8)
        for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(scale.inverse(0), scale.inverse(1)):
            if -1e-9 <= (y := float(scale(tick))) <= 1 + 1e-9:
                axes.plot([x - 0.02, x], [y, y], color="black", linewidth=0.8)
                axes.text(x - 0.04, y, f"{tick:.4g}", ha="right", va="center", fontsize=8, bbox=backing)
    axes.set(xlim=(-0.3, len(labels) - 0.8), ylim=(-0.04, 1.04), yticks=[])
    axes.set_xticks(range(len(labels)), labels.values())
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(lines, ax=axes, label=FITNESS_TITLE)
    return figure


def search_trajectory(trials: pd.DataFrame, caption: str, title: str | None = None) -> Figure:
    """One swarm in the space of settings, with each particle's path."""
    rows = _points(trials)
    figure, grid = canvas(
        title or "The path of each particle through the settings",
        _caption(rows, caption, "Squares mark where particles start, and the star the best trial."),
        size=(8, 6),
        subplot_kw={"projection": "3d", "computed_zorder": False},
    )
    axes, settings = grid[0, 0], list(SETTINGS)
    shades: dict[str, Any] = {"cmap": "Greys", "norm": _range(rows[FITNESS])}
    particles = [path for _, path in rows.groupby("particle")]
    palette = colours([f"Particle {number + 1}" for number in range(len(particles))])
    for path, (name, colour) in zip(particles, palette.items(), strict=True):
        places = path[settings].to_numpy(float)
        axes.plot(*places.T, color=colour, linewidth=1.4, marker="s", markersize=9, markevery=[0], label=name)
    dots = {"s": 30, "edgecolors": "black", "linewidths": 0.5, "depthshade": False, "zorder": 4}
    axes.scatter(*rows[settings].to_numpy(float).T, c=rows[FITNESS], **shades, **dots)
    axes.scatter(*rows.loc[[rows[FITNESS].idxmax()], settings].to_numpy(float).T, depthshade=False, **BEST)
    axes.set(**dict(zip(("xlabel", "ylabel", "zlabel"), SETTINGS.values(), strict=True)))
    axes.locator_params(nbins=5)
    axes.set_box_aspect(None, zoom=0.88)
    figure.colorbar(
        ScalarMappable(**shades), ax=axes, label=FITNESS_TITLE, shrink=0.6, location="left", pad=0
    )
    if particles:
        side_legend(figure)
    return figure


def search_shap(values: pd.DataFrame, caption: str, title: str | None = None) -> Figure:
    """Each trial's SHAP value for each hyperparameter, with the most influential at the top."""
    weight = values["shap"].abs().groupby(values["parameter"]).mean().sort_values(ascending=False)
    figure, grid = canvas(
        title or "What each hyperparameter adds to validation accuracy",
        f"{caption.rstrip('.')}. A dot for each of {values['trial'].nunique()} trials. The values explain a "
        "surrogate fitted to the trials, not the network.",
        size=(7.5, 1.8 + 0.65 * len(weight)),
    )
    axes, random = grid[0, 0], np.random.default_rng(0)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    for row, parameter in enumerate(weight.index):
        own = values[values["parameter"] == parameter]
        rank = (own["setting"].rank() - 1) / max(len(own) - 1, 1)
        y = row + random.uniform(-0.22, 0.22, len(own))
        dots = axes.scatter(own["shap"], y, c=rank, cmap="viridis", vmin=0, vmax=1, s=24)
    names = [f"{metric_title(name)}\nmean |SHAP| {mean:.4f}" for name, mean in weight.items()]
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel="SHAP value (change in validation accuracy)")
    axes.locator_params(axis="x", nbins=6)
    figure.colorbar(dots, ax=axes, label="Setting, by rank").set_ticks([0, 1], labels=["Lowest", "Highest"])
    return figure
