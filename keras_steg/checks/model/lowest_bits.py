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


def _count(marks: np.ndarray) -> np.ndarray:
    """Along the last axis of a bool array. `einsum` adds short rows several times as fast as `sum` does."""
    return np.einsum("...i->...", marks.view(np.uint8).astype(np.int16))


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


def evidence_of_smoothness(ranks: np.ndarray, codec: Codec) -> np.ndarray:
    """`[windows, frames, rates]`: log ratios, never positive, from samples that are too regular to hold bits.

    In silence and in synthetic waves, a sample is often exactly the mean of its two neighbours: a hit. If its twin is,
    that is a miss. A hidden bit makes the two equally likely. `ranks` are those of the windows' samples.
    """
    twice_the_mean = ranks[:, :-2] + ranks[:, 2:]
    own = ranks[:, 1:-1]
    hits, misses = np.zeros((2, *ranks.shape), bool)
    hits[:, 1:-1] = twice_the_mean == 2 * own
    misses[:, 1:-1] = twice_the_mean == 2 * (own ^ 1)
    return _smoothness_table(codec.steps_per_frame)[_count(_in_frames(hits, codec)), _count(_in_frames(misses, codec))]


def deviation(ranks: np.ndarray, codec: Codec) -> np.ndarray:
    """`[windows, frames]`: the standard deviation of each frame's ranks, as the root of E[x²] - E[x]²."""
    frames = _in_frames(ranks, codec)
    centred = (frames - frames[..., :1]).astype(np.float32)  # so that the two means are small where it matters
    mean = np.einsum("...i->...", centred) / codec.steps_per_frame
    mean_square = np.einsum("...i,...i->...", centred, centred) / codec.steps_per_frame
    return np.sqrt(np.maximum(mean_square - np.square(mean), 0))


def flicker(windows: np.ndarray, codec: Codec) -> np.ndarray:
    """`[windows, frames]`: how often the lowest bit flips in a frame that holds nothing but two twins, or 0.

    Bits hidden in digital silence look like that, and so does an idle line that hovers between two levels. A slow
    drift between them doesn't count, and nor does signalling, which repeats.
    """
    frames = _in_frames(windows, codec)
    flips = np.zeros(frames.shape[:2], np.int16)
    only_twins = (frames[..., 0] ^ frames[..., 1] | frames[..., 0] ^ frames[..., -1]) >> 1 == 0  # rules out most
    only_twins[only_twins] = frames[only_twins].min(-1) ^ frames[only_twins].max(-1) == 1
    if only_twins.any():
        since_last_sample = _count(np.diff(frames[only_twins]) != 0)
        since_last_period = _count(_in_frames(_changed_bits(windows), codec)[only_twins] & 1 == 1)
        flips[only_twins] = np.minimum(since_last_sample, since_last_period)
    return flips * (flips >= _LEAST_FLIPS)


def robbed(windows: np.ndarray) -> np.ndarray:
    """bool `[windows]`: somewhere in the window, the lowest bit of every sixth sample follows a T1 line's signalling.

    That bit then repeats although the rest of its sample doesn't, while those of at least two other phases vary.
    """
    span = _ROBBED_STRIDE * _BITS_IN_A_TEST
    tests = windows.shape[1] // span
    changed = _changed_bits(windows)[:, windows.shape[1] - tests * span :]
    by_phase = changed.reshape(len(windows), tests, _BITS_IN_A_TEST, _ROBBED_STRIDE).swapaxes(2, 3).copy()
    lowest_changes = _count(by_phase & 1 == 1)
    signalling = lowest_changes <= _MOST_SIGNALLING_CHANGES
    signalling[signalling] = _count(by_phase[signalling] >> 1 != 0) >= _LEAST_CHANGES_OF_SOUND
    sound = lowest_changes >= _LEAST_CHANGES_OF_SOUND
    return np.any(signalling.any(-1) & (sound.sum(-1) >= 2), -1)
