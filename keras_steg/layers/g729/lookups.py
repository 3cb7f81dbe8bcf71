"""The cheap front end: what a frame's indices tell without rebuilding any signal."""

from typing import Any

import keras
from keras import ops

from keras_steg.layers.backend import Tensor
from keras_steg.layers.g729.frames import GAINS, gain_pairs, look_up_lags
from keras_steg.layers.tensors import delayed, serializable, unstack

_LONGEST_LEAP = 24  # in thirds of a sample


@serializable
class LsfChange(keras.layers.Layer):
    """The frequencies to their bounded change since the frame before."""

    def call(self, lsf: Tensor) -> Tensor:
        return 3 * ops.tanh(10 * (lsf - delayed(lsf)))


@serializable
class GainCodes(keras.layers.Layer):
    """All 15 fields to `[batch, frames, 2]`: each subframe's row in a table of the 128 pairs of gains."""

    def call(self, fields: Tensor) -> Tensor:
        return ops.stack(gain_pairs(fields), -1)


@serializable
class PitchCodes(keras.layers.Layer):
    """All 15 fields to indices into tables of `sizes`: each subframe's gains, and the lag's leap into the frame.

    `fine` adds the leap within the frame, and those of both lags from a whole frame before. The first two leaps then
    tell the first lag's fraction too.
    """

    def __init__(self, fine: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fine, leaps = fine, 2 * _LONGEST_LEAP + 1
        self.sizes = (len(GAINS), len(GAINS), *((3 * leaps, 3 * leaps, leaps, leaps) if fine else (leaps,)))

    def call(self, fields: Tensor) -> list[Tensor]:
        lag1, lag2, fraction1, fraction2 = unstack(look_up_lags(fields))
        first, second = 3 * lag1 + fraction1, 3 * lag2 + fraction2
        last = delayed(second)

        def leap(start: Tensor, end: Tensor) -> Tensor:
            return ops.clip(end - start, -_LONGEST_LEAP, _LONGEST_LEAP) + _LONGEST_LEAP

        if not self.fine:
            return [*gain_pairs(fields), leap(last, first)]
        near = (3 * code + fraction1 + 1 for code in (leap(last, first), leap(first, second)))
        return [*gain_pairs(fields), *near, leap(delayed(first), first), leap(last, second)]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "fine": self.fine}
