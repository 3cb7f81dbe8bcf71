"""What the fields of frames say about the sound, without decoding it."""

from typing import Any

import numpy as np

from keras_steg.codecs.g729 import layout, tables

# A flat spectrum, and the lowest gains in both subframes
_SILENCE = {"L0": 0, "L1": 120, "GA1": 5, "GB1": 6, "GA2": 5, "GB2": 6}
_SILENCE_BYTES = layout.pack(np.array([_SILENCE.get(name, 0) for name in layout.FIELDS]))
_SILENCE_MASK = layout.pack(np.where(np.isin(layout.FIELDS, list(_SILENCE)), 2**layout.WIDTHS - 1, 0))

_RECENT_FRAMES = 24
_REMEMBERED = tables.LSF_PREDICTOR.shape[1]  # frames
_SLIGHT_MOVE = 0.0003  # in squared radians: a change of frequency that quantising alone gives
# From a logistic regression that told validation talkers' packets in order from the same with two of them swapped
_ROUGHNESS_SCALE = 0.29


def silent(frames: np.ndarray, arrays: Any = np) -> np.ndarray:
    return arrays.all(arrays.equal(arrays.bitwise_and(frames, _SILENCE_MASK), _SILENCE_BYTES), -1)


def steady(windows: np.ndarray) -> np.ndarray:
    """In half a second, most tones use under 25 pairs of second-stage codewords, and music or noise over 40."""
    lower, upper = np.moveaxis(layout.unpack(windows, ("L2", "L3")), -1, 0)
    pairs = (32 * lower + upper).astype(np.int16)
    repeats = np.zeros(pairs.shape, bool)
    for back in range(1, _RECENT_FRAMES + 1):
        repeats[:, back:] |= pairs[:, back:] == pairs[:, :-back]
    return repeats


def roughness(runs: np.ndarray) -> np.ndarray:
    """How much the spectrum jumps from frame to frame, as a decoder would see it (clause 3.2.4).

    Each frame's frequencies are a weighted sum of its own codewords and those of the four frames before. Frames out
    of order get the wrong past, and the track of the frequencies is no longer smooth.
    """
    mode, first, lower, upper = np.moveaxis(layout.unpack(runs, ("L0", "L1", "L2", "L3")), -1, 0)
    stage1, lower_half, upper_half = tables.LSF_CODEBOOKS
    codewords = stage1[first] + np.concatenate([lower_half[lower], upper_half[upper]], -1)
    mode = mode[:, _REMEMBERED:]
    frequencies = tables.LSF_PREDICTOR_REST[mode] * codewords[:, _REMEMBERED:]
    for back in range(1, _REMEMBERED + 1):
        frequencies += tables.LSF_PREDICTOR[mode, back - 1] * codewords[:, _REMEMBERED - back : -back]
    moves = np.square(np.diff(frequencies, axis=1))
    return _ROUGHNESS_SCALE * np.log(moves + _SLIGHT_MOVE).sum((1, 2))
