"""Tells G.711 from random bytes. G.729 has its parity bit for that."""

import numpy as np

from keras_steg.codecs.catalogue import PCMU


def looks_random(frames: np.ndarray, law: str) -> np.ndarray:
    """For uint8 `[count, 80]`: true for 99 in 100 frames of ciphertext.

    Random codes jump between the faintest and the loudest magnitudes as no sound does.
    """
    magnitudes = ((frames ^ (0xFF if law == PCMU.name else 0x55)) & 0x7F).astype(np.int16)
    level, jumps = magnitudes.mean(-1), np.abs(np.diff(magnitudes)).mean(-1)
    return (np.abs(level - 63.5) < 13) & (np.abs(jumps - 42.7) < 12) & ((magnitudes >= 112).sum(-1) >= 3)
