"""The frozen part of a network, run outside the training step: through OpenVINO on a CPU."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from retinabook.data.cache import ArrayCache
from retinabook.data.dataset import Dataset
from retinabook.data.preprocessing import as_rgb
from retinabook.data.store import REVISION as STORE_REVISION
from retinabook.files import fingerprint, kept
from retinabook.models.weights import Weights, resolve
from retinabook.recipe import Preprocessing
from retinabook.training.device import Precision, gpu_present

if TYPE_CHECKING:
    from retinabook.models.backend import keras

# Raise this when a change to the backbones, the views or the trainer changes what a recipe gives.
REVISION = (1, STORE_REVISION)
AVERAGED, LAST_MAP = "<averaged>", "<last map>"
BATCH = 64


@dataclass(frozen=True)
class Trunk:
    """A pretrained backbone up to `cut`: a layer's name, its last map, or its pooled features."""

    backbone: str
    weights: Weights
    size: int
    cut: str
    cache: Path
    input_scale: float = 1
    precision: Precision = "float32"
    pooled: tuple[str, ...] = ()
    pooling: str = "average"

    @property
    def key(self) -> str:
        decisive = (self.weights.checksum, self.size, self.cut, float(self.input_scale), self.precision)
        return f"{self.backbone}-{fingerprint(REVISION, decisive, self.pooled, self.pooling)}"

    def store(self, preprocessing: Preprocessing = "resize") -> ArrayCache:
        return _store(self.cache / "features" / f"{self.key}-{preprocessing}")

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Averaged features in float32; maps in float16, which halves their cache."""
        return _runner(self)(images).astype(np.float32 if self.cut == AVERAGED else np.float16)

    def stream(self, image: Callable[[int], np.ndarray], positions: Sequence[int]) -> Iterator[np.ndarray]:
        for start in range(0, len(positions), BATCH):
            yield from self(np.stack([image(position) for position in positions[start : start + BATCH]]))

    def build(self) -> "keras.Model":
        from retinabook.models.backbones import build_backbone
        from retinabook.models.backend import keras
        from retinabook.models.heads import pool

        whole = build_backbone(self.backbone, self.size, self.weights, self.input_scale)
        if self.cut == AVERAGED:
            return keras.Model(whole.input, pool(whole, self.pooled, self.pooling))
        return whole if self.cut == LAST_MAP else keras.Model(whole.input, whole.get_layer(self.cut).output)


_store = lru_cache(maxsize=8)(ArrayCache)


@lru_cache(maxsize=2)
def _runner(trunk: Trunk) -> Callable[[np.ndarray], np.ndarray]:
    if trunk.precision != "float32" or gpu_present():
        model = trunk.build()
        return lambda images: predict_filled(model, images)
    from retinabook.inference.runtime import Compiled

    path = trunk.cache / "trunks" / f"{trunk.key}.xml"

    def make() -> None:
        from retinabook.export.conversion import convert

        convert(trunk.build(), path)

    return Compiled(kept(path, make, path.with_suffix(".bin")))


def predict_filled(model: "keras.Model", batch: np.ndarray, multiple: int = 16) -> np.ndarray:
    """Predict on a batch filled up to a round size. Each new size would be traced again, and oneDNN has
    no fast kernel for a batch of one."""
    filled = np.resize(np.arange(len(batch)), -(-len(batch) // multiple) * multiple)
    return np.asarray(model.predict_on_batch(batch[filled].astype(np.float32)))[: len(batch)]


def pooled_features(dataset: Dataset, size: int = 128, backbone: str = "efficientnet-b0") -> np.ndarray:
    """One row of frozen ImageNet features per image."""
    trunk = Trunk(backbone, resolve(backbone, "hub"), size, AVERAGED, dataset.cache)
    images = dataset.images(size)
    features = trunk.store().get(
        dataset.manifest["hash"].tolist(),
        lambda absent: trunk.stream(lambda row: as_rgb(images[row]), absent),
    )
    return features.take(range(len(features)))
