"""A quicker gradient for EfficientNet's 5×5 depthwise layers, for TensorFlow on a CPU.

oneDNN has a fast kernel for their weights' gradient only up to three columns. Without it, that is the slowest
operation of a training step.
"""

from functools import partial

from retinabook.models.backend import keras

# isort: split
import tensorflow as tf


def quicken(model: keras.Model) -> None:
    """Change how these layers' gradients are computed. Their outputs, weights and saved form stay as they are."""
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
