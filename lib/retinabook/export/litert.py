"""From a Keras model to a LiteRT file, and running that file without TensorFlow."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import loky
import numpy as np

from retinabook.files import replacing

if TYPE_CHECKING:
    from retinabook.models.backend import keras


def convert_to_litert(model: "keras.Model", path: Path) -> None:
    """Float32, for one image at a time."""
    import tensorflow as tf

    from retinabook.export.conversion import traced

    with replacing(path) as scratch:
        scratch.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([traced(model)]).convert())


def load_litert(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    """A function of one float32 image, shaped (1, size, size, 3), that runs on every core."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=loky.cpu_count())
    interpreter.allocate_tensors()
    (source,), (answer,) = interpreter.get_input_details(), interpreter.get_output_details()

    def run(image: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(source["index"], image)
        interpreter.invoke()
        return interpreter.get_tensor(answer["index"])

    return run
