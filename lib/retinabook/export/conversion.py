"""From a Keras model to OpenVINO's files."""

import tempfile
from pathlib import Path
from typing import Any

from retinabook.files import need_room
from retinabook.inference.runtime import openvino
from retinabook.models.backend import keras

XML_BYTES = 4 * 2**20


def traced(model: keras.Model) -> Any:
    """The model as TensorFlow's graph for one float32 image."""
    import tensorflow as tf

    image = tf.TensorSpec((1, *model.input_shape[1:]), tf.float32)
    return tf.function(lambda x: model(x, training=False), autograph=False).get_concrete_function(image)


def convert(model: keras.Model, path: Path) -> Path:
    """Write `path` (.xml) and its .bin for one image at a time."""
    graph = traced(model)
    converted = openvino.convert_model(graph)
    # Each activation with a custom gradient leaves a dead end that would count as one more output.
    wanted = [converted.output(graph.outputs[0].name).get_node()]
    return save(openvino.Model(wanted, converted.get_parameters()), path)


def _weight_bytes(node: Any) -> int:
    return node.get_byte_size() if node.get_type_name() == "Constant" else 0


def save(model: openvino.Model, path: Path) -> Path:
    """The .xml appears last, so it marks a whole pair."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        scratch = Path(folder, path.name)
        # OpenVINO does not say when a write falls short.
        need_room(path.parent, XML_BYTES + sum(_weight_bytes(node) for node in model.get_ops()))
        openvino.save_model(model, scratch, compress_to_fp16=False)
        for suffix in (".bin", ".xml"):
            scratch.with_suffix(suffix).replace(path.with_suffix(suffix))
    return path
