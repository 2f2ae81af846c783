"""SHAP on images: how much each region adds to a class's logit, against a blurred copy of the image."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np

from retinabook.errors import RetinabookError
from retinabook.explain.maps import blurred
from retinabook.explain.probing import BATCH, Probe

with warnings.catch_warnings(action="ignore"):  # It warns about notebook widgets and its own colour maps.
    import shap

# shap halves the image again and again. A few hundred evaluations reach about this grid and no finer, so it
# is handed the grid's switches instead of pixels, and is spared a tree of every pixel.
GRID = 16
FEWEST_EVALUATIONS = 10


class Switches(shap.maskers.Masker):
    """The grid, halved as shap's image masker halves it. That one takes seconds to compile on first use."""

    shape = (1, GRID * GRID)

    def __init__(self) -> None:
        merges: list[tuple[int, int, int, int]] = []
        nodes = np.arange(GRID * GRID).reshape(GRID, GRID)
        while nodes.size > 1:
            pairs, first = nodes.reshape(-1, 2), GRID * GRID + len(merges)
            merges += [(left, right, 0, GRID * GRID // len(pairs)) for left, right in pairs]
            nodes = np.arange(first, first + len(pairs)).reshape(len(nodes), -1).T
        self.clustering = np.array(merges, float)

    def __call__(self, mask: np.ndarray, switches: np.ndarray) -> np.ndarray:
        return (mask * switches)[None]


@contextmanager
def _uncompiled() -> Iterator[None]:
    """Run shap's numba helpers as the Python they are written in: compiling takes seconds, and on a grid
    this small they take milliseconds."""
    with ExitStack() as stack:
        for module in (shap.explainers._partition, shap.utils._masked_model):
            plain = {name: each.py_func for name, each in vars(module).items() if hasattr(each, "py_func")}
            stack.enter_context(patch.dict(vars(module), plain))
        yield


def shap_maps(network: Probe, images: np.ndarray, classes: np.ndarray, evaluations: int) -> np.ndarray:
    """Each map adds up to the class's logit on the image, less its logit on the blurred image."""
    if evaluations < FEWEST_EVALUATIONS:
        raise RetinabookError(f"SHAP needs at least {FEWEST_EVALUATIONS} evaluations, not {evaluations}.")
    rows, columns = (np.arange(length) * GRID // length for length in images.shape[1:3])
    cell = rows[:, None] * GRID + columns
    switches, masker = np.ones(Switches.shape), Switches()

    def explain(image: np.ndarray, target: int) -> np.ndarray:
        hidden, sharp, colours = blurred(image), image.astype(np.float32), cell[..., None].repeat(3, axis=2)

        def logit(shown: np.ndarray) -> np.ndarray:
            keep = shown.reshape(len(shown), -1).astype(bool).take(colours, axis=1)
            return network.logits(np.where(keep, sharp, hidden))[:, target]

        explainer = shap.PartitionExplainer(logit, masker, link=np.asarray, linearize_link=False)
        values = explainer(switches, max_evals=evaluations, batch_size=BATCH, silent=True).values
        return values.ravel()[cell] / np.bincount(cell.ravel())[cell]

    with _uncompiled():
        return np.stack(list(map(explain, images, classes))).astype(np.float32)
