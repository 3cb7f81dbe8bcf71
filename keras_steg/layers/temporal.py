"""Context along time."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from keras_steg.layers.tensors import serializable


@serializable
class Neighbours(keras.layers.Layer):
    """Joins each step's channels with those at the given offsets, zeros beyond the ends.

    With a Dense layer after it, this is a dilated convolution that runs as one matrix product.
    """

    def __init__(self, offsets: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.offsets = tuple(offsets)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        reach = max(map(abs, self.offsets))

        def shifted(padded: tf.Tensor, offset: int) -> tf.Tensor:
            return padded[:, reach + offset : offset - reach or None]

        def pad(tensor: tf.Tensor) -> tf.Tensor:
            return tf.pad(tensor, [[0, 0], [reach, reach], [0, 0]])

        padded = pad(x)
        return tf.concat([shifted(padded, offset) if offset else x for offset in self.offsets], -1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "offsets": self.offsets}
