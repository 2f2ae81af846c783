"""Job: one recipe on one fold, as the paths and tables that a worker is sent."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.data.cache import ArrayCache
from retinabook.files import checksum, fingerprint
from retinabook.models.weights import Weights
from retinabook.recipe import Recipe
from retinabook.training.device import Precision
from retinabook.training.mirror import Mirror
from retinabook.training.run import Run
from retinabook.training.trunk import REVISION

UNLABELLED = ["hash", "path", "frame"]


def by_content(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows in an order that no file name or listing order can change."""
    return rows[[*UNLABELLED, "label"]].sort_values(["hash", "label"], ignore_index=True)


@dataclass(frozen=True, eq=False)
class Job:
    """It holds no test row, so none can shape a model."""

    recipe: Recipe
    weights: Weights
    classes: tuple[str, ...]
    train: pd.DataFrame
    validation: pd.DataFrame
    precision: Precision
    runs: Path
    cache: Path
    mirrored_in: Path | None = None

    @cached_property
    def run(self) -> Run:
        # Defaults are left out, so that a field added to Recipe later renames no stored run.
        recipe = self.recipe.model_dump(
            mode="json", exclude={"name", "assumed", "weights"}, exclude_defaults=True
        )
        rows = [part[["hash", "label"]].to_numpy().tolist() for part in (self.train, self.validation)]
        name = fingerprint(REVISION, recipe, self.weights.checksum, self.classes, self.precision, rows)
        return Run(self.runs / name)

    @cached_property
    def mirror(self) -> Mirror | None:
        return Mirror(self.run, self.mirrored_in) if self.mirrored_in else None

    @property
    def outputs(self) -> ArrayCache:
        """Each scored image's logits, followed by its embedding. Named by the finished run's files, since a
        deleted run that is trained again on a GPU can come out slightly different."""
        return ArrayCache(self.cache / "predictions" / checksum(self.run.seal)[:20])

    def labels(self, rows: pd.DataFrame) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(rows["label"])

    def done(self, rows: pd.DataFrame) -> bool:
        return self.run.finished and not self.outputs.missing(rows["hash"].tolist())
