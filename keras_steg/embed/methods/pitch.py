"""Two bits in each pitch lag: its parity, and whether it has a fraction. As in CIHC2019 and VStego800K."""

import numpy as np

from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.steering import PitchSteering
from keras_steg.codecs.g729.tables import MAX_FRACTIONAL_LAG
from keras_steg.embed.method import Method, register_method
from keras_steg.embed.scheme import Scheme


@register_method
class Pitch(Method):
    name = "pitch"
    codecs = ("g729",)
    fields = ("P1", "P2")
    bits = 4
    fixed_bits = False  # a long first lag can't have a fraction

    def steer(self, carriers: np.ndarray, bits: np.ndarray, scheme: Scheme) -> PitchSteering:
        return PitchSteering(carriers, bits.ravel(), in_fractions=True)

    def read(self, steps: np.ndarray, scheme: Scheme) -> np.ndarray:
        lag1, lag2, fraction1, fraction2 = layout.lags(steps).T
        bits = np.stack([lag1 % 2, fraction1 != 0, lag2 % 2, fraction2 != 0], 1)
        used = np.ones(bits.shape, bool)
        used[:, 1] = lag1 <= MAX_FRACTIONAL_LAG
        return bits[used]
