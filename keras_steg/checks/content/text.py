"""Tells text from signals whose bytes happen to be printable, and finds where it begins and ends.

Evidence is counted in bits: how much shorter a string's code is as text than as something else. A string that the
other thing made saves b bits with a chance of at most 2^-b, whatever the model of text (Kraft's inequality).
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keras_steg.checks.content import text_styles

SHORTEST = 32  # bytes

# An hour of G.711 is read in about 2^37 ways: positions, rules, bit orders, styles and lengths. A year of it has 2^50,
# so random bytes pass with a chance of 2^-22 in a year.
BITS_OVER_NOISE = 72
# No model of a signal is exact, so this rests on measurement: see tools/measure_tools.py.
BITS_OVER_SIGNALS = 44

WINDOWS = (SHORTEST, 48, 64, 128, 256)
_MOST_JUDGED = 2048  # bytes of one run
_MOST_COST = 6.6  # bits a byte; any printable bytes can be coded in that
_WORTH_KEEPING, _DEAREST = 9, 17  # bits: a byte at the edge that costs less is kept, and none counts for more
_FEWEST_DIFFERENT = 9
_LEAST_STEP = 6  # from one byte to the next, on average; prose has about 30, and hex in capitals 8
_PROMISING_BITS = 12
_FEWEST_BITS = 40  # over noise, for a run to be weighed at all
# Steps that are mostly small, with a few leaps: the chance of a step d is 4 / (2 (|d| + 4)^2).
_STEP_COSTS = np.log2(2 * (np.arange(256) + 4.0) ** 2 / 4).astype(np.float32)
_RUN = re.compile(
    rb"(?:[\t\n\r -~]+|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|\xf0[\x80-\xbf]{3})++",
)
_MAYBE_TEXT = bytes(byte in b"\t\n\r" or (32 <= byte <= 0xF0 and byte != 127) for byte in range(256))


class Passage(NamedTuple):
    start: int
    end: int
    kind: str
    bits: float


class Evidence(NamedTuple):
    """Each is `[strings]`."""

    over_noise: np.ndarray  # bits; a repetition adds nothing, because periodic signals repeat
    over_signals: np.ndarray  # bits, over the best of several models of a signal
    styles: np.ndarray


def _independent_bits_cost(strings: np.ndarray) -> np.ndarray:
    """Each of a byte's bits is a biased coin, as in a codec's fields. Learning a bias costs half of log2(length)."""
    length = strings.shape[1]
    ones = (np.unpackbits(strings[..., None], axis=-1).sum(1) + 0.5) / (length + 1)
    entropies = -ones * np.log2(ones) - (1 - ones) * np.log2(1 - ones)
    return length * entropies.sum(1) + 4 * np.log2(length)


def _few_values_cost(ordered: np.ndarray) -> np.ndarray:
    """A byte is likely in proportion to how often it has come so far, with a weight of 8 spread over all 256."""
    places = np.arange(ordered.shape[1])
    first_of_value = np.maximum.accumulate(places * (ordered != np.roll(ordered, 1, 1)), axis=1)
    return -np.log2((places - first_of_value + 8 / 256) / (places + 8)).sum(1)


def _waveform_cost(strings: np.ndarray) -> np.ndarray:
    """The bytes are samples that stay within a range or a few bands, or lie near the one 1, 2 or 3 places before."""
    length = strings.shape[1]
    values = np.stack([strings, strings ^ 0x55]).astype(np.int16)  # A-law inverts every other bit
    found = [length * np.log2(np.ptp(values, axis=2) + 1.0)]
    for lag in (1, 2, 3):
        steps = np.abs(values[..., lag:] - values[..., :-lag])
        # A Laplace distribution with the mean deviation d has the entropy log2(2 e d).
        found.append((length - lag) * np.log2(2 * np.e * steps.mean(2) + 1) + 8 * lag)
        found.append(_STEP_COSTS.take(steps).sum(2) + 8 * lag)
    bands = (strings[..., None] >> 4 == np.arange(16)).sum(1)
    in_bands = 4 * length - (bands * np.log2(np.maximum(bands, 1) / length)).sum(1) + 3 * np.count_nonzero(bands, 1)
    return np.minimum(np.min(found, axis=(0, 1)) + 16, in_bands)  # 16 bits, or 3 for each band, name the model


def _is_new(strings: np.ndarray) -> np.ndarray:
    """bool `[strings, length]`: the byte and the two before it haven't come in this order before."""
    wide = strings.astype(np.int32)
    triples = wide[:, :-2] << 16 | wide[:, 1:-1] << 8 | wide[:, 2:]
    order = triples.argsort(axis=1, kind="stable")
    rows = np.arange(len(strings))[:, None]
    ordered = triples[rows, order]
    new = np.ones(strings.shape, bool)
    new[rows, order[:, 1:] + 2] = ordered[:, 1:] != ordered[:, :-1]
    return new


def weigh(strings: np.ndarray, waveform: bool) -> Evidence:
    """Weighs uint8 `[strings, length]`. `waveform` says whether the bytes may be samples as they stand."""
    by_style = text_styles.costs(strings)
    styles = by_style.sum(1).argmin(1)
    costs = by_style[np.arange(len(strings)), :, styles]
    signals = [
        _few_values_cost(np.sort(strings, axis=1)),
        _independent_bits_cost(strings),
        _independent_bits_cost(strings[:, 1:] ^ strings[:, :-1]) + 8,  # a pattern that drifts
    ]
    if waveform:
        signals.append(_waveform_cost(strings))
    return Evidence(((8 - costs) * _is_new(strings)).sum(1), np.min(signals, axis=0) - costs.sum(1), styles)


def promising(strings: np.ndarray, waveform: bool) -> np.ndarray:
    """int: which of the short excerpts, uint8 `[strings, length]`, are worth a closer look. Cheap tests come first."""
    length, chosen = strings.shape[1], np.arange(len(strings))
    if waveform:
        columns = strings.T.copy()
        steps = np.maximum(columns[1:], columns[:-1]) - np.minimum(columns[1:], columns[:-1])
        # Faint sound of one sign lies between @ and DEL. Text has spaces, digits or UTF-8.
        leaves_band = ((columns & 0xC0) != 0x40).any(0)
        chosen = np.flatnonzero(leaves_band & (steps.sum(0, np.uint16) >= _LEAST_STEP * length))
    if len(chosen):
        chosen = chosen[text_styles.total_costs(strings[chosen]).min(1) < _MOST_COST * length]
    if len(chosen):
        ordered = np.sort(strings[chosen], axis=1)
        chosen = chosen[(ordered[:, 1:] != ordered[:, :-1]).sum(1) >= _FEWEST_DIFFERENT - 1]
    if len(chosen):
        chosen = chosen[weigh(strings[chosen], waveform).over_signals > _PROMISING_BITS]
    return chosen


def _trimmed(run: np.ndarray) -> tuple[int, int, float]:
    """The part of a printable run that is likeliest as text, and its evidence over noise in bits.

    The carrier's own bytes may be printable around it.
    """
    best = text_styles.costs(run[:_MOST_JUDGED]).clip(max=_DEAREST).sum(0).argmin()
    styles = [number for number, kind in enumerate(text_styles.KINDS) if kind == text_styles.KINDS[best]]
    pieces = (text_styles.costs(run[at : at + 2**16]) for at in range(0, len(run), 2**16))  # to bound the memory
    gain = _WORTH_KEEPING - np.concatenate([costs.T[styles].min(0) for costs in pieces]).clip(max=_DEAREST)
    gain[2:][(run[2:] == run[1:-1]) & (run[2:] == run[:-2])] = -1  # silence is one byte repeated
    totals = np.concatenate([[0], gain.cumsum(dtype=np.float64)])
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: end + 1].argmin())
    return start, end, float(totals[end] - totals[start]) - (_WORTH_KEEPING - 8) * (end - start)


def _judged(run: np.ndarray, waveform: bool) -> tuple[float, str]:
    """The margin in bits by which the run's best window passes, and its kind."""
    margin, kind = -np.inf, "text"
    run = run[:_MOST_JUDGED]
    for length in sorted({min(length, len(run)) for length in WINDOWS}):
        evidence = weigh(sliding_window_view(run, length)[:: length // 4], waveform)
        margins = np.minimum(evidence.over_noise - BITS_OVER_NOISE, evidence.over_signals - BITS_OVER_SIGNALS)
        best = int(margins.argmax())
        if margins[best] > margin:
            margin, kind = float(margins[best]), text_styles.KINDS[evidence.styles[best]]
        if margin >= 0:
            break
    return margin, kind


def runs(spelt: np.ndarray, shortest: int) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch of printable UTF-8."""
    data = spelt.tobytes()
    for stretch in re.finditer(b"\1{%d,}" % shortest, data.translate(_MAYBE_TEXT)):
        for run in _RUN.finditer(data, *stretch.span()):
            if run.end() - run.start() >= shortest:
                yield run.span()


def judge(spelt: np.ndarray, start: int, end: int, waveform: bool) -> tuple[Passage, float]:
    """The text in a run, and the margin in bits by which it passes. Below 0, it proves nothing by itself."""
    first, last, bits = _trimmed(spelt[start:end])
    if bits < _FEWEST_BITS:
        return Passage(start, start, "text", 0.0), -np.inf
    margin, kind = _judged(spelt[start + first : start + last], waveform)
    return Passage(start + first, start + last, kind, bits), margin
