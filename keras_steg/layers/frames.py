"""G.729's bit layout inside a model, from the same tables as the NumPy parser."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_steg.codecs.g729 import layout
from keras_steg.layers.tensors import column, constant, project, serializable


def field(fields: tf.Tensor, name: str) -> tf.Tensor:
    return fields[..., layout.FIELDS.index(name)]


def look_up_lags(fields: tf.Tensor) -> tf.Tensor:
    """As `layout.lags`, from all 15 fields."""
    return tf.gather(layout.LAGS_BY_P1, field(fields, "P1")) + tf.gather(layout.LAGS_BY_P2, field(fields, "P2"))


@serializable
class UnpackFrames(keras.layers.Layer):
    """uint8 `[batch, time, 10]` to int32 `[batch, time, fields]`."""

    def __init__(self, fields: Sequence[str] = layout.FIELDS, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields = tuple(fields)

    def call(self, frames: tf.Tensor) -> tf.Tensor:
        # Floats hold a field's three bytes exactly, and LiteRT divides them far faster than it does integers.
        chosen = layout.columns(*self.fields)
        joining = (np.eye(layout.FRAME_BYTES)[layout.FIELD_BYTES[chosen]] * [[2**16], [2**8], [1]]).sum(1).T
        shifted = tf.floor(project(tf.cast(frames, tf.float32), joining / 2.0 ** layout.FIELD_SHIFTS[chosen]))
        sizes = 2.0 ** layout.WIDTHS[chosen]
        return tf.cast(shifted - tf.floor(shifted * constant(1 / sizes)) * constant(sizes), tf.int32)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "fields": self.fields}


@serializable
class PitchLags(keras.layers.Layer):
    """All 15 fields to int32 T1, T2 and their fractions, -1, 0 or 1."""

    def call(self, fields: tf.Tensor) -> tf.Tensor:
        return look_up_lags(fields)


@serializable
class FrameMask(keras.layers.Layer):
    """All 15 fields to `[batch, time, 1]`: 1 where parity holds, else 0. Zero bytes fail, so they serve as padding."""

    def call(self, fields: tf.Tensor) -> tf.Tensor:
        expected = tf.gather(tf.constant(layout.PARITY_OF_P1), field(fields, "P1"))
        return column(tf.cast(tf.equal(expected, field(fields, "P0")), tf.float32))
