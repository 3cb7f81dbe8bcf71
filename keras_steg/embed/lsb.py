"""Bits in place of the lowest bit of G.711 codes or 16-bit samples."""

import numpy as np


def substitute(samples: np.ndarray, bits: np.ndarray) -> np.ndarray:
    return samples ^ (read(samples) ^ bits).astype(samples.dtype)


def read(samples: np.ndarray) -> np.ndarray:
    return (samples & 1).astype(np.uint8)
