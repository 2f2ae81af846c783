"""Which training images an epoch shows, in which order, and how much each counts."""

from dataclasses import dataclass

import numpy as np

from retinabook.recipe import Recipe
from retinabook.training.augmentation import DRAWS


@dataclass(frozen=True)
class Epoch:
    """Arrays of (steps, batch): the image, the count of its earlier showings, and its augmentation draws."""

    indices: np.ndarray
    laps: np.ndarray
    draws: np.ndarray


def repeats(labels: np.ndarray, recipe: Recipe, n_classes: int) -> np.ndarray:
    """How often an epoch shows an image of each class. `balance` 1 evens the classes out; 0.5 goes half way."""
    counts = np.bincount(labels, minlength=n_classes)
    times = (counts.max() / np.maximum(counts, 1)) ** recipe.balance
    times[-1] *= recipe.repeat_last_class
    return times


def steps_per_epoch(labels: np.ndarray, recipe: Recipe, n_classes: int) -> int:
    shown = round(repeats(labels, recipe, n_classes)[labels].sum())
    return recipe.steps_per_epoch or -(-shown // recipe.batch_size)


def plan_epoch(labels: np.ndarray, recipe: Recipe, n_classes: int, stage: int, epoch: int) -> Epoch:
    """Decided by seed, stage and epoch alone, so that a resumed run sees what an unbroken one would.

    The last batch is filled from another shuffle: every step has one shape, and none is a batch of one.
    """
    rng = np.random.default_rng([recipe.seed, stage, epoch])
    times = repeats(labels, recipe, n_classes)[labels]
    shape = (steps_per_epoch(labels, recipe, n_classes), recipe.batch_size)
    passes: list[np.ndarray] = []
    while sum(map(len, passes)) < shape[0] * shape[1]:
        whole = (times + rng.random(len(labels))).astype(int)
        passes.append(rng.permutation(np.repeat(np.arange(len(labels)), whole)))
    indices = np.concatenate(passes)[: shape[0] * shape[1]]
    order = np.argsort(indices, kind="stable")
    showings = np.empty_like(indices)
    showings[order] = np.arange(len(indices)) - np.searchsorted(indices[order], indices[order])
    return Epoch(indices.reshape(shape), epoch + showings.reshape(shape), rng.uniform(-1, 1, (*shape, DRAWS)))


def sample_weights(labels: np.ndarray, recipe: Recipe) -> np.ndarray:
    """With `class_weights`, every class carries the same share of the loss."""
    if not recipe.class_weights:
        return np.ones(len(labels), np.float32)
    counts = np.bincount(labels)
    return (len(labels) / (np.count_nonzero(counts) * counts[labels])).astype(np.float32)
