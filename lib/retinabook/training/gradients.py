"""Gradients for TensorFlow on a CPU: the same on every run, and quicker in EfficientNet."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from unittest.mock import patch

from retinabook.models.backend import keras

# isort: split
import tensorflow as tf
from tensorflow.python.ops import gen_math_ops


@contextmanager
def summed_in_order() -> Iterator[None]:
    """TensorFlow adds up a tensor's gradients in whichever order its threads finish them, and training magnifies
    the rounding. Steps traced here add them two at a time, which the graph optimiser is told not to undo."""
    if tf.config.optimizer.get_experimental_options().get("arithmetic_optimization", True):
        tf.config.optimizer.set_experimental_options({"arithmetic_optimization": False})
    with patch.object(gen_math_ops, "add_n", lambda inputs, name=None: reduce(tf.add, inputs)):
        yield


def quicken(model: keras.Model) -> None:
    """Give 5×5 depthwise layers a gradient in two halves, as oneDNN's fast kernel takes only three columns.

    Their outputs, weights and saved form stay as they are.
    """
    for layer in model.layers:
        if (
            isinstance(layer, keras.layers.DepthwiseConv2D)
            and (layer.kernel_size, layer.dilation_rate, layer.depth_multiplier) == ((5, 5), (1, 1), 1)
            and (layer.padding, layer.strides) in [("same", (1, 1)), ("valid", (2, 2))]
            and (layer.compute_dtype, layer.use_bias) == ("float32", False)
        ):
            layer.call = partial(_call, layer)


def _call(layer: keras.layers.DepthwiseConv2D, inputs: tf.Tensor) -> tf.Tensor:
    stride, padding = layer.strides[0], layer.padding.upper()
    strides = (1, stride, stride, 1)

    @tf.custom_gradient
    def convolve(x: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, object]:
        def gradients(above: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            whole = tf.pad(x, ((0, 0), (2, 2), (2, 2), (0, 0))) if padding == "SAME" else x
            # Zeros on the right of `above` select the kernel's first three columns, and on the left its last three.
            first, last = (
                tf.nn.depthwise_conv2d_backprop_filter(
                    whole,
                    (5, 3, *kernel.shape[2:]),
                    tf.pad(above, ((0, 0), (0, 0), zeros, (0, 0))),
                    strides,
                    "VALID",
                )
                for zeros in ((0, 2 // stride), (2 // stride, 0))
            )
            if stride == 1:
                below = tf.nn.depthwise_conv2d(above, kernel[::-1, ::-1], strides, padding)
            else:
                below = tf.nn.depthwise_conv2d_backprop_input(tf.shape(x), kernel, above, strides, padding)
            return below, tf.concat([first, last[:, 1:]], axis=1)

        return tf.nn.depthwise_conv2d(x, kernel, strides, padding), gradients

    return layer.activation(convolve(inputs, tf.convert_to_tensor(layer.kernel)))
