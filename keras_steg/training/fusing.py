"""Rewrites a model's Dense and Embedding layers for inference, in forms that LiteRT runs in one pass over the data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_steg.layers import Neighbours


def _product(dense: keras.layers.Dense, x: tf.Tensor) -> tf.Tensor:
    """Keras's own reshapes a sequence before and after, which parts the product from its bias and activation."""
    return dense.activation(tf.nn.bias_add(tf.matmul(x, dense.kernel), dense.bias))


def _convolution(dense: keras.layers.Dense, offsets: tuple[int, ...], x: tf.Tensor) -> tf.Tensor:
    kernel, centred = tf.reshape(dense.kernel, [1, len(offsets), -1, dense.units]), offsets[0] == -offsets[-1]
    image = tf.expand_dims(x if centred else tf.pad(x, [[0, 0], [-offsets[0], offsets[-1]], [0, 0]]), 1)
    y = tf.nn.conv2d(image, kernel, 1, "SAME" if centred else "VALID", dilations=[1, offsets[1] - offsets[0]])
    return tf.squeeze(dense.activation(tf.nn.bias_add(y, dense.bias)), 1)


def _look_up(table: keras.layers.Embedding, rows: tf.Tensor) -> tf.Tensor:
    """Keras's own allows for negative rows, with integer ops that cost more than the look-up."""
    return tf.gather(table.embeddings, tf.cast(rows, "int32"))


def _is_kernel(offsets: tuple[int, ...]) -> bool:
    return offsets[0] <= 0 < offsets[-1] and len(set(np.diff(offsets))) == 1


def fused(model: keras.Model) -> keras.Model:
    """Shares the model's weights. A model without `Neighbours` is returned as it is."""
    if not any(isinstance(layer, Neighbours) for layer in model.layers):
        return model
    contexts: dict[keras.KerasTensor, tuple[keras.KerasTensor, tuple[int, ...]]] = {}

    def in_place_of(dense: keras.layers.Dense, work: Callable) -> keras.Layer:
        return keras.layers.Lambda(work, lambda shape: (*shape[:-1], dense.units), mask=lambda _, mask: mask)

    def call(layer: keras.Layer, *inputs: Any, **named: Any) -> Any:
        if type(layer) is keras.layers.Dense and layer.use_bias and inputs:
            source, offsets = contexts.get(inputs[0], (inputs[0], ()))
            work = partial(_convolution, layer, offsets) if offsets else partial(_product, layer)
            return in_place_of(layer, work)(source)
        if type(layer) is keras.layers.Embedding and not layer.mask_zero and inputs:
            return keras.layers.Lambda(partial(_look_up, layer), layer.compute_output_shape)(inputs[0])
        output = layer(*inputs, **named)
        if isinstance(layer, Neighbours) and _is_kernel(layer.offsets) and inputs:
            contexts[output] = inputs[0], layer.offsets
        return output

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)
