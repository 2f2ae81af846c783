"""What both sides of a training benchmark are given, and what they give back."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Files:
    """A split as plain lists: each role's paths, and their classes by number."""

    paths: dict[str, list[str]]
    labels: dict[str, np.ndarray]
    classes: int


@dataclass(frozen=True, eq=False)
class Outcome:
    """`seconds` runs from before the process starts. `right` marks the test images, in the split's order.

    `epochs` holds the time and validation accuracy at each epoch's end, and `trials` each trial's time and epochs.
    `flops` has, for each stage, one image's forward pass through the whole network and through its trained end.
    """

    seconds: float
    right: np.ndarray
    validation_accuracy: float
    parts: dict[str, float] = field(default_factory=dict)
    epochs: list[tuple[float, float]] = field(default_factory=list)
    trials: list[tuple[float, int]] = field(default_factory=list)
    flops: list[tuple[int, int]] = field(default_factory=list)

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())
