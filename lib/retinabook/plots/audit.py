"""Figures of a data set's make-up and faults. Each takes a table with a `dataset` column."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from retinabook.plots.panel_grid import panel_grid
from retinabook.plots.theme import GREY, PALETTE, canvas, colours

__all__ = ["class_balance", "exclusion_chart", "images_per_patient", "shortcut_scores", "split_leaks"]

MOST_CLASSES = 30


def _panels(
    table: pd.DataFrame, title: str, caption: str, labels: tuple[str, str], height: float
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    parts = dict(list(table.groupby("dataset", sort=False)))
    width = 6.5 if len(parts) == 1 else 3.4
    figure, panels = panel_grid(title, caption, list(parts), labels, panel=(width, height))
    return figure, list(zip(panels, parts.values(), strict=True))


def _sizes(counts: pd.Series, unit: str) -> str:
    return "; ".join(f"{name}, n = {count:,}" for name, count in counts.items()) + f" {unit}."


def class_balance(table: pd.DataFrame) -> Figure:
    """Images in each class, from `census.class_counts`."""
    by_set = table.groupby("dataset", sort=False)
    caption = _sizes(by_set["images"].sum(), "images")
    if by_set.size().max() > MOST_CLASSES:
        caption += f" The {MOST_CLASSES} largest classes are shown."
    height = 0.5 + 0.3 * min(by_set.size().max(), MOST_CLASSES)
    figure, panels = _panels(table, "Images in each class", caption, ("Images", ""), height)
    for axes, rows in panels:
        rows = rows.loc[rows["images"].nlargest(MOST_CLASSES).index.sort_values()]
        names = rows["class"].tolist()
        bars = axes.barh(range(len(rows)), rows["images"], color=list(colours(names).values()))
        axes.bar_label(bars, fmt="{:,.0f}", padding=3, fontsize=8.5)
        axes.set_yticks(range(len(rows)), [name if len(name) < 25 else name[:23] + "…" for name in names])
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.margins(x=0.22)
        axes.invert_yaxis()
    return figure


def images_per_patient(table: pd.DataFrame) -> Figure:
    """Patients by their number of images, in doubling bands, from `census.patient_counts`."""
    caption = _sizes(table.groupby("dataset", sort=False)["patients"].sum(), "patients")
    caption += " Images without an id are not counted."
    figure, panels = _panels(table, "Images per patient", caption, ("Images of one patient", "Patients"), 2.1)
    for axes, rows in panels:
        patients = np.bincount(np.ceil(np.log2(rows["images"])).astype(int), rows["patients"], minlength=3)
        names = ["1", "2", *(f"{2 ** (band - 1) + 1}–{2**band}" for band in range(2, len(patients)))]
        axes.bar_label(axes.bar(names, patients, color=PALETTE[0]), fmt="{:,.0f}", padding=2, fontsize=8.5)
        axes.tick_params(axis="x", labelsize=8, rotation=45 if len(names) > 6 else 0)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.margins(y=0.15)
    return figure


def shortcut_scores(table: pd.DataFrame) -> Figure:
    """Each cue's balanced accuracy beside chance, from `Audit.shortcuts`."""
    by_set = table.groupby("dataset", sort=False)
    caption = (
        f"{_sizes(by_set['n'].first(), 'images')} A small decision tree, out of fold by patient and copy. "
        "Bars are 95% bootstrap intervals over those groups, and the dashed line is chance."
    )
    title, height = "How well facts about the file predict the label", 0.6 + 0.28 * by_set.size().max()
    figure, panels = _panels(table, title, caption, ("Balanced accuracy", ""), height)
    for axes, rows in panels:
        axes.axvline(rows["chance"].iloc[0], color=GREY, linestyle="--", linewidth=1)
        axes.hlines(rows["cue"], rows["low"], rows["high"], color=PALETTE[0])
        axes.plot(rows["value"], rows["cue"], "o", color=PALETTE[0], clip_on=False)
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def split_leaks(table: pd.DataFrame) -> Figure:
    """The share of test images that training has met, by `protocol`. Needs `either` from `Split.leak`, and `n`."""
    caption = _sizes(table.groupby("dataset", sort=False)["n"].first(), "images")
    caption += " Where ids are missing, only copies can be counted, so the true share may be higher."
    title = "Test images whose patient, or a copy, is in training"
    figure, grid = canvas(title, caption, size=(8, 1.7 + 0.3 * len(table)))
    axes, place = grid[0, 0], 0.0
    for name, rows in table.groupby("dataset", sort=False):
        axes.text(0.005, place, str(name), fontweight="bold", fontsize=9, va="center")
        places = place + 1 + np.arange(len(rows))
        bars = axes.barh(places, rows["either"], color=PALETTE[1])
        axes.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=8.5)
        place = places[-1] + 1.3
    ticks = [bar.get_y() + bar.get_height() / 2 for bar in axes.patches]
    labels = [label for _, rows in table.groupby("dataset", sort=False) for label in rows["protocol"]]
    axes.set_yticks(ticks, labels, fontsize=8.5)
    axes.set(xlim=(0, 1.08), ylim=(place - 0.6, -0.8), xlabel="Share of test images")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def exclusion_chart(table: pd.DataFrame) -> Figure:
    """A flow chart from the images found to those kept, from `census.exclusion_counts`."""
    by_set = table.groupby("dataset", sort=False)
    steps = max(2, by_set.size().max())
    caption = _sizes(by_set["left"].first(), "images found")
    figure, panels = _panels(table, "From the images found to those kept", caption, ("", ""), 0.68 * steps)
    box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": GREY}
    arrow = {"arrowstyle": "->", "color": GREY, "shrinkA": 0, "shrinkB": 0}
    for axes, rows in panels:
        axes.set(xlim=(0, 1), ylim=(steps - 0.7, -0.35))
        axes.set_axis_off()
        left = [*rows["left"], *rows["left"]][: max(2, len(rows))]
        words = ["found", *["remain"] * (len(left) - 2), "kept"]
        x = 0.3 if len(panels) == 1 else 0.2
        for step, (count, word) in enumerate(zip(left, words, strict=True)):
            axes.text(x, step, f"{count:,} {word}", ha="center", va="center", bbox=box, fontsize=9)
            if step:
                axes.annotate("", (x, step - 0.2), (x, step - 0.8), arrowprops=arrow)
        for step, row in enumerate(rows.iloc[1:].itertuples()):
            text = textwrap.fill(f"{row.removed:,} left out: {row.reason}", 45 if len(panels) == 1 else 24)
            axes.annotate("", (x + 0.21, step + 0.5), (x, step + 0.5), arrowprops=arrow)
            axes.text(x + 0.23, step + 0.5, text, va="center", fontsize=8.5, color=PALETTE[1])
    return figure
