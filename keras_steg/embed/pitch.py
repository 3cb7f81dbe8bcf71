"""Bits in the pitch lags. The encoder's search writes them (see PitchSteering); this reads them back."""

import numpy as np

from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.tables import MAX_FRACTIONAL_LAG


def read(frames: np.ndarray, in_fractions: bool) -> np.ndarray:
    lag1, lag2, fraction1, fraction2 = layout.lags(frames).T
    bits = np.stack([lag1 % 2, fraction1 != 0, lag2 % 2, fraction2 != 0], 1)
    used = np.tile([True, in_fractions, True, in_fractions], (len(frames), 1))
    used[:, 1] &= lag1 <= MAX_FRACTIONAL_LAG
    return bits[used].astype(np.uint8)
