"""From evidence for single steps to a score for the window."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_steg.layers.tensors import column, constant, serializable
from keras_steg.presets.rates import RATES

EVIDENCE_LIMIT = 7.0


def _log_mean_exp(x: tf.Tensor) -> tf.Tensor:
    top = tf.stop_gradient(tf.reduce_max(x, -1))
    return top + tf.math.log(tf.reduce_mean(tf.exp(x - column(top)), -1))


@serializable
class EvidencePooling(keras.layers.Layer):
    """Treats `[batch, steps, methods]` as log-likelihood ratios that a step carries bits, and tries every rate.

    Returns a dict: log-odds for each method and for `stego`; the expected `rate`; the bounded `evidence`;
    and the `timeline`, `[batch, frames, methods, rates]`, whose sum over any stretch is its log-likelihood ratio.
    """

    def __init__(self, methods: Sequence[str], steps_per_frame: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.methods, self.steps_per_frame = tuple(methods), steps_per_frame

    def call(self, evidence: tf.Tensor) -> dict[str, tf.Tensor]:
        evidence = EVIDENCE_LIMIT * tf.tanh(evidence / EVIDENCE_LIMIT)
        count = len(self.methods)
        odds = tf.matmul(tf.exp(evidence), constant(np.kron(np.eye(count), RATES)))
        timeline = tf.math.log(odds + constant(np.tile(1 - RATES, count)))
        timeline = tf.reshape(timeline, [tf.shape(evidence)[0], -1, self.steps_per_frame, count * len(RATES)])
        timeline = tf.reshape(tf.reduce_sum(timeline, 2), [tf.shape(evidence)[0], -1, count, len(RATES)])
        by_rate = tf.reduce_sum(timeline, 1)
        by_method = _log_mean_exp(by_rate)
        belief = tf.nn.softmax(tf.reshape(by_rate, [-1, count * len(RATES)]))
        return {
            "stego": _log_mean_exp(by_method),
            "rate": tf.reduce_sum(belief * constant(np.tile(RATES, count)), -1),
            **{method: by_method[:, place] for place, method in enumerate(self.methods)},
            "evidence": evidence,
            "timeline": timeline,
        }

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "methods": self.methods, "steps_per_frame": self.steps_per_frame}
