"""Predictions: the table that every metric, interval, test and plot reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from retinabook.errors import RetinabookError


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

    @classmethod
    def from_logits(
        cls,
        rows: pd.DataFrame,
        logits: np.ndarray,
        classes: Sequence[str],
        *,
        dataset: str,
        protocol: str,
        run: str,
        model: str,
        seed: int,
        fold: int,
        role: str,
        subgroups: Sequence[str] = (),
        embeddings: np.ndarray | None = None,
    ) -> Self:
        """One run's answers on manifest rows. Without a `group`, a row's patient or else its image is one."""
        rows = rows.reset_index(drop=True)
        if "group" not in rows:
            rows = rows.assign(group=rows["patient"].where(rows["patient"] != "", rows["image"]))
        extra = [name for name in ("volume", "site", "device", *subgroups) if name in rows]
        facts = rows[list(dict.fromkeys(["image", "label", "patient", "group", *extra]))]
        source = {"run": run, "model": model, "seed": seed, "fold": fold, "role": role}
        scores = pd.DataFrame(np.asarray(logits), rows.index, [f"logit_{name}" for name in classes])
        table = pd.concat([pd.DataFrame(source, rows.index), facts, scores], axis=1)
        return cls(table, tuple(classes), dataset, protocol, embeddings)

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


def combine(*predictions: Predictions) -> Predictions:
    """One table from several on the same data and protocol. A part without embeddings gets zeros."""
    kinds = list(dict.fromkeys((part.dataset, part.protocol, part.classes) for part in predictions))
    if len(kinds) != 1:
        found = "; ".join(f"{data}, {protocol} ({', '.join(classes)})" for data, protocol, classes in kinds)
        raise RetinabookError(
            f"Predictions can be combined only on one data set, protocol and class order, but got: "
            f"{found or 'none'}. Score each apart, then concatenate the scores."
        )
    table = pd.concat([part.table for part in predictions], ignore_index=True)
    return replace(predictions[0], table=table, embeddings=_stacked_embeddings(predictions))


def _stacked_embeddings(parts: Sequence[Predictions]) -> np.ndarray | None:
    given = [part.embeddings for part in parts if part.embeddings is not None]
    if not given:
        return None
    shape = sum(map(len, parts)), max(block.shape[1] for block in given)
    stacked, start = np.zeros(shape, np.result_type(*given)), 0
    for part in parts:
        if part.embeddings is not None:
            stacked[start : start + len(part), : part.embeddings.shape[1]] = part.embeddings
        start += len(part)
    return stacked
