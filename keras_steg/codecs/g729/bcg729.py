"""The system's bcg729 library: a second encoder for training covers, tests and benchmarks. Scanning never loads it."""

import ctypes
from ctypes.util import find_library
from functools import cache

import numpy as np

from keras_steg.codecs.g729.layout import FRAME_BYTES
from keras_steg.codecs.g729.tables import FRAME
from keras_steg.errors import InputError


@cache
def available() -> bool:
    return find_library("bcg729") is not None


@cache
def _library() -> ctypes.CDLL:
    if not available():
        raise InputError("the bcg729 encoder is not installed (Debian's package is libbcg729-0)")
    library = ctypes.CDLL(find_library("bcg729"))
    library.initBcg729EncoderChannel.restype = ctypes.c_void_p
    library.bcg729Encoder.argtypes = [ctypes.c_void_p] * 4
    library.closeBcg729EncoderChannel.argtypes = [ctypes.c_void_p]
    return library


def encode(samples: np.ndarray) -> np.ndarray:
    """Code int16 samples at 8 kHz as uint8 `[frames, 10]`, without silence suppression."""
    library = _library()
    padded = np.pad(samples.astype(np.int16), (0, -len(samples) % FRAME))
    frames, written = np.zeros((len(padded) // FRAME, FRAME_BYTES), np.uint8), np.zeros(1, np.uint8)
    source, target, length = padded.ctypes.data, frames.ctypes.data, written.ctypes.data
    channel = library.initBcg729EncoderChannel(0)
    for frame in range(len(frames)):
        library.bcg729Encoder(channel, source + frame * FRAME * 2, target + frame * FRAME_BYTES, length)
    library.closeBcg729EncoderChannel(channel)
    return frames
