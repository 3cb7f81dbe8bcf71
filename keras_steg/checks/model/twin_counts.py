"""Finds full-rate LSB embedding in noise, from how often each G.711 code occurs.

No sample of white noise can be predicted, so a model has little to go on. But louder levels are rarer than quieter
ones, and a law's steps are wide enough for that to show between two twins. Embedding makes twins equally common. It
leaves each pair's sum as it was, so the sums of the neighbouring pairs say how a cover would have split the pair.

This is the test of pairs of values (Westfeld and Pfitzmann, 1999), as a likelihood ratio against that cover. The two
signs are counted together, by *magnitude*: a code's place among the levels of its sign.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from keras_steg.checks.model.windows import Window
from keras_steg.codecs import Codec

_MAGNITUDES = 128
_ROW_FRAMES, _LEAST_NOISE_FRAMES = 50, 40  # the most in a row of counts; the fewest in a window that is counted
_FEWEST_IN_A_PAIR = 20  # samples
_MOST_DISPERSION = 1.8
_THRESHOLD, _SECONDS_AT_THRESHOLD = 8.0, 5
_SHORTEST_RUN, _ROWS_TESTED_TOGETHER, _ROWS_KEPT = 5, 128, 16


class Run(NamedTuple):
    """A stretch of a stream's noise."""

    score: float
    start: float  # in seconds since the stream began
    end: float
    seconds: float  # of noise between the two


class _Ladder(NamedTuple):
    """The levels of a law's magnitudes."""

    middles: np.ndarray  # of each pair
    steps: np.ndarray  # between its twins
    widths: np.ndarray  # `[encoders, pairs, twins]`: the range of samples that each code stands for
    codes: np.ndarray  # `[signs, magnitudes]`


@cache
def _ladder(codec: Codec) -> _Ladder:
    """Where the step doubles, the Recommendation's encoder puts its border elsewhere than one that rounds does."""
    codes = codec.from_ranks(np.stack([np.arange(_MAGNITUDES), ~np.arange(_MAGNITUDES)]))
    levels = codec.decode(codes[0]).astype(float)
    steps = levels[1::2] - levels[::2]
    widths = np.stack([steps.repeat(2), np.gradient(levels)])
    return _Ladder(levels[::2] + steps / 2, steps, widths.reshape(2, -1, 2), codes)


def _cover_odds(sums: np.ndarray, ladder: _Ladder) -> np.ndarray:
    """`[runs, encoders, pairs]`: the log-odds of the louder twin in a cover whose pairs have those `sums`.

    Of the slopes towards the two neighbouring pairs, the gentler is taken, and none if they disagree. So the sharp
    edge of a sawtooth's or a sine's histogram promises no difference.
    """
    log_density = np.log((sums[:, None] + 1) / ladder.widths.sum(-1))
    slopes = np.pad(np.diff(log_density) / np.diff(ladder.middles), [(0, 0), (0, 0), (1, 1)])
    inner, outer = slopes[..., :-1], slopes[..., 1:]
    slope = np.clip(0, np.minimum(inner, outer), np.maximum(inner, outer))
    return slope * ladder.steps + np.log(ladder.widths[..., 1] / ladder.widths[..., 0])


def log_ratios(counts: np.ndarray, codec: Codec) -> np.ndarray:
    """For `[runs, magnitudes]`: how much likelier each run's counts are at full rate than in the likeliest cover.

    A tone, a loop or a second quantisation makes twins differ by more than chance, in either direction. That
    dispersion, chi-squared over its degrees of freedom, divides the ratio. Where it is high, the ratio is 0.
    """
    quieter, louder = counts[:, ::2], counts[:, 1::2]
    sums = quieter + louder
    used = sums >= _FEWEST_IN_A_PAIR
    used[:, 0] = False  # gates and converters add zeros
    odds = _cover_odds(sums, _ladder(codec))
    # A cover gives the twins the chances exp(±odds/2) / (2·cosh(odds/2)), and embedding gives each a half.
    by_pair = sums[:, None] * np.log(np.cosh(odds / 2)) - (louder - quieter)[:, None] * odds / 2
    ratios = by_pair.sum(-1, where=used[:, None]).min(1)
    chi_squared = (np.square(louder - quieter) / np.maximum(sums, 1)).sum(-1, where=used)
    dispersion = chi_squared / np.maximum(used.sum(-1), 1)
    return np.where(dispersion < _MOST_DISPERSION, ratios / np.maximum(dispersion, 1), 0)


def _runs(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first rows and the ends of runs of ever fewer rows, each overlapping the next by about four fifths."""
    firsts, ends, length = [], [], count
    while length >= _SHORTEST_RUN:
        starts = [*range(0, count - length, max(length // 5, 1)), count - length]
        firsts += starts
        ends += [start + length for start in starts]
        length = length * 4 // 5
    return np.array(firsts, int), np.array(ends, int)


class TwinCounts:
    """Counts the codes in one stream's noise, and keeps the strongest run of about each minute of it."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._rows: list[tuple[int, int, np.ndarray]] = []  # the start and end in steps, and the counts
        self._earlier: list[Run] = []
        self._samples = 0
        self.applies = codec.step_bytes == 1  # in 16-bit noise, twins are as good as equally common in a cover too

    @property
    def threshold(self) -> float:
        """On a run's score. More noise has more runs to try, and a cover's pass with a chance under exp(-score)."""
        return _THRESHOLD + math.log(max(self._samples * self._codec.step_seconds / _SECONDS_AT_THRESHOLD, 1))

    def add(self, window: Window, is_noise: np.ndarray) -> None:
        """`is_noise`, bool `[frames]`, marks the frames to count."""
        per_frame = self._codec.steps_per_frame
        noisy = np.flatnonzero(is_noise)
        if len(noisy) < _LEAST_NOISE_FRAMES:
            return
        frames = window.payload.reshape(-1, per_frame)
        row_of_frame = (noisy - noisy[0]) // _ROW_FRAMES
        for chosen in np.split(noisy, np.flatnonzero(np.diff(row_of_frame)) + 1):
            by_code = np.bincount(frames[chosen].ravel(), minlength=2 * _MAGNITUDES)
            counts = by_code[_ladder(self._codec).codes].sum(0)
            start, end = (window.start + int(frame) * per_frame for frame in (chosen[0], chosen[-1] + 1))
            self._rows.append((start, end, counts))
            self._samples += len(chosen) * per_frame
        if len(self._rows) >= _ROWS_TESTED_TOGETHER:
            self._earlier, self._rows = self.strongest(), self._rows[-_ROWS_KEPT:]

    def strongest(self) -> list[Run]:
        """Those that speak for embedding at all."""
        if len(self._rows) < _SHORTEST_RUN:
            return self._earlier
        starts, ends, counts = zip(*sorted(self._rows, key=lambda row: row[0]), strict=True)
        so_far = np.cumsum([np.zeros(_MAGNITUDES), *counts], 0)
        first_rows, end_rows = _runs(len(counts))
        in_runs = so_far[end_rows] - so_far[first_rows]
        scores = log_ratios(in_runs, self._codec)
        best = scores.argmax()
        steps = starts[first_rows[best]], ends[end_rows[best] - 1], int(in_runs[best].sum())
        run = Run(float(scores[best]), *(count * self._codec.step_seconds for count in steps))
        return [*self._earlier, run] if run.score > 0 else self._earlier
