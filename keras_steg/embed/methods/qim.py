"""Quantisation index modulation after encoding: the colours of L1, L2 and L3 are three bits.

This is the CNV-QIM of the CIHC2019 and VStego800K data sets.
"""

import numpy as np

from keras_steg.codecs.g729 import layout
from keras_steg.embed.colouring import CODEBOOK_NAMES, NEIGHBOURS, colours_of
from keras_steg.embed.method import Method, register_method
from keras_steg.embed.scheme import Scheme


@register_method
class Qim(Method):
    name = "qim"
    codecs = ("g729",)
    fields = CODEBOOK_NAMES
    bits = len(CODEBOOK_NAMES)

    def write(self, steps: np.ndarray, bits: np.ndarray, scheme: Scheme) -> np.ndarray:
        """An index of the wrong colour becomes its nearest neighbour, which has the other."""
        fields, columns = layout.unpack(steps), layout.columns(*self.fields)
        indices = fields[:, columns]
        neighbours = NEIGHBOURS[np.arange(self.bits), indices]
        fields[:, columns] = np.where(self.read(steps, scheme) == bits, indices, neighbours)
        return layout.pack(fields)

    def read(self, steps: np.ndarray, scheme: Scheme) -> np.ndarray:
        return colours_of(steps, scheme.colours())
