"""Running a network for an explanation: where its feature maps are, and how to call it many times."""

import math
import tempfile
import zlib
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from retinabook.errors import RetinabookError
from retinabook.export.conversion import convert
from retinabook.inference.runtime import Compiled
from retinabook.models.backend import has_gpu, keras
from retinabook.models.heads import POOLED
from retinabook.models.network import last_cut_before

BATCH = 32
SMALLEST_MAP = 4


def feature_layer(model: keras.Model) -> keras.Layer:
    """The last feature map that the whole signal passes through, and that is at least 4×4.

    At small sizes the very last one is a single cell, which can't say where anything is.
    """
    layer = model.layers[-1]
    while name := last_cut_before(model, model.layers.index(layer)):
        layer = model.get_layer(name)
        shape = layer.output.shape
        spatial = len(shape) == 4 and min(shape[1:3]) >= SMALLEST_MAP
        if spatial and not isinstance(layer, keras.layers.ZeroPadding2D):
            return layer
    raise RetinabookError(f"{model.name} has no feature map to explain. Use the method shap.")


def depths(model: keras.Model) -> list[keras.KerasTensor]:
    """Every feature map that the head pools, where there are several. Otherwise the feature layer's."""
    pools = [layer for layer in model.layers if layer.name.removeprefix(POOLED).isdigit()]
    pooled = list({id(layer.input): layer.input for layer in pools}.values())
    return pooled if len(pooled) > 1 else [feature_layer(model).output]


def at_least_two(batch: np.ndarray) -> np.ndarray:
    """With oneDNN on, a batch of one can take a hundred times as long as a batch of two."""
    return np.asarray(batch if len(batch) > 1 else batch.repeat(2, axis=0), np.float32)


class Probe:
    """One state of a network's weights, with what has been built from it."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model

    def logits(self, batch: np.ndarray) -> np.ndarray:
        return self._fast(batch)[:, : self.model.output_shape[-1]].copy()

    def features(self, batch: np.ndarray, once: bool = False) -> list[np.ndarray]:
        """An (n, h, w, channels) array for each depth. For a batch wanted `once`, converting would not pay."""
        flat = self._eager(batch) if once else self._fast(batch)
        shapes = [depth.shape[1:] for depth in self._depths]
        ends = np.cumsum([self.model.output_shape[-1], *map(math.prod, shapes)])
        parts = np.split(flat, ends[:-1], axis=1)[1:]
        return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]

    @cached_property
    def head(self) -> keras.Model:
        """From the feature maps to the logits, which is all that a gradient has to pass through."""
        inputs = [keras.Input(depth.shape[1:]) for depth in self._depths]
        named = [keras.layers.Identity(name=f"depth{at}")(each) for at, each in enumerate(inputs)]
        return keras.Model(inputs, keras.Model(self._depths, self.model.outputs[0])(named))

    @cached_property
    def _depths(self) -> list[keras.KerasTensor]:
        return depths(self.model)

    @cached_property
    def _whole(self) -> keras.Model:
        """The logits followed by the feature maps, so that one conversion serves every method."""
        try:
            maps = [
                keras.layers.Flatten(dtype="float32", name=f"probe_map{at}")(depth)
                for at, depth in enumerate(self._depths)
            ]
        except RetinabookError:  # SHAP needs no feature map.
            return self.model
        joined = keras.layers.Concatenate(dtype="float32", name="probe")([self.model.outputs[0], *maps])
        return keras.Model(self.model.inputs[0], joined)

    def _eager(self, batch: np.ndarray) -> np.ndarray:
        return np.asarray(self._whole(at_least_two(batch), training=False))[: len(batch)]

    @cached_property
    def _fast(self) -> Callable[[np.ndarray], np.ndarray]:
        if has_gpu():
            return lambda batch: self._whole.predict_on_batch(at_least_two(batch))[: len(batch)]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            return Compiled(convert(self._whole, Path(folder, "probe.xml")))


def probe(model: keras.Model) -> Probe:
    """The model's probe, which is kept until its weights change."""
    return _probe(model, tuple(zlib.crc32(values.tobytes()) for values in model.get_weights()))


@lru_cache(maxsize=3)
def _probe(model: keras.Model, checksums: tuple[int, ...]) -> Probe:
    return Probe(model)
