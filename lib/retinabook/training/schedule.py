"""Early stopping and learning-rate plateaus, as plain state that a checkpoint can hold."""

import math
from dataclasses import dataclass

import numpy as np

from retinabook.recipe import Stage

PLATEAU_GAIN = 1e-4

WARM_UP = 0.1


def cosine(share: float) -> float:
    """The share of the full learning rate, at this share of a stage's steps: a short rise, then half a wave."""
    return min(share / WARM_UP, 1) * (1 + math.cos(math.pi * share)) / 2


@dataclass
class Schedule:
    """Follows Keras's EarlyStopping and ReduceLROnPlateau at their defaults. Lower values are better."""

    learning_rate: float
    epoch: int = 0
    best: float = math.inf
    best_epoch: int = 0
    plateau_best: float = math.inf
    plateau_wait: int = 0

    def rates(self, stage: Stage, steps: int) -> np.ndarray:
        """The learning rate of each step of the coming epoch."""
        if not stage.cosine:
            return np.full(steps, self.learning_rate, np.float32)
        shares = ((self.epoch + (step + 0.5) / steps) / stage.epochs for step in range(steps))
        return np.array([stage.learning_rate * cosine(share) for share in shares], np.float32)

    def update(self, stage: Stage, value: float) -> bool:
        """Count an epoch, and say whether it is the best so far."""
        self.epoch += 1
        self.plateau_wait += 1
        if value < self.plateau_best - PLATEAU_GAIN:
            self.plateau_best, self.plateau_wait = value, 0
        elif stage.plateau_patience and self.plateau_wait >= stage.plateau_patience:
            self.learning_rate *= stage.plateau_factor
            self.plateau_wait = 0
        if value < self.best or stage.cosine:
            self.best, self.best_epoch = value, self.epoch
        return self.best_epoch == self.epoch

    def finished(self, stage: Stage) -> bool:
        return self.epoch >= stage.epochs or self.epoch - self.best_epoch >= (stage.patience or math.inf)
