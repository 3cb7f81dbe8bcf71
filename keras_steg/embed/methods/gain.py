"""A bit in place of the lowest bit of each subframe's second gain index, written after encoding."""

import numpy as np

from keras_steg.embed.field_bits import read_bits, write_bits
from keras_steg.embed.method import Method, register_method
from keras_steg.embed.scheme import Scheme

_LOWEST_BIT = (0,)


@register_method
class Gain(Method):
    name = "gain"
    codecs = ("g729",)
    fields = ("GB1", "GB2")
    bits = 2
    by_default = False
    mimicked_by_tones = True

    def write(self, steps: np.ndarray, bits: np.ndarray, scheme: Scheme) -> np.ndarray:
        return write_bits(steps, self.fields, _LOWEST_BIT, bits)

    def read(self, steps: np.ndarray, scheme: Scheme) -> np.ndarray:
        return read_bits(steps, self.fields, _LOWEST_BIT)
