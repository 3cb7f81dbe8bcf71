"""A bit in the position of each fixed-codebook pulse, written after encoding.

Pulse k of a subframe lies at 5·m + k, and the fourth at 5·m + 3 or 4. The bit replaces the lowest bit of m, so a
pulse with the wrong one moves by five samples.
"""

import numpy as np

from keras_steg.embed.field_bits import read_bits, write_bits
from keras_steg.embed.method import Method, register_method
from keras_steg.embed.scheme import Scheme

LOWEST_BITS_OF_M = (0, 3, 6, 10)  # in C1 and C2, by eq. 62 of the Recommendation


@register_method
class Pulse(Method):
    name = "pulse"
    codecs = ("g729",)
    fields = ("C1", "C2")
    bits = 8
    by_default = False
    mimicked_by_tones = True

    def write(self, steps: np.ndarray, bits: np.ndarray, scheme: Scheme) -> np.ndarray:
        return write_bits(steps, self.fields, LOWEST_BITS_OF_M, bits)

    def read(self, steps: np.ndarray, scheme: Scheme) -> np.ndarray:
        return read_bits(steps, self.fields, LOWEST_BITS_OF_M)
