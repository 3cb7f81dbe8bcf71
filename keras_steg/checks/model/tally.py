"""Sums the evidence of many windows' frames into half-second blocks, all at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_steg.checks.model.evidence import BLOCK_SECONDS, LIKELIHOODS
from keras_steg.checks.model.weighing import Weighed
from keras_steg.checks.model.windows import Window
from keras_steg.codecs import Codec
from keras_steg.presets.rates import RATES


class Tally(NamedTuple):
    """What one window adds to its stream's evidence. Frames whose lowest bit flickers add nothing.

    Attributes:
        places: int `[blocks, 4]`: the first step, the first packet, the step after the last, and the last packet.
        sums: `[blocks, columns]`: the attributes of `Blocks` from `frames` on, in their order.
        counted_steps: `[frames]`: how many of each frame's steps are this window's to count.
        gained: The largest of the likelihoods of speech, over the whole window.
        leans: Whether its speech or its background speaks for any rate but the lowest, or it speaks for matching.
        peak: The largest sum of `burst_evidence` over any run of frames.
    """

    places: np.ndarray
    sums: np.ndarray
    counted_steps: np.ndarray
    gained: float
    leans: bool
    peak: float


def _sums(shares: np.ndarray, weighed: Weighed) -> np.ndarray:
    """`shares`, `[windows, blocks, frames]`, says how much of each frame counts in each block."""
    likelihood = weighed.likelihood.reshape(*weighed.weight.shape, -1)
    of_frames = weighed.is_speech, weighed.is_monotonous, weighed.weight
    of_windows = weighed.matching_rate[:, None], weighed.matching[:, None]
    counts = np.stack(np.broadcast_arrays(np.float32(1), *of_frames, *of_windows), -1)
    as_speech = shares * weighed.weight[:, None]
    return np.concatenate([shares @ counts, as_speech @ likelihood, (shares - as_speech) @ likelihood], -1)


def _peaks(evidence: np.ndarray) -> np.ndarray:
    """`[windows]`. The best run that ends at a frame begins where the running sum was lowest before it."""
    so_far = np.ascontiguousarray(evidence.swapaxes(1, 2)).cumsum(-1, dtype=float)
    return (so_far - np.minimum.accumulate(so_far, -1).clip(max=0)).max((1, 2))


def tally(windows: Sequence[Window], weighed: Weighed, codec: Codec) -> list[Tally]:
    """For windows of one length, from any streams."""
    per_frame, block_steps = codec.steps_per_frame, codec.steps(BLOCK_SECONDS)
    starts, begins, ends = np.array([(window.start, *window.counted) for window in windows]).T[..., None]
    edges = np.arange(0, len(windows[0].payload) + 1, per_frame)  # of the frames
    counted_edges = starts + edges.clip(begins, ends)
    counted_steps = np.diff(counted_edges)

    # A frame belongs to the block in which it begins.
    numbers = (starts + edges[:-1]) // block_steps
    numbers -= numbers[:, :1]
    in_block = numbers[:, None] == np.arange(numbers[:, -1].max() + 1)[:, None]  # [windows, blocks, frames]
    shares = (counted_steps * (weighed.flips == 0)).astype(np.float32) / per_frame
    sums = _sums(in_block * shares[:, None], weighed)
    of_speech = sums[..., LIKELIHOODS : LIKELIHOODS + weighed.likelihood[0, 0].size]

    frames_in_block = in_block.sum(-1, dtype=np.int32)
    end_frames = frames_in_block.cumsum(-1)
    places = np.zeros((*end_frames.shape, 4), np.int64)
    places[..., 0] = np.take_along_axis(counted_edges, end_frames - frames_in_block, 1)
    places[..., 2] = np.take_along_axis(counted_edges, end_frames, 1)
    outer_steps = places[..., ::2] - [0, 1]  # each block's first and last
    for row, window in enumerate(windows):
        if window.packets:
            places[row, :, 1::2] = window.packets.at(outer_steps[row])

    is_counted = places[..., 0] < places[..., 2]
    gains, peaks = of_speech.sum(1).max(1).tolist(), _peaks(weighed.burst_evidence).tolist()
    by_rate = sums[..., LIKELIHOODS:].sum(1).reshape(len(windows), -1, len(RATES))
    leans = ((by_rate[..., 1:] > 0).any((1, 2)) | (weighed.matching > 0)).tolist()
    return [
        Tally(places[row][kept], sums[row][kept], counted_steps[row], gains[row], leans[row], peaks[row])
        for row, kept in enumerate(is_counted)
    ]
