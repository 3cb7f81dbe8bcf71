"""The bits of `pulse`, chosen in the encoder: its search visits only the positions whose m has the right parity.

The other pulses and the gains then make up for it, so it is far harder to hear and to detect.
"""

import numpy as np

from keras_steg.codecs.g729.steering import PulseSteering
from keras_steg.embed.field_bits import read_bits
from keras_steg.embed.method import Method, register_method
from keras_steg.embed.methods.pulse import LOWEST_BITS_OF_M
from keras_steg.embed.scheme import Scheme


@register_method
class PulseSearch(Method):
    name = "pulse-search"
    family = "pulse"
    variant = "pulse-search"  # its pulses fit each other, and those of `pulse` don't
    codecs = ("g729",)
    fields = ("C1", "C2")
    bits = 8
    by_default = False

    def steer(self, carriers: np.ndarray, bits: np.ndarray, scheme: Scheme) -> PulseSteering:
        return PulseSteering(carriers, bits)

    def read(self, steps: np.ndarray, scheme: Scheme) -> np.ndarray:
        return read_bits(steps, self.fields, LOWEST_BITS_OF_M)
