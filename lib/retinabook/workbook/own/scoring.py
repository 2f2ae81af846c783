"""A saved model's answers on labelled images, by the path that `predict` takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from retinabook.data.dataset import Dataset
from retinabook.data.store import each_image
from retinabook.evaluation.predictions import Predictions
from retinabook.inference.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Scored:
    """`rows` are manifest rows with each one's `answer` and `reason`; `logits` and `sketches` follow them."""

    rows: pd.DataFrame
    logits: np.ndarray
    sketches: np.ndarray

    @classmethod
    def by(cls, predictor: Predictor, rows: pd.DataFrame) -> Self:
        images = each_image(rows, predictor.prepare)
        sketch = predictor.model.familiarity.sketch
        found = [
            (a.label, "; ".join(a.reasons), a.logits.copy(), sketch(a.embedding[None])[0])
            for a in predictor.answers(images)
        ]
        answers, reasons, logits, sketches = zip(*found, strict=True)
        return cls(
            rows.assign(answer=answers, reason=reasons).reset_index(drop=True),
            np.stack(logits),
            np.stack(sketches),
        )

    def where(self, keep: pd.Series) -> Self:
        return type(self)(self.rows[keep].reset_index(drop=True), self.logits[keep], self.sketches[keep])

    def predictions(self, predictor: Predictor, dataset: Dataset, protocol: str) -> Predictions:
        model = predictor.model
        source = {
            "run": model.facts["run"],
            "model": model.facts["recipe"]["name"],
            "seed": 0,
            "fold": 0,
            "role": "test",
        }
        return Predictions.from_logits(
            self.rows,
            self.logits,
            model.classes,
            dataset=dataset.title,
            protocol=protocol,
            subgroups=dataset.subgroups,
            **source,
        )
