"""From a Keras model to OpenVINO's files."""

import tempfile
from pathlib import Path

from retinabook.inference.runtime import openvino
from retinabook.models.backend import keras


def convert(model: keras.Model, path: Path) -> Path:
    """Write `path` (.xml) and its .bin for one image at a time. The .xml appears last, so it marks a whole pair."""
    import tensorflow as tf

    image = tf.TensorSpec((1, *model.input_shape[1:]), tf.float32)
    graph = tf.function(lambda x: model(x, training=False), autograph=False).get_concrete_function(image)
    converted = openvino.convert_model(graph)
    # Each activation with a custom gradient leaves a dead end that would count as one more output.
    wanted = [converted.output(graph.outputs[0].name).get_node()]
    pruned = openvino.Model(wanted, converted.get_parameters())
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        scratch = Path(folder, path.name)
        openvino.save_model(pruned, scratch, compress_to_fp16=False)
        for suffix in (".bin", ".xml"):
            scratch.with_suffix(suffix).replace(path.with_suffix(suffix))
    return path
