"""Batches for the training step: images or trunk outputs, cached wherever the views repeat."""

import shutil
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.data.cache import Rows
from retinabook.data.store import stored_images
from retinabook.files import fingerprint
from retinabook.notices import notice
from retinabook.recipe import Augmentation, Recipe
from retinabook.training.augmentation import augment, fixed_draws
from retinabook.training.trunk import Trunk

DISK_SHARE = 0.5


class Feed:
    """What the trainable layers receive for some manifest rows. Caching never changes a view."""

    def __init__(
        self, rows: pd.DataFrame, recipe: Recipe, trunk: Trunk | None, cache: Path, *, training: bool = False
    ) -> None:
        self.rows, self.trunk, self.recipe, self.cache = rows, trunk, recipe, cache
        self.limits = recipe.augmentation if training else Augmentation()
        self.views = recipe.views if training and recipe.augments else 1
        self.hashes = rows["hash"].tolist()

    def __len__(self) -> int:
        return len(self.rows)

    def batch(
        self, indices: np.ndarray, laps: np.ndarray | int = 0, draws: np.ndarray | None = None
    ) -> np.ndarray:
        """Fixed views are cycled by `laps`, the times that each image was shown; fresh ones use `draws`."""
        if isinstance(self.views, str):
            assert draws is not None
            images = [augment(self._images[i], self.limits, d) for i, d in zip(indices, draws, strict=True)]
        else:
            positions = (laps + indices) % self.views * len(self) + indices
            if self._cached is not None:
                return self._cached.take(positions).astype(np.float32, copy=False)
            images = [self._fixed_view(position) for position in positions]
        return (self.trunk(np.stack(images)) if self.trunk else np.stack(images)).astype(np.float32)

    @cached_property
    def _images(self) -> Rows:
        return stored_images(self.rows, self.recipe.size, self.cache, self.recipe.preprocessing)

    def _fixed_view(self, position: int) -> np.ndarray:
        view, index = divmod(int(position), len(self))
        return augment(self._images[index], self.limits, fixed_draws(self.hashes[index], view))

    @cached_property
    def _cached(self) -> Rows | None:
        """The trunk's output for every view, or None where it has to run live for want of disk."""
        trunk = self.trunk
        if trunk is None or isinstance(self.views, str):
            return None
        limits = fingerprint(self.limits.model_dump(exclude_defaults=True))
        keys = self.hashes + [f"{h}-{limits}-{view}" for view in range(1, self.views) for h in self.hashes]
        store = trunk.store(self.recipe.preprocessing)
        if absent := store.missing(keys):
            needed = len(absent) * trunk(self._fixed_view(absent[0])[None]).nbytes
            if needed > DISK_SHARE * shutil.disk_usage(self.cache).free:
                notice(f"The disk has no room to cache {trunk.backbone}'s frozen layers, so they run live.")
                return None
        return store.get(keys, lambda absent: trunk.stream(self._fixed_view, absent))
