"""Figures of what models answered: confusions, curves, probabilities and embeddings."""

import textwrap
from collections.abc import Callable
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from retinabook.errors import RetinabookError
from retinabook.evaluation.cases import Cases, cases_by_seed, count_cases, models_of
from retinabook.evaluation.predictions import Predictions
from retinabook.plots.panel_grid import panel_grid, side_legend
from retinabook.plots.theme import CHART, GREY, canvas, colours

__all__ = [
    "confusion",
    "embedding_map",
    "precision_recall_curves",
    "probability_distributions",
    "roc_curves",
    "roc_overlay",
]

Curve = tuple[np.ndarray, np.ndarray, float]
UNIT = (-0.02, 1.02)
ROC_AXES = ("False positive rate", "True positive rate")
LINE_STYLES = ("-", "--", "-.")


def _first_seeds(predictions: Predictions) -> tuple[dict[str, Cases], str]:
    """Each model's cases under its first seed, and a caption that says what they are."""
    seeds = {model: cases_by_seed(predictions, model) for model in models_of(predictions)}
    first = {model: cases[0] for model, cases in seeds.items()}
    caption, count = f"{predictions.caption}.", count_cases(list(first.values()))
    if "volume" in predictions.table and count != predictions.table["image"].nunique():
        caption += f" Each volume counts once, which gives {count:,} cases."
    if any(len(cases) > 1 for cases in seeds.values()):
        caption += " First seed."
    seen = np.concatenate([cases.truth for cases in first.values()])
    if missing := [name for k, name in enumerate(predictions.classes) if k not in seen]:
        caption += f" Missing from this split: {', '.join(missing)}."
    return first, caption


def confusion(predictions: Predictions, title: str | None = None) -> Figure:
    """A confusion matrix for each model, with counts and each true class's shares."""
    models, caption = _first_seeds(predictions)
    classes = predictions.classes
    side = 1.0 + 0.45 * max(len(classes), 3.5)
    figure, panels = panel_grid(
        title or "What each true class was called",
        f"{caption} Cells give the count and the share of its row, which sets the shade.",
        list(models),
        ("Predicted class", "True class"),
        panel=(side + 0.2, side),
    )
    for axes, cases in zip(panels, models.values(), strict=True):
        _draw_confusion(axes, cases, classes)
    return figure


def _draw_confusion(axes: Axes, cases: Cases, classes: tuple[str, ...]) -> None:
    counts = cases.confusion
    support = counts.sum(axis=1)
    shares = counts / np.maximum(support, 1)[:, None]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none", gid=CHART)
    centred = {"ha": "center", "va": "center", "fontsize": 8, "in_layout": False}
    for (row, column), count in np.ndenumerate(counts):
        share = shares[row, column]
        if count:
            words = f"{count:,}\n{share:.1%}"
            axes.text(column, row, words, centred, color="white" if share > 0.6 else "black")
        elif support[row]:
            axes.text(column, row, "0", centred, color="#999999")
    for row in np.flatnonzero(support == 0).tolist():
        axes.text((len(classes) - 1) / 2, row, "missing from this split", centred, color=GREY)
    names = [textwrap.fill(name, 14) for name in classes]
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor", fontsize=8)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _roc(actual: np.ndarray, scores: np.ndarray) -> Curve:
    from sklearn.metrics import auc, roc_curve

    false, true, _ = roc_curve(actual, scores)
    return false, true, auc(false, true)


def _precision_recall(actual: np.ndarray, scores: np.ndarray) -> Curve:
    from sklearn.metrics import average_precision_score, precision_recall_curve

    precision, recall, _ = precision_recall_curve(actual, scores, drop_intermediate=True)
    return recall, precision, average_precision_score(actual, scores)


def _class_curves(cases: Cases, curve: Callable[[np.ndarray, np.ndarray], Curve]) -> dict[int, Curve]:
    """Each class that is present against the rest. One class alone has no curve."""
    present = np.unique(cases.truth)
    return {k: curve(cases.truth == k, cases.probabilities[:, k]) for k in present if len(present) > 1}


def _curve_legend(
    axes: Axes, title: str, place: Literal["lower left", "lower right"], size: float = 7.5
) -> None:
    if not axes.get_legend_handles_labels()[0]:
        axes.text(0.5, 0.6, "Only one class is present", ha="center", color=GREY)
        return
    axes.legend(
        title=title,
        loc=place,
        fontsize=size,
        title_fontsize=size,
        labelspacing=0.25,
        alignment="left",
        frameon=True,
        edgecolor="none",
    )


def _chance(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    axes.set(xlim=UNIT, ylim=UNIT)


def roc_curves(predictions: Predictions, title: str | None = None) -> Figure:
    """A panel for each model, with each class's ROC curve against the rest."""
    models, caption = _first_seeds(predictions)
    title = title or "ROC curves, each class against the rest"
    figure, panels = panel_grid(title, f"{caption} The dotted line is chance.", list(models), ROC_AXES)
    palette = list(colours(predictions.classes).items())
    for axes, cases in zip(panels, models.values(), strict=True):
        for k, (x, y, area) in _class_curves(cases, _roc).items():
            axes.plot(x, y, color=palette[k][1], label=f"{area:.3f}  {palette[k][0]}")
        _chance(axes)
        _curve_legend(axes, "AUC", "lower right")
    return figure


def precision_recall_curves(predictions: Predictions, title: str | None = None) -> Figure:
    """A panel for each model, with each class's precision against its recall."""
    models, caption = _first_seeds(predictions)
    title = title or "Precision against recall, each class against the rest"
    figure, panels = panel_grid(title, caption, list(models), ("Recall", "Precision"))
    palette = list(colours(predictions.classes).items())
    for axes, cases in zip(panels, models.values(), strict=True):
        for k, (x, y, area) in _class_curves(cases, _precision_recall).items():
            axes.step(x, y, where="post", color=palette[k][1], label=f"{area:.3f}  {palette[k][0]}")
        axes.set(xlim=UNIT, ylim=UNIT)
        _curve_legend(axes, "Average precision", "lower left")
    return figure


def roc_overlay(predictions: Predictions, title: str | None = None) -> Figure:
    """One ROC curve for each model: the mean of its classes' curves, or the ordinary one for two classes."""
    models, caption = _first_seeds(predictions)
    binary = len(predictions.classes) == 2
    rule = f"Positive class: {predictions.classes[1]}." if binary else "Each curve is the mean over classes."
    caption = f"{caption} {rule} The dotted line is chance."
    figure, grid = canvas(title or "ROC curves of the models", caption, size=(6, 5.6))
    axes, palette = grid[0, 0], colours(list(models))
    for index, (model, cases) in enumerate(models.items()):
        if curves := list(_class_curves(cases, _roc).values())[int(binary) :]:
            x = np.unique(np.concatenate([[0, 1], *(np.r_[x, (x - 1e-9).clip(0)] for x, _, _ in curves)]))
            y = np.mean([np.interp(x, false, true) for false, true, _ in curves], axis=0)
            label = f"{np.mean([area for _, _, area in curves]):.3f}  {model}"
            axes.plot(np.r_[0, x], np.r_[0, y], LINE_STYLES[index % 3], color=palette[model], label=label)
    _chance(axes)
    axes.set(xlabel=ROC_AXES[0], ylabel=ROC_AXES[1])
    _curve_legend(axes, "AUC", "lower right", 8.5)
    return figure


def probability_distributions(predictions: Predictions, title: str | None = None) -> Figure:
    """For each model and true class, a histogram of the probability that the model gave to that class."""
    models, caption = _first_seeds(predictions)
    figure, panels = panel_grid(
        title or "Probability given to the true class",
        f"{caption} Bins are 0.1 wide. A sure and correct model has every case at the right.",
        list(models),
        ("Probability of the true class", "Share of the class's cases"),
        panel=(3.0, 2.3),
        margin=1.2,
    )
    palette, edges = list(colours(predictions.classes).items()), np.linspace(0, 1, 11)
    for axes, cases in zip(panels, models.values(), strict=True):
        present = np.unique(cases.truth)
        width = 0.085 / len(present)
        for slot, k in enumerate(present):
            counts = np.histogram(cases.probabilities[cases.truth == k, k].clip(0, 1), edges)[0]
            left = edges[:-1] + 0.0075 + slot * width
            # One stepped outline for a class's ten bars draws far faster than ten rectangles.
            heights = np.column_stack([counts / counts.sum(), np.zeros(len(counts))]).ravel()[:-1]
            steps = np.column_stack([left, left + width]).ravel()
            axes.stairs(heights, steps, fill=True, linewidth=0, color=palette[k][1], label=palette[k][0])
        axes.set(xlim=(0, 1), ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    side_legend(figure, "True class")
    return figure


def embedding_map(predictions: Predictions, title: str | None = None, most: int = 600) -> Figure:
    """t-SNE of at most `most` of the first run's embeddings. Different runs share no embedding space."""
    from sklearn.manifold import TSNE

    model, table = models_of(predictions)[0], predictions.table
    source = table[["model", "seed", "fold"]]
    run = predictions.where((source == source.iloc[0]).all(axis=1))
    if run.embeddings is None or len(run) < 4 or not np.ptp(run.embeddings, axis=0).any():
        raise RetinabookError(
            f"'{model}' has no embeddings to map, or fewer than four. Pass a trained network's predictions."
        )
    caption = f"{run.caption}."
    if len(run) < (table["model"] == model).sum():
        caption += " First seed and fold."
    if len(run) > most:
        caption += f" A random {most:,} are shown."
    keep = np.random.default_rng(0).permutation(len(run)) < most
    shown, perplexity = run.where(keep), min(30, (int(keep.sum()) - 1) / 3)
    places = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(
        run.embeddings[keep].astype(np.float32)
    )
    caption += " Neighbours are alike to the model; distances between clusters mean nothing."
    figure, grid = canvas(title or f"t-SNE of the embeddings of {model}", caption, size=(7, 5))
    axes, wrong = grid[0, 0], shown.truth != shown.predicted
    for k, (name, colour) in enumerate(colours(run.classes).items()):
        if (own := shown.truth == k).any():
            axes.scatter(*places[own].T, s=18, color=colour, linewidths=0, alpha=0.85, label=name)
    label = f"Misclassified ({wrong.sum()})"
    axes.scatter(*places[wrong].T, s=48, facecolors="none", edgecolors="black", linewidths=0.7, label=label)
    axes.set(xlabel="t-SNE 1 (no unit)", ylabel="t-SNE 2 (no unit)", xticks=[], yticks=[])
    side_legend(figure, "True class")
    return figure
