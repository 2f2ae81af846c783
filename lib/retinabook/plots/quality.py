"""NIQE and PIQE by class, against the limits of acceptable quality."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from statsmodels.stats.proportion import proportion_confint

from retinabook.plots.theme import GREY, canvas, colours

__all__ = ["quality_distributions", "quality_scatter"]

AXES = {"niqe": "NIQE (lower is better)", "piqe": "PIQE (0 to 100, lower is better)"}


def quality_distributions(scores: pd.DataFrame, caption: str, niqe_limit: float, piqe_limit: float) -> Figure:
    """Each class's histogram of both scores. `scores` has `label`, `niqe` and `piqe`."""
    figure, axes = canvas("Image quality by class", _noted(caption, scores), 1, 2, size=(9, 4.5))
    palette = _palette(scores)
    for ax, (score, name), limit in zip(axes[0], AXES.items(), (niqe_limit, piqe_limit), strict=True):
        edges = np.histogram_bin_edges(scores[score].dropna(), int(np.clip(len(scores) ** 0.5, 8, 40)))
        for label, colour in palette.items():
            values = scores.loc[scores["label"] == label, score]
            shares = 100 * np.histogram(values.dropna(), edges)[0] / len(values)
            ax.stairs(shares, edges, color=colour, fill=True, alpha=0.12)
            ax.stairs(shares, edges, color=colour, linewidth=1.5, label=f"{label} (n = {len(values):,})")
        ax.axvline(limit, color="black", linestyle="--", linewidth=1, label=f"Limit, {limit:.3g}")
        ax.set(xlabel=name, ylabel="Share of the class's images (%)")
        ax.legend(fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def quality_scatter(scores: pd.DataFrame, caption: str, niqe_limit: float, piqe_limit: float) -> Figure:
    """Every image in the plane of both scores, and the share of each class within both limits."""
    caption = f"{_noted(caption, scores)} Bars are 95% Wilson intervals that treat images as independent."
    title = "Images within the accepted region of NIQE and PIQE"
    figure, axes = canvas(title, caption, 1, 2, size=(9, 4.5), width_ratios=(3, 2))
    plane, shares = axes[0]
    palette = _palette(scores)
    region = f"Accepted: NIQE ≤ {niqe_limit:.3g} and PIQE ≤ {piqe_limit:.3g}"
    plane.add_patch(Rectangle((0, 0), niqe_limit, piqe_limit, color=GREY, alpha=0.12, linewidth=0))
    plane.plot([0, niqe_limit, niqe_limit], [piqe_limit, piqe_limit, 0], "k--", linewidth=1, label=region)
    dot = float(np.clip(600 / max(len(scores), 1) ** 0.5, 7, 24))
    for label in scores["label"].value_counts().index:  # The rarest class is drawn last, on top.
        rows = scores[scores["label"] == label]
        plane.scatter(rows["niqe"], rows["piqe"], s=dot, color=palette[label], alpha=0.6, lw=0, label=label)
    plane.set(xlabel=AXES["niqe"], ylabel=AXES["piqe"], xlim=(0, None), ylim=(0, None))
    plane.legend(fontsize=8, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))

    accepted = (scores["niqe"] <= niqe_limit) & (scores["piqe"] <= piqe_limit)
    names = []
    for place, (label, colour) in enumerate(palette.items()):
        inside = accepted[scores["label"] == label]
        low, high = proportion_confint(inside.sum(), len(inside), method="wilson")
        shares.hlines(place, 100 * low, 100 * high, color=colour, linewidth=1.5)
        shares.plot(100 * inside.mean(), place, "o", color=colour, clip_on=False)
        names.append(f"{label}\n{inside.sum():,} of {len(inside):,} ({inside.mean():.0%})")
    shares.set_yticks(range(len(names)), names)
    shares.set(xlabel="Images accepted (%)", xlim=(0, 100), ylim=(len(names) - 0.5, -0.5))
    shares.grid(axis="x", alpha=0.4)
    return figure


def _palette(scores: pd.DataFrame) -> dict[str, str]:
    """Classes from the best median NIQE to the worst."""
    return colours(scores.groupby("label")["niqe"].median().sort_values().index.tolist())


def _noted(caption: str, scores: pd.DataFrame) -> str:
    flat = scores["niqe"].isna().sum()
    note = f" Too flat to have a NIQE, and so not accepted: {flat:,} of {len(scores):,}." if flat else ""
    return f"{caption.rstrip('. ')}.{note}"
