"""The spectral envelope as a decoder sees it (clause 3.2.4), and the traces that QIM leaves in it."""

import keras
import numpy as np
import tensorflow as tf

from keras_steg.codecs.g729 import tables
from keras_steg.embed.colouring import NEIGHBOURS
from keras_steg.layers.frames import field
from keras_steg.layers.tensors import column, constant, delayed, project, serializable, squash

_IDENTITY = np.eye(tables.ORDER)


def _second_stage(fields: tf.Tensor) -> tf.Tensor:
    lower, upper = (constant(codebook) for codebook in tables.LSF_CODEBOOKS[1:])
    return tf.concat([tf.gather(lower, field(fields, "L2")), tf.gather(upper, field(fields, "L3"))], -1)


@serializable
class DecodeLsf(keras.layers.Layer):
    """All 15 fields to the ten frequencies in radians, without the decoder's last check of their spacing."""

    def call(self, fields: tf.Tensor) -> tf.Tensor:
        output = tf.gather(constant(tables.LSF_STAGE1), field(fields, "L1")) + _second_stage(fields)
        differences = np.diff(_IDENTITY)
        output += project(tf.nn.relu(0.0012 - project(output, differences)), differences.T / 2)
        mode = field(fields, "L0")
        lsf = tf.gather(constant(tables.LSF_PREDICTOR_REST), mode) * output
        for back in range(4):
            lsf += tf.gather(constant(tables.LSF_PREDICTOR[:, back]), mode) * delayed(output, back + 1)
        return lsf


@serializable
class LsfFeatures(keras.layers.Layer):
    """The fields and the frequencies to 44 features a frame, and the frequencies' change since the frame before."""

    def call(self, fields: tf.Tensor, lsf: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        change = squash(30 * (lsf - delayed(lsf)))
        gaps = project(lsf, np.diff(np.pad(_IDENTITY, ((0, 0), (1, 1))))) + constant(np.r_[np.zeros(10), np.pi])
        second_stage = _second_stage(fields)
        features = [
            5 * (lsf - tables.LSF_AT_START),
            change,
            1.5 * tf.math.log(4 * tf.maximum(gaps, 0.02)),
            10 * second_stage,
            self._margins(field(fields, "L1"), second_stage),
            column(tf.cast(field(fields, "L0"), tf.float32)) - 0.5,
        ]
        return tf.concat(features, -1), change

    @staticmethod
    def _margins(index: tf.Tensor, second_stage: tf.Tensor) -> tf.Tensor:
        """An encoder picks the nearest first-stage codeword, so after a substitution another is often nearer.

        How much farther are the nearest other codeword, and the nearest that QIM would turn into this one?
        """
        codebook = tables.LSF_STAGE1
        vector = tf.gather(constant(codebook), index) + second_stage
        half_distances = constant(np.square(codebook).sum(1) / 2) - project(vector, codebook.T)
        own_distance = tf.reduce_sum(tf.square(second_stage) - tf.square(vector), -1, keepdims=True) / 2
        rivals = tf.not_equal(column(index), tf.range(len(codebook))), tf.equal(column(index), NEIGHBOURS[0])
        nearest = [tf.reduce_min(half_distances + 1 - tf.cast(kind, tf.float32), -1, keepdims=True) for kind in rivals]
        return squash(60 * tf.minimum(tf.concat(nearest, -1) - own_distance, 0.3)) - 1
