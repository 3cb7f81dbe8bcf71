"""Sums the evidence of many windows' frames into half-second blocks, all at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_steg.checks.model.evidence import BLOCK_SECONDS, Blocks
from keras_steg.checks.model.weighed import Weighed
from keras_steg.checks.model.windows import Window
from keras_steg.checks.spans import best_stretch
from keras_steg.codecs import Codec
from keras_steg.presets.rates import BIT_RATES, RATES

_MOST_BIT_EVIDENCE = 3.0  # of one frame, so that a splice or a lost packet counts for little
_NUMBERS_IN_THE_CACHE = 50_000  # four float32 arrays of so many fit in the 1 MB that a core has


class Scored(NamedTuple):
    """One window, and what it adds to its stream's evidence.

    Attributes:
        counted_steps: `[frames]`: how many of each frame's steps are this window's to count.
        skipped: How many of those steps are left out of the `blocks`, by cause.
        burst_evidence: `[frames, families]`: the log ratio that the whole frame carries bits.
        peak: The largest sum of that over any run of frames.
    """

    window: Window
    weighed: Weighed
    blocks: Blocks
    counted_steps: np.ndarray
    skipped: dict[str, int]
    burst_evidence: np.ndarray
    peak: float


def _of_bits(evidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From `[windows, frames, places]` and `[windows, blocks, frames]` to `[windows, blocks, places, BIT_RATES]`.

    A hidden bit differs from the one that it replaces half of the time, so the log ratio is log(1 + r·(exp(e) - 1)/2).
    """
    sums = np.empty((*weights.shape[:2], evidence.shape[-1], len(BIT_RATES)), np.float16)
    together = _NUMBERS_IN_THE_CACHE // (evidence[0].size + 1) + 1
    for first in range(0, len(evidence), together):
        some = slice(first, first + together)
        rise = np.exp(evidence[some].clip(-np.inf, _MOST_BIT_EVIDENCE)) - 1
        for column, rate in enumerate(BIT_RATES.tolist()):
            sums[some, ..., column] = weights[some] @ np.log(rise * (rate / 2) + 1)
    return sums


def _blocks(
    windows: Sequence[Window],
    weighed: Weighed,
    bit_evidence: np.ndarray,
    edges: np.ndarray,
    shares: np.ndarray,
    codec: Codec,
) -> Blocks:
    """With `[windows, blocks]` for `[blocks]`. A frame belongs to the block in which it begins.

    Args:
        edges: `[windows, frames + 1]`: of the counted steps of each frame, in the stream.
        shares: `[windows, frames]`: how much of each frame counts.
    """
    starts = np.array([[window.start] for window in windows])
    numbers = (starts + codec.steps_per_frame * np.arange(shares.shape[1])) // codec.steps(BLOCK_SECONDS)
    numbers -= numbers[:, :1]
    in_block = numbers[:, None] == np.arange(numbers[:, -1].max() + 1)[:, None]  # [windows, blocks, frames]

    frames_in_block = in_block.sum(-1, dtype=np.int32)
    end_frames = frames_in_block.cumsum(-1)
    first_steps = np.take_along_axis(edges, end_frames - frames_in_block, 1)
    end_steps = np.take_along_axis(edges, end_frames, 1)
    first_packets, last_packets = np.zeros((2, *first_steps.shape), np.int64)
    for row, window in enumerate(windows):
        if window.packets:
            first_packets[row] = window.packets.at(first_steps[row])
            last_packets[row] = window.packets.at(end_steps[row] - 1)

    counted = in_block * shares[:, None]
    as_speech = counted * weighed.weight[:, None]

    def summed(values: np.ndarray, weights: np.ndarray = counted) -> np.ndarray:
        sums = weights @ values.reshape(*shares.shape, -1).astype(np.float32, copy=False)
        return sums.reshape(*first_steps.shape, *values.shape[2:])

    return Blocks(
        codec,
        first_steps,
        end_steps,
        first_packets,
        last_packets,
        frames=summed(np.ones_like(shares)),
        spoken=summed(weighed.is_speech),
        monotonous=summed(weighed.is_monotonous),
        weight=summed(weighed.weight),
        carrying=summed(weighed.matching_rate),
        matching=summed(weighed.matching),
        shown=summed(weighed.shown),
        of_speech=summed(weighed.likelihood, as_speech),
        of_background=summed(weighed.likelihood, counted - as_speech),
        of_bits=_of_bits(bit_evidence, as_speech * weighed.is_plain[:, None]),
    )


def tally(
    windows: Sequence[Window],
    weighed: Weighed,
    bit_evidence: np.ndarray,
    codec: Codec,
    burst_rate: float,
    ignores_robbed_bits: bool,
) -> list[Scored]:
    """For windows of one length, from any streams.

    `bit_evidence`, `[windows, frames, places]`, stands apart from what was `weighed`, as it is too large to keep.
    """
    starts, begins, ends = np.array([(window.start, *window.counted) for window in windows]).T[..., None]
    edges = starts + np.arange(0, len(windows[0].payload) + 1, codec.steps_per_frame).clip(begins, ends)
    counted_steps = np.diff(edges)
    is_kept, skipped = np.ones(counted_steps.shape, bool), {}
    for cause, is_left_out in weighed.left_out(ignores_robbed_bits).items():
        if is_left_out.any():
            skipped[cause] = counted_steps.sum(1, where=is_kept & is_left_out).tolist()
            is_kept &= ~is_left_out
    shares = (counted_steps * is_kept).astype(np.float32) / codec.steps_per_frame
    blocks = _blocks(windows, weighed, bit_evidence, edges, shares, codec)
    is_counted = blocks.first_steps < blocks.end_steps
    firsts, counts = is_counted.argmax(1).tolist(), is_counted.sum(1).tolist()

    evidence = weighed.likelihood[..., RATES.searchsorted(burst_rate)]
    burst_evidence = np.minimum(evidence, evidence * (weighed.trust * is_kept)[..., None])
    peaks = best_stretch(burst_evidence.swapaxes(0, 1)).total.max(1).tolist()
    return [
        Scored(
            window,
            weighed[row],
            blocks[row, firsts[row] : firsts[row] + counts[row]],
            counted_steps[row],
            {cause: steps[row] for cause, steps in skipped.items() if steps[row]},
            burst_evidence[row],
            peaks[row],
        )
        for row, window in enumerate(windows)
    ]
