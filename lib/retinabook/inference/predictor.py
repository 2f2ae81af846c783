"""Predictor: a saved model's answers, and when it gives none."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from retinabook.data.framing import Box
from retinabook.data.preprocessing import as_rgb, prepare
from retinabook.inference.familiarity import appearance
from retinabook.inference.runtime import Compiled
from retinabook.inference.saved_model import NETWORK, SavedModel

BATCH = 64


@dataclass(frozen=True, eq=False)
class Prepared:
    """What the network sees of an image, the part of the source that it shows, and the source's looks."""

    square: np.ndarray
    box: Box
    contrast: float
    saturation: float


@dataclass(frozen=True, eq=False)
class Answer:
    """An image of the wrong kind has no `label`. `reasons` says why a person should look at it."""

    logits: np.ndarray
    embedding: np.ndarray
    probabilities: np.ndarray
    label: str
    possible: tuple[str, ...]
    reasons: tuple[str, ...]


class Predictor:
    def __init__(self, model: SavedModel | Path | str) -> None:
        self.model = model if isinstance(model, SavedModel) else SavedModel.load(model)
        self._network = Compiled(self.model.folder / NETWORK)

    def prepare(self, pixels: np.ndarray) -> Prepared:
        """Safe to call from several threads."""
        square, box = prepare(pixels, self.model.preprocessing, self.model.size)
        return Prepared(as_rgb(square), box, *appearance(pixels))

    def answers(self, images: Iterable[Prepared]) -> Iterator[Answer]:
        """One for each image, in order. None depends on the others."""
        stream, width = iter(images), len(self.model.classes)
        while batch := list(islice(stream, BATCH)):
            outputs = self._network(np.stack([image.square for image in batch]))
            for image, output in zip(batch, outputs, strict=True):
                yield self._answer(image, output[:width], output[width:])

    def _answer(self, image: Prepared, logits: np.ndarray, embedding: np.ndarray) -> Answer:
        model, guards = self.model, self.model.safeguards
        odds = np.exp((logits.astype(np.float64) - logits.max()) / guards["temperature"])
        p, distance = odds / odds.sum(), model.familiarity.distance(embedding[None])[0]
        if refusal := model.familiarity.wrong_kind(image.contrast, image.saturation, distance):
            return Answer(logits, embedding, p * np.nan, "", (), (refusal,))
        doubts = {
            "unsure": p.max() < guards["refer_below"],
            "unlike the training images": distance > model.familiarity.limits[0],
        }
        possible = tuple(
            name for name, q in zip(model.classes, p, strict=True) if q >= min(guards["conformal"], p.max())
        )
        reasons = tuple(reason for reason, applies in doubts.items() if applies)
        return Answer(logits, embedding, p, model.classes[p.argmax()], possible, reasons)
