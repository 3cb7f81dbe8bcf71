"""Tells replaced bits from other noise by the neighbour that is not a sample's twin.

Replacing the lowest bit only ever moves a sample to its twin. Noise, a second rounding or a click makes both of its
neighbours look alike. So the evidence for the other neighbour, the *mirror*, measures the bias of that for the twin.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_steg.layers.backend import Tensor
from keras_steg.layers.pooling import bounded
from keras_steg.layers.samples.signals import frames_of
from keras_steg.layers.tensors import constant, log_sum_exp, project, serializable
from keras_steg.presets.rates import RATES


@serializable
class MirrorCorrection(keras.layers.Layer):
    """Takes a `timeline` and the mirror's evidence, `[batch, samples]`. Returns the timeline without the bias, and
    the log-odds `[batch]` that the family then has.

    A bias adds b·r to the log ratio at a rate r, and the mirror's log ratio at the lowest rate shows b. Where a
    window's b is positive, it is taken off the frames whose own are, in proportion.

    Args:
        family: The place in the timeline of the family that only ever moves a sample to its twin.
    """

    def __init__(self, family: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.family = family

    def call(self, timeline: Tensor, mirror: Tensor) -> tuple[Tensor, Tensor]:
        log_ratios = ops.log(1 - RATES[0] + RATES[0] * ops.exp(bounded(frames_of(mirror))))
        slopes = project(log_ratios, np.full((log_ratios.shape[-1], 1), 1 / RATES[0]))
        rising = ops.relu(slopes)
        share = ops.relu(ops.sum(slopes, 1, keepdims=True)) / (ops.sum(rising, 1, keepdims=True) + 1e-6)
        by_rate = np.outer(np.eye(timeline.shape[2])[self.family], RATES)
        bias = project(share * rising, by_rate.reshape(1, -1))
        timeline -= ops.reshape(bias, [ops.shape(bias)[0], -1, *by_rate.shape])
        return timeline, log_sum_exp(ops.sum(timeline, 1)[:, self.family]) - constant(np.log(len(RATES)))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "family": self.family}
