"""Predictions: the table that every metric, interval, test and plot reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row per run and image, all from one data set under one protocol.

    Columns: `run`, `model`, `seed`, `fold`, `role`, `image`, `label`, `patient`, `group` (the unit that is
    resampled: a patient with all their copies), the manifest's `volume` and subgroups where it has them,
    and `logit_<CLASS>` for each class. `embeddings` has one row per table row, zero-padded to the widest.
    """

    table: pd.DataFrame
    classes: tuple[str, ...]
    dataset: str
    protocol: str
    embeddings: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.table)

    @property
    def logits(self) -> np.ndarray:
        return self.table[[f"logit_{name}" for name in self.classes]].to_numpy(np.float64)

    @property
    def probabilities(self) -> np.ndarray:
        return softmax(self.logits, axis=1)

    @property
    def truth(self) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(self.table["label"])

    @property
    def predicted(self) -> np.ndarray:
        return self.logits.argmax(axis=1)

    @property
    def models(self) -> list[str]:
        return self.table["model"].unique().tolist()

    @property
    def caption(self) -> str:
        """The data behind a figure or table."""
        return f"{self.dataset}, {self.protocol}, n = {self.table['image'].nunique():,}"

    def where(self, keep: pd.Series | np.ndarray) -> Self:
        keep = np.asarray(keep)
        embeddings = None if self.embeddings is None else self.embeddings[keep]
        return replace(self, table=self.table[keep].reset_index(drop=True), embeddings=embeddings)

    def of(self, *models: str) -> Self:
        return self.where(self.table["model"].isin(models))

    def each(self, column: str = "model") -> Iterator[tuple[str, Self]]:
        for value in self.table[column].unique():
            yield value, self.where(self.table[column] == value)
