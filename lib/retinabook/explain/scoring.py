"""Tests of the maps themselves, each beside a random map that knows nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import cv2
import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import spearmanr

from retinabook.explain.cases import Cases
from retinabook.explain.maps import METHODS, blank, blurred, heat_maps
from retinabook.explain.regions import on_original, points_at, retina_mask, share_outside

if TYPE_CHECKING:
    from retinabook.models.backend import keras

RANDOM = "random"
TITLES = {**METHODS, RANDOM: "Random map"}
# Each measure's heading, and whether more is better.
MEASURES = {
    "deletion": ("Deletion area", False),
    "insertion": ("Insertion area", True),
    "random_head": ("Likeness, head randomised", False),
    "random_all": ("Likeness, all randomised", False),
    "pointing": ("Points at a lesion", True),
    "outside": ("Share outside the retina", False),
}
COLUMNS = ["image", "method", "measure", "value"]


def with_random(cases: Cases) -> dict[str, np.ndarray]:
    """The cases' maps, and noise as smooth as a class activation map: speckle would be too easy to beat."""
    noise = np.random.default_rng(0).random((len(cases), 7, 7), np.float32)
    smooth = [cv2.resize(each, cases.images.shape[2:0:-1], interpolation=cv2.INTER_CUBIC) for each in noise]
    return {**cases.maps, RANDOM: np.array(smooth)}


def curves(model: "keras.Model", cases: Cases, steps: int = 10) -> pd.DataFrame:
    """The explained class's probability as a map's top `share` of pixels is blurred (deletion), or restored
    to a blurred copy (insertion). Ties go in one shuffled order, so a blank map favours no corner."""
    from retinabook.explain.probing import probe

    network, shares, rows = probe(model), np.linspace(0, 1, steps + 1), []
    shuffle = np.random.default_rng(0).permutation(cases.images.shape[1] * cases.images.shape[2])
    for method, maps in with_random(cases).items():
        for name, image, heat, target in zip(
            cases.table["image"], cases.images, maps, cases.targets, strict=True
        ):
            place = np.empty(heat.size)
            place[shuffle[np.argsort(-heat.ravel()[shuffle], kind="stable")]] = np.arange(heat.size)
            top = place.reshape(*heat.shape, 1) < heat.size * shares[:, None, None, None]
            hidden = blurred(image)
            for measure, shown in (("deletion", ~top), ("insertion", top)):
                p = softmax(network.logits(np.where(shown, image, hidden)), axis=1)[:, target]
                rows += [(name, method, measure, *point) for point in zip(p, shares, strict=True)]
    return pd.DataFrame(rows, columns=[*COLUMNS, "share"])


def areas(curves: pd.DataFrame) -> pd.DataFrame:
    each = curves.groupby(COLUMNS[:3], sort=False)["value"]
    return each.agg(lambda p: np.trapezoid(p, dx=1 / (len(p) - 1))).reset_index()


@contextmanager
def randomised(model: "keras.Model", head_only: bool) -> Iterator[None]:
    """Within the block, each kernel's values are shuffled: their scale stays and what was learnt goes."""
    from retinabook.models.heads import HEAD

    layers = [layer for layer in model.layers if hasattr(layer, "kernel")]
    if head_only:
        layers = [layer for layer in layers if layer.name.startswith(HEAD) or layer is layers[-1]]
    kept, rng = [np.array(layer.kernel) for layer in layers], np.random.default_rng(0)
    try:
        for layer, values in zip(layers, kept, strict=True):
            layer.kernel.assign(rng.permutation(values.ravel()).reshape(values.shape))
        yield
    finally:
        for layer, values in zip(layers, kept, strict=True):
            layer.kernel.assign(values)


def randomisation(model: "keras.Model", cases: Cases, count: int | None = None) -> pd.DataFrame:
    """The rank correlation of the first `count` maps with those of the network once it has forgotten.

    A map that stays the same shows the image and not the network. One that turns blank scores zero.
    """
    rows = []
    for measure in ("random_head", "random_all"):
        with randomised(model, head_only=measure == "random_head"):
            for method, maps in cases.maps.items():
                after = heat_maps(model, cases.images[:count], cases.targets[:count], method, **cases.options)
                rows += [
                    (name, method, measure, _likeness(old, new))
                    for name, old, new in zip(cases.table["image"], maps, after, strict=False)
                ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _likeness(before: np.ndarray, after: np.ndarray) -> float:
    was_blank, is_blank = blank(np.stack([before, after]))
    if was_blank or is_blank:
        return np.nan if was_blank else 0
    return float(spearmanr(before.ravel(), after.ravel()).statistic)


def pointing_game(cases: Cases, masks: Sequence[np.ndarray]) -> pd.DataFrame:
    """Whether each map's peak finds a lesion. Scans without one are left out."""
    return _against(cases, masks, "pointing", points_at)


def outside_retina(cases: Cases) -> pd.DataFrame:
    """How much of each map lies on vitreous, deep background, white borders or text."""
    return _against(cases, [retina_mask(original) for original in cases.originals], "outside", share_outside)


def _against(
    cases: Cases, masks: Sequence[np.ndarray], measure: str, judge: Callable[[np.ndarray, np.ndarray], float]
) -> pd.DataFrame:
    rows = [
        (name, method, measure, judge(on_original(heat, box, mask.shape), mask))
        for method, maps in with_random(cases).items()
        for name, heat, box, mask in zip(cases.table["image"], maps, cases.boxes, masks, strict=True)
    ]
    return pd.DataFrame(rows, columns=COLUMNS).dropna()


def summarise(scores: pd.DataFrame, resamples: int = 2000) -> pd.DataFrame:
    """Each method's mean on each measure, with a 95% bootstrap interval over scans, one for each patient."""
    rows = []
    for (method, measure), each in scores.dropna().groupby(["method", "measure"], sort=False)["value"]:
        means = np.random.default_rng(0).choice(each.to_numpy(), (resamples, len(each))).mean(axis=1)
        rows.append((method, measure, each.mean(), *np.quantile(means, [0.025, 0.975]), len(each)))
    return pd.DataFrame(rows, columns=["method", "measure", "value", "low", "high", "n"])


def ranked(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, best mean rank first. The random map stands last, unranked, for comparison."""
    values = summary.pivot(index="method", columns="measure", values="value")
    measures = [name for name in MEASURES if name in values]
    signs = [-1 if MEASURES[name][1] else 1 for name in measures]
    ranks = (values[measures] * signs).drop(RANDOM, errors="ignore").rank(na_option="bottom").mean(axis=1)
    text = [
        f"{row.value:.2f} ({row.low:.2f} to {row.high:.2f})".replace("-", "−") for row in summary.itertuples()
    ]
    table = summary.assign(text=text).pivot(index="method", columns="measure", values="text")[measures]
    table.columns = [f"{MEASURES[name][0]} {'↑' if MEASURES[name][1] else '↓'}" for name in measures]
    table.insert(0, "Mean rank", ranks.round(1))
    table = table.sort_values("Mean rank", kind="stable").rename(index=TITLES).rename_axis("Method")
    return table.astype(object).where(pd.notna, "")
