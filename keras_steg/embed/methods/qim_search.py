"""Quantisation index modulation in the encoder, which searches only the entries of the right colour.

Xiao, Huang and Tang, 2008.
"""

import numpy as np

from keras_steg.codecs.g729.steering import LsfSteering
from keras_steg.embed.colouring import CODEBOOK_NAMES, colours_of
from keras_steg.embed.method import Method, register_method
from keras_steg.embed.scheme import Scheme


@register_method
class QimSearch(Method):
    name = "qim-search"
    family = "qim"
    codecs = ("g729",)
    fields = CODEBOOK_NAMES
    bits = len(CODEBOOK_NAMES)

    def steer(self, carriers: np.ndarray, bits: np.ndarray, scheme: Scheme) -> LsfSteering:
        return LsfSteering(carriers, bits, scheme.colours())

    def read(self, steps: np.ndarray, scheme: Scheme) -> np.ndarray:
        return colours_of(steps, scheme.colours())
