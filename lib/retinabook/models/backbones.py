"""Backbones: flat graphs from pixels in 0..255 to the last feature map.

The architectures are those of `keras.applications`, copied layer by layer behind our own scaling, with the
few changes that a timm checkpoint needs.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from safetensors import SafetensorError

from retinabook.errors import RetinabookError
from retinabook.models.backend import keras
from retinabook.models.catalogue import CAFFE, UNIT, Backbone, Checkpoint, Scaling, backbone, check_size
from retinabook.models.checkpoints import Arrays, timm_arrays
from retinabook.models.plain import PLAIN, plain_features
from retinabook.models.weights import Weights

layers = keras.layers


def build_backbone(name: str, size: int, weights: Weights, input_scale: float = 1.0) -> keras.Model:
    """`input_scale` multiplies the pixels first: 1/255 is the fault of scaling an image twice."""
    entry = backbone(name)
    check_size(name, size)
    image = keras.Input((size, size, 3), name="image")
    if name in PLAIN:
        return keras.Model(image, plain_features(name, _rescaling(UNIT, input_scale)(image)), name=name)

    hub = entry.hub if weights.from_timm else None
    stock = _stock(entry, size, initialised=weights.path is not None and not hub)
    scaling = hub.scaling if hub else entry.scaling
    model = keras.Model(image, _copy(stock, _scaled(image, stock, scaling, input_scale), hub), name=name)
    if weights.path is not None:
        try:
            _load(name, stock, model, weights)
        except (SafetensorError, OSError, ValueError) as error:
            raise RetinabookError(
                f"{weights.path} does not hold {entry.title}'s weights: {str(error).splitlines()[0]}. "
                "Name this backbone's file, or delete a damaged download so that it is fetched again."
            ) from error
        weights.check_unchanged()
    return model


def _stock(entry: Backbone, size: int, initialised: bool) -> keras.Model:
    """Keras's own network. Its variables stay empty unless a Keras file is to be read through it.

    Keras keeps its layer counters and its list of empty variables per thread. In a new thread, unnamed layers
    get the same numbers every time, and the empty variables are never filled in.
    """
    application = getattr(keras.applications, str(entry.application))

    def build() -> keras.Model:
        with keras.StatelessScope(initialize_variables=initialised):
            return application(include_top=False, weights=None, input_shape=(size, size, 3))

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(build).result()


def _rescaling(scaling: Scaling, input_scale: float) -> keras.Layer:
    mean, spread = np.array(scaling.mean), np.array(scaling.spread)
    return layers.Rescaling((input_scale / spread).tolist(), (-mean / spread).tolist(), name="rescaling")


def _scaled(image: keras.KerasTensor, stock: keras.Model, scaling: Scaling, input_scale: float) -> Any:
    """One layer scales the pixels. EfficientNet's Normalization stays, as the identity, because the papers
    count its seven parameters."""
    x = _rescaling(scaling, input_scale)(image)
    if any(isinstance(layer, layers.Normalization) for layer in stock.layers):
        x = layers.Normalization(name="normalization")(x)
    return x


def _copy(stock: keras.Model, x: keras.KerasTensor, hub: Checkpoint | None) -> keras.KerasTensor:
    """Apply a copy of each of a stock network's layers to a new input."""
    made = {id(stock.input): x}
    for layer in stock.layers[1:]:
        inputs = keras.tree.map_structure(lambda tensor: made[id(tensor)], layer.input)
        made[id(layer.output)] = _apply(layer, inputs, hub)
    return made[id(stock.output)]


def _apply(layer: keras.Layer, x: Any, hub: Checkpoint | None) -> keras.KerasTensor:
    if isinstance(layer, layers.Rescaling | layers.Normalization):
        return x
    if type(layer).__name__ == "CustomScaleLayer":  # InceptionResNetV2's, which is no public layer.
        residual = layers.Rescaling(layer.scale, name=layer.name)(x[1])
        return layers.Add(name=f"{layer.name}_add")([x[0], residual])
    config = layer.get_config() | {"dtype": None}  # The caller's precision policy applies.
    if hub and isinstance(layer, layers.BatchNormalization):
        config["epsilon"] = hub.epsilon
    elif hub and hub.symmetric:
        x = _as_in_pytorch(config, x, hub)
    return type(layer).from_config(config)(x)


def _as_in_pytorch(config: dict[str, Any], x: Any, hub: Checkpoint) -> Any:
    """Change a layer's `config` to PyTorch's strides and padding, or pad its input where Keras can't."""
    name, padding = config["name"], config.get("padding")
    if hub.late_stride and re.fullmatch(r"conv[345]_block1_[12]_conv", name):
        config["strides"] = (2, 2) if name.endswith("2_conv") else (1, 1)
    if isinstance(padding, tuple):
        config["padding"] = max(padding[0])
    elif padding == "same" and ("pool_size" in config or config["strides"] != (1, 1)):
        config["padding"] = "valid"
        window = config.get("pool_size") or config["kernel_size"]
        return layers.ZeroPadding2D(window[0] // 2, name=f"{name}_pad")(x)
    return x


def _load(name: str, stock: keras.Model, model: keras.Model, weights: Weights) -> None:
    weighted = {layer.name: layer for layer in model.layers if layer.trainable_weights}
    assert weights.path is not None
    if weights.from_timm:
        arrays: Arrays = timm_arrays(name, weighted, weights.path)
    else:
        stock.load_weights(weights.path)
        arrays = {layer.name: layer.get_weights() for layer in stock.layers}
        if backbone(name).scaling is CAFFE:  # These expect blue, green, red.
            first = arrays[next(iter(weighted))]
            first[0] = first[0][:, :, ::-1]
    for layer_name, layer in weighted.items():
        layer.set_weights(arrays[layer_name])
