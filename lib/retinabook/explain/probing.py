"""Running a network for an explanation: where its feature map is, and how to call it many times."""

from collections.abc import Callable

import numpy as np

from retinabook.errors import RetinabookError
from retinabook.models.backend import keras
from retinabook.models.network import last_cut_before

BATCH = 16
SMALLEST_MAP = 3


def feature_layer(model: keras.Model) -> keras.Layer:
    """The last feature map that the whole signal passes through, and that is at least 3×3.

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


def at_least_two(batch: np.ndarray) -> np.ndarray:
    """With oneDNN on, a batch of one can take a hundred times as long as a batch of two."""
    return np.asarray(batch if len(batch) > 1 else batch.repeat(2, axis=0), np.float32)


def forward(model: keras.Model) -> Callable[[np.ndarray], np.ndarray]:
    """The model as a function of one batch. Keras traces it once and keeps the graph with the model."""

    def call(batch: np.ndarray) -> np.ndarray:
        return np.asarray(model.predict_on_batch(at_least_two(batch)), np.float32)[: len(batch)]

    return call
