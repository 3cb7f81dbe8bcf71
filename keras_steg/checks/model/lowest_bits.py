"""What the lowest bits of samples show without a model. Each function takes windows, `[windows, samples]`.

Each stored value has a twin, which differs only in the lowest bit.
"""

from functools import cache

import numpy as np

from keras_steg.codecs import Codec
from keras_steg.presets.rates import RATES

_CONVINCING = -7.0  # a log-likelihood ratio that full-rate embedding gives about one frame in 10,000
_LEAST_FLIPS = 4  # in a frame that flickers

# A T1 line takes the lowest bit of every sixth sample for signalling, and four such bits repeat until it changes.
_ROBBED_STRIDE, _SIGNALLING_PERIOD = 6, 24
_BITS_IN_A_TEST = 80  # of each of the six phases
_MOST_SIGNALLING_CHANGES, _LEAST_CHANGES_OF_SOUND = 4, 28  # among those bits


def _in_frames(values: np.ndarray, codec: Codec) -> np.ndarray:
    return values.reshape(len(values), -1, codec.steps_per_frame)


def _count(marks: np.ndarray, codec: Codec) -> np.ndarray:
    return _in_frames(marks, codec).sum(-1, dtype=np.int16)


def _changed_bits(windows: np.ndarray) -> np.ndarray:
    """The bits in which each sample differs from the one a signalling period before; none for the first."""
    changed = np.zeros_like(windows)
    changed[:, _SIGNALLING_PERIOD:] = windows[:, _SIGNALLING_PERIOD:] ^ windows[:, :-_SIGNALLING_PERIOD]
    return changed


@cache
def _smoothness_table(samples: int) -> np.ndarray:
    """`[hits, misses, rates]`. Embedding at a rate r makes a share of at least r/2 miss, and a cover any share.

    So where the share s is lower, the log ratio is that of two binomials: misses·log(r/2 / s) + hits·log((1 - r/2) /
    (1 - s)). Otherwise it is 0.
    """
    hits, misses = np.mgrid[: samples + 1, : samples + 1][..., None]
    share, least = misses / np.maximum(hits + misses, 1), RATES / 2
    tiny = 1e-9
    ratios = misses * np.log(least / (share + tiny)) + hits * np.log((1 - least) / (1 - share + tiny))
    ratios = np.where(share < least, ratios, 0)
    return np.where(ratios[..., -1:] < _CONVINCING, ratios, 0).astype(np.float32)


def evidence_of_smoothness(windows: np.ndarray, codec: Codec) -> np.ndarray:
    """`[windows, frames, rates]`: log ratios, never positive, from samples that are too regular to hold bits.

    In silence and in synthetic waves, a sample is often exactly the mean of its two neighbours: a hit. If its twin is,
    that is a miss. A hidden bit makes the two equally likely.
    """
    ranks = codec.ranks(windows)
    twice_the_mean = ranks[:, :-2] + ranks[:, 2:]
    own = ranks[:, 1:-1]
    hits, misses = np.zeros((2, *windows.shape), bool)
    hits[:, 1:-1] = twice_the_mean == 2 * own
    misses[:, 1:-1] = twice_the_mean == 2 * (own ^ 1)
    return _smoothness_table(codec.steps_per_frame)[_count(hits, codec), _count(misses, codec)]


def flicker(windows: np.ndarray, codec: Codec) -> np.ndarray:
    """`[windows, frames]`: how often the lowest bit flips in a frame that holds nothing but two twins, or 0.

    Bits hidden in digital silence look like that, and so does an idle line that hovers between two levels. A slow
    drift between them doesn't count, and nor does signalling, which repeats.
    """
    frames = _in_frames(windows, codec)
    only_twins = frames.min(-1) ^ frames.max(-1) == 1
    if not only_twins.any():
        return np.zeros(only_twins.shape, np.int16)
    since_last_sample = np.count_nonzero(np.diff(frames), -1)
    flips = np.minimum(since_last_sample, _count(_changed_bits(windows) & 1, codec))
    return flips * (only_twins & (flips >= _LEAST_FLIPS))


def robbed(windows: np.ndarray) -> np.ndarray:
    """bool `[windows]`: somewhere in the window, the lowest bit of every sixth sample follows a T1 line's signalling.

    That bit then repeats although the rest of its sample doesn't, while those of at least two other phases vary.
    """
    span = _ROBBED_STRIDE * _BITS_IN_A_TEST
    tests = windows.shape[1] // span
    changed = _changed_bits(windows)[:, windows.shape[1] - tests * span :]
    by_phase = changed.reshape(len(windows), tests, _BITS_IN_A_TEST, _ROBBED_STRIDE).swapaxes(2, 3).copy()
    lowest_changes = (by_phase & 1).sum(-1, dtype=np.int16)
    other_changes = (by_phase >> 1 != 0).sum(-1, dtype=np.int16)
    signalling = (lowest_changes <= _MOST_SIGNALLING_CHANGES) & (other_changes >= _LEAST_CHANGES_OF_SOUND)
    sound = lowest_changes >= _LEAST_CHANGES_OF_SOUND
    return np.any(signalling.any(-1) & (sound.sum(-1) >= 2), -1)
