"""The ways to run a network on a CPU: three in Keras, and three from an exported file."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from retinabook.errors import RetinabookError, suggest
from retinabook.export.litert import convert_to_litert, load_litert
from retinabook.files import kept

if TYPE_CHECKING:
    from retinabook.models.backend import keras

Runner = Callable[[np.ndarray], np.ndarray]
INT8 = "openvino-int8"
RUNTIMES = {
    "eager": "Eager Keras call",
    "predict": "Keras predict",
    "tf-function": "tf.function",
    "litert": "LiteRT",
    "openvino": "OpenVINO",
    INT8: "OpenVINO, int8",
}
FILES = {"litert": "float32.tflite", "openvino": "float32.xml", INT8: "int8.xml"}


def check_runtimes(names: Sequence[str]) -> None:
    for name in names:
        if name not in RUNTIMES:
            raise RetinabookError(f"There is no runtime named '{name}'. {suggest(name, RUNTIMES)}")


def keras_runner(model: "keras.Model", runtime: str) -> Runner:
    import tensorflow as tf

    if runtime == "predict":
        return lambda image: model.predict(image, verbose=0)

    def eager(image: np.ndarray) -> Any:
        return model(image, training=False)

    call = eager if runtime == "eager" else tf.function(eager, autograph=False)
    return lambda image: call(image).numpy()


def export(model: "keras.Model", runtime: str, folder: Path, calibration: np.ndarray | None = None) -> Path:
    """The runtime's file in `folder`, written unless it is there. int8 needs `calibration` images."""
    path = folder / FILES[runtime]
    weights = [path.with_suffix(".bin")] * (path.suffix == ".xml")
    return kept(path, lambda: _export(model, runtime, path, calibration), *weights)


def _export(model: "keras.Model", runtime: str, path: Path, calibration: np.ndarray | None) -> None:
    from retinabook.export.conversion import convert

    if runtime == "litert":
        convert_to_litert(model, path)
    elif runtime == "openvino":
        convert(model, path)
    else:
        from retinabook.export.quantisation import quantise

        assert calibration is not None
        quantise(export(model, "openvino", path.parent), path, calibration)


def exported_runner(path: Path) -> Runner:
    if path.suffix == ".tflite":
        return load_litert(path)
    from retinabook.inference.runtime import Compiled

    return Compiled(path, latency=True)


def exported_bytes(path: Path) -> int:
    return path.stat().st_size + (path.with_suffix(".bin").stat().st_size if path.suffix == ".xml" else 0)
