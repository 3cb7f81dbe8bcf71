"""How strongly a stream's evidence speaks for embedding, and where.

Frames of one call are not independent, and a clean talker can look like a very low rate for a whole hour.
So each method is tested against that rate, not against zero, and the longer a clean call, the safer it is.
"""

from dataclasses import dataclass

import numpy as np

from keras_steg.presets.rates import RATES

_PENALTY_PER_HALVING = 0.5
_MAX_SPANS = 64


@dataclass(frozen=True)
class Span:
    first: int  # block
    end: int
    likelihood: np.ndarray  # by rate


def contrast(likelihood: np.ndarray, clean_rate: float) -> np.ndarray:
    """`[..., rates]` against a cover, to the same against the best clean explanation; -inf for rates that are one."""
    clean = clean_rate >= RATES
    return np.where(clean, -np.inf, likelihood - likelihood.max(-1, keepdims=True, where=clean, initial=0))


def _penalty(total: int, length: int) -> float:
    """A long call has many short stretches, and one of them will look odd."""
    return 1 + _PENALTY_PER_HALVING * float(np.log2(total / length))


def score(likelihood: np.ndarray, clean_rate: float, total: int | None = None) -> float:
    """The strongest stretch of any length in `[blocks, rates]`, which is part of a stream of `total` blocks."""
    count, sums = len(likelihood), np.vstack([np.zeros(len(RATES)), np.cumsum(likelihood, 0)])
    best, length = -np.inf, count
    while length:
        starts = np.r_[0 : count - length : max(length // 4, 1), count - length]
        strongest = contrast(sums[starts + length] - sums[starts], clean_rate).max()
        best = max(best, strongest / _penalty(total or count, length))
        length = length // 2 if length > 2 else 0
    return float(best)


def spans(likelihood: np.ndarray, clean_rate: float, threshold: float) -> list[Span]:
    """The stretches that pass the threshold, each with the edges that fit it best."""
    found: list[Span] = []
    unexplored = [(0, len(likelihood))]
    while unexplored and len(found) < _MAX_SPANS:
        low, high = unexplored.pop(0)
        part = likelihood[low:high]
        if low == high or score(part, clean_rate, len(likelihood)) < threshold:
            continue
        baseline = part[:, np.searchsorted(RATES, clean_rate), None] if clean_rate else 0
        sums = np.vstack([np.zeros(len(RATES)), np.cumsum(part - baseline, 0)])[:, clean_rate < RATES]
        rises = sums - np.minimum.accumulate(sums)
        end, rate = np.unravel_index(rises.argmax(), rises.shape)
        first = int(sums[: max(end, 1), rate].argmin())
        end = max(int(end), first + 1)
        found.append(Span(low + first, low + end, part[first:end].sum(0)))
        unexplored += [(low, low + first), (low + end, high)]
    return sorted(found, key=lambda span: span.first)


def estimated_rate(likelihood: np.ndarray) -> float:
    belief = np.exp(likelihood - likelihood.max())
    return float(belief @ RATES / belief.sum())


def lowest_visible_rate(likelihood: np.ndarray, clean_rate: float, margin: float, allowed: float) -> float | None:
    """The lowest rate at which this stream's score would be about `margin`, and which its evidence speaks against.

    That score is how far the likelihood bends away from a straight line: its slope is only the talker's bias.
    `allowed` is the whole stream's allowance, which hides low rates where that bend is slight. It is no evidence
    against embedding, so it is added back.
    """
    total = likelihood.sum(0)
    bend = total[0] / RATES[0] * RATES - total
    hidden = clean_rate / RATES + allowed * RATES / (2 * np.maximum(bend, 1e-9))
    expected = bend * np.square(np.maximum(1 - hidden, 0))
    visible = (expected >= margin) & (contrast(total + allowed * RATES, clean_rate) < 0)
    visible = np.logical_and.accumulate(visible[::-1])[::-1]
    return float(RATES[visible.argmax()]) if visible.any() else None
