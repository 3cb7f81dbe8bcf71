"""A bit in the parity of each pitch lag. Huang, Liu, Tang and Bai, 2012."""

import numpy as np

from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.steering import PitchSteering
from keras_steg.embed.method import Method, register_method
from keras_steg.embed.scheme import Scheme


@register_method
class PitchParity(Method):
    name = "pitch-parity"
    family = "pitch"
    variant = "pitch-parity"  # it and `pitch` move the fractions in opposite directions
    codecs = ("g729",)
    fields = ("P1", "P2")
    bits = 2

    def steer(self, carriers: np.ndarray, bits: np.ndarray, scheme: Scheme) -> PitchSteering:
        return PitchSteering(carriers, bits.ravel(), in_fractions=False)

    def read(self, steps: np.ndarray, scheme: Scheme) -> np.ndarray:
        return layout.lags(steps)[:, :2] % 2
