"""Reading a weights file into arrays for each Keras layer."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from retinabook.models.backend import keras
from retinabook.models.timm_names import MODULE_OF

Arrays = dict[str, list[np.ndarray]]


def timm_arrays(name: str, layers: dict[str, keras.Layer], path: Path) -> Arrays:
    """The weights of `layers`, by name, from a timm checkpoint of the backbone `name`."""
    modules = {layer: MODULE_OF[name](layer) for layer in layers}
    with safe_open(path, "numpy") as file:
        if extra := _unused(file.keys(), set(modules.values())):
            raise ValueError(f"it has a module {extra[0]}")
        return {layer: _converted(layers[layer], module, file) for layer, module in modules.items()}


def _unused(keys: list[str], modules: set[str]) -> list[str]:
    """A deeper network's file would otherwise fit: B1's holds every one of B0's shapes."""
    classifiers = ("classif", "fc.", "head.", "pre_logits.", "AuxLogits.")
    return sorted({key.rpartition(".")[0] for key in keys if not key.startswith(classifiers)} - modules)


def _converted(layer: keras.Layer, module: str, file: Any) -> list[np.ndarray]:
    def read(part: str, module: str = module) -> np.ndarray:
        return file.get_tensor(f"{module}.{part}")

    # Keras's Inception networks have no BatchNorm scale, so it multiplies the kernel and the mean instead.
    if isinstance(layer, keras.layers.BatchNormalization):
        scale, shift, mean, variance = map(read, ("weight", "bias", "running_mean", "running_var"))
        return [scale, shift, mean, variance] if layer.scale else [shift, mean * scale, variance]
    if isinstance(layer, keras.layers.DepthwiseConv2D):
        return [read("weight").transpose(2, 3, 0, 1)]
    kernel = read("weight").transpose(2, 3, 1, 0)
    if layer.name.startswith(("conv2d", "conv_7b")):
        kernel = kernel * read("weight", module.removesuffix("conv") + "bn")
    if not layer.use_bias:
        return [kernel]
    has_bias = f"{module}.bias" in file.keys()  # noqa: SIM118 (the file is not a mapping)
    return [kernel, read("bias") if has_bias else np.zeros(layer.filters, np.float32)]
