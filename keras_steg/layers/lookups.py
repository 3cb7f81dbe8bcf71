"""The cheap front end: what a frame's indices tell without rebuilding any signal."""

import keras
import tensorflow as tf

from keras_steg.codecs.g729 import tables
from keras_steg.layers.frames import field, look_up_lags
from keras_steg.layers.tensors import delayed, serializable

_LONGEST_LEAP = 24  # in thirds of a sample


@serializable
class LsfChange(keras.layers.Layer):
    """The frequencies to their bounded change since the frame before."""

    def call(self, lsf: tf.Tensor) -> tf.Tensor:
        return 3 * tf.tanh(10 * (lsf - delayed(lsf)))


@serializable
class PitchCodes(keras.layers.Layer):
    """All 15 fields to indices into tables of `SIZES`: each subframe's gains, and the lag's leap into the frame."""

    SIZES = (len(tables.GAIN_A) * len(tables.GAIN_B),) * 2 + (2 * _LONGEST_LEAP + 1,)

    def call(self, fields: tf.Tensor) -> list[tf.Tensor]:
        gains = [field(fields, f"GA{n}") * len(tables.GAIN_B) + field(fields, f"GB{n}") for n in (1, 2)]
        lags = look_up_lags(fields)
        leap = 3 * lags[..., 0] + lags[..., 2] - delayed(3 * lags[..., 1] + lags[..., 3])
        return [*gains, tf.clip_by_value(leap, -_LONGEST_LEAP, _LONGEST_LEAP) + _LONGEST_LEAP]
