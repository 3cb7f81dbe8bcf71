"""Quantisation index modulation: the colours of L1, L2 and L3 are three bits."""

import numpy as np

from keras_steg.codecs.g729 import layout
from keras_steg.embed.colouring import CODEBOOK_NAMES, NEIGHBOURS

BITS_PER_FRAME = len(CODEBOOK_NAMES)
_BOOKS = np.arange(BITS_PER_FRAME)


def substitute(frames: np.ndarray, bits: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Replace each index whose colour is not its bit by its nearest neighbour."""
    fields, columns = layout.unpack(frames), layout.columns(*CODEBOOK_NAMES)
    indices = fields[:, columns]
    fields[:, columns] = np.where(colours[_BOOKS, indices] == bits, indices, NEIGHBOURS[_BOOKS, indices])
    return layout.pack(fields)


def read(frames: np.ndarray, colours: np.ndarray) -> np.ndarray:
    return colours[_BOOKS, layout.unpack(frames, CODEBOOK_NAMES)].ravel()
