"""How long one image takes, by network and runtime."""

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from retinabook.export.runtimes import RUNTIMES
from retinabook.plots.theme import GREY, canvas, colours

__all__ = ["accuracy_against_latency", "latency_against_flops", "latency_by_runtime", "latency_traces"]

COLOURS = colours(list(RUNTIMES))
MARKERS = dict(zip(RUNTIMES, "os^vDP", strict=True))


def latency_by_runtime(summary: pd.DataFrame, caption: str, published: pd.DataFrame | None = None) -> Figure:
    """Median latency with the 5th to 95th percentile. `published` has `model`, `metric` and `value`."""
    models = summary["model"].unique().tolist()
    figure, axes = canvas(
        "Time to classify one image on a CPU",
        f"{caption} Bars span the 5th to the 95th percentile of the timed runs.",
        size=(7, 2 + 0.42 * len(models)),
    )
    axis = axes[0, 0]
    runtimes = summary.groupby("runtime", sort=False)
    for index, (runtime, rows) in enumerate(runtimes):
        median = rows["latency_median_ms"]
        axis.errorbar(
            median,
            rows["model"].map(models.index) + 0.12 * (index - (len(runtimes) - 1) / 2),
            xerr=np.array([median - rows["latency_p5_ms"], rows["latency_p95_ms"] - median]),
            fmt=MARKERS[runtime],
            color=COLOURS[runtime],
            label=RUNTIMES[runtime],
        )
    if published is not None:
        paper = published[(published["metric"] == "latency_median_ms") & published["model"].isin(models)]
        if len(paper):
            axis.plot(
                paper["value"], paper["model"].map(models.index), "kx", label="Published, on another CPU"
            )
    axis.set(xscale="log", xlabel="Median latency (ms per image)", ylim=(len(models) - 0.5, -0.5))
    axis.set_yticks(range(len(models)), models)
    _plain_numbers(axis.xaxis)
    axis.grid(axis="x", color="0.9")
    axis.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def latency_against_flops(summary: pd.DataFrame, caption: str) -> Figure:
    """Whether arithmetic explains the time. A runtime that is all arithmetic rises at a slope of one."""
    figure, axes = canvas("Latency against the arithmetic in each network", caption, size=(8.5, 4.2))
    axis = axes[0, 0]
    for runtime, rows in summary.groupby("runtime", sort=False):
        rows = rows.sort_values("flops")
        axis.plot(
            rows["flops"] / 1e9,
            rows["latency_median_ms"],
            marker=MARKERS[runtime],
            color=COLOURS[runtime],
            label=RUNTIMES[runtime],
        )
    axis.set(xscale="log", yscale="log", xlabel="GFLOPs per image", ylabel="Median latency (ms per image)")
    _plain_numbers(axis.yaxis)
    networks = summary.drop_duplicates("model")
    axis.set_xticks(networks["flops"] / 1e9, [f"{flops / 1e9:.1f}" for flops in networks["flops"]])
    axis.set_xticks([], minor=True)
    axis.tick_params(axis="x", labelsize=8)
    names = axis.secondary_xaxis("top")
    names.set_xticks(networks["flops"] / 1e9, networks["model"].str.removeprefix("EfficientNet-"), color=GREY)
    names.minorticks_off()
    axis.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def latency_traces(timings: pd.DataFrame, caption: str) -> Figure:
    """One network's timed runs in order. A drift means too little warm-up; spikes mean a busy machine."""
    model = timings["model"].iloc[0]
    figure, axes = canvas(f"Every timed run of {model}", caption, size=(7, 3.4))
    axis = axes[0, 0]
    for runtime, rows in timings[timings["model"] == model].groupby("runtime", sort=False):
        runs = np.arange(1, len(rows) + 1)
        axis.plot(runs, rows["ms"], ".-", linewidth=0.8, color=COLOURS[runtime], label=RUNTIMES[runtime])
    axis.set(yscale="log", xlabel="Timed run", ylabel="Latency (ms per image)")
    axis.locator_params(axis="x", integer=True)
    _plain_numbers(axis.yaxis)
    axis.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def accuracy_against_latency(table: pd.DataFrame, published: pd.DataFrame, caption: str) -> Figure:
    """`table` is `rescoring.against_accuracy`'s. The paper's points stand apart: its CPU and scans are others."""
    caption += " Bars are 95% intervals. A hollow mark lost more than half a point in a validation class."
    figure, axes = canvas(
        "Accuracy against latency", caption, 1, 2, size=(10, 4.4), sharey=True, width_ratios=[2, 1]
    )
    ours, theirs = axes[0]
    palette = colours(table["model"].unique().tolist())
    for row in table.itertuples():
        colour = palette[row.model]
        ours.vlines(row.latency_median_ms, 100 * row.low, 100 * row.high, color=colour, alpha=0.5, lw=1)
        face = "white" if row.marked else colour
        ours.plot(row.latency_median_ms, 100 * row.value, MARKERS[row.runtime], c=colour, mfc=face, ms=7)
    paper = published.pivot(index="model", columns="metric", values="value")
    for model, (ms, accuracy) in paper[["latency_median_ms", "accuracy"]].dropna().iterrows():
        theirs.plot(ms, 100 * accuracy, "kx")
        name = model.removeprefix("EfficientNet-")
        theirs.annotate(name, (ms, 100 * accuracy), (0, -13), textcoords="offset points", ha="center")
    for axis, title in ((ours, "Measured here"), (theirs, "Published, on another CPU")):
        axis.set(title=title, xscale="log", xlabel="Median latency (ms per image)")
        axis.margins(0.15)
        axis.grid(axis="y", color="0.9")
        _plain_numbers(axis.xaxis)
    ours.set(ylabel="Test accuracy (%)", ylim=(None, min(ours.get_ylim()[1], 100.8)))
    keys = [Line2D([], [], color=colour, lw=4, label=model) for model, colour in palette.items()]
    keys += [
        Line2D([], [], color=GREY, marker=MARKERS[name], ls="", label=RUNTIMES[name])
        for name in table["runtime"].unique()
    ]
    theirs.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _plain_numbers(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
