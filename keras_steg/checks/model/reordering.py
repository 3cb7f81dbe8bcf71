"""Tells from coded frames alone that their packets were reordered, as when a relay numbers them as they arrive."""

import heapq

import numpy as np

from keras_steg.checks.model.windows import Window
from keras_steg.codecs import Codec

_KEPT_WINDOWS = 16
_USUAL_PACKET_SECONDS = 0.02
_CONTEXT = 6  # frames on each side of two packets, which a decoder's memory reaches
_SWAPPED_SHARE = 0.1  # of the pairs of packets, in the hypothesis that is tested
# The log ratio must reach this, and this much more for each frame: embedding also makes some talkers a little rough.
_CONVINCING, _BIAS = 18.0, 0.007


def disorder(frames: np.ndarray, packet_frames: int, codec: Codec) -> float:
    """The log-likelihood ratio that some neighbouring packets have changed places, against none.

    Each pair is tried the other way round. If that makes the frames `g` less rough, it adds log(1 - s + s·exp(g)), for
    a share `s` of swapped pairs. Where the packets begin needn't be known: the likeliest beginning counts.
    """
    pair = 2 * packet_frames
    as_received = np.arange(-_CONTEXT, pair + _CONTEXT)
    swapped = as_received.copy()
    swapped[_CONTEXT:-_CONTEXT] = np.roll(np.arange(pair), packet_frames)
    firsts = np.arange(_CONTEXT, len(frames) - pair - _CONTEXT + 1)
    if not len(firsts):
        return 0.0
    gains = codec.roughness(frames[firsts[:, None] + as_received]) - codec.roughness(frames[firsts[:, None] + swapped])
    ratios = np.logaddexp(np.log(1 - _SWAPPED_SHARE), np.log(_SWAPPED_SHARE) + gains)
    return float(np.bincount(firsts % packet_frames, ratios, packet_frames).max())


class Suspects:
    """The frames of a stream's windows with the most evidence. Their order is examined only if that gives a finding."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._kept: list[tuple[float, bytes, int]] = []  # a heap of the evidence, the frames, and those in a packet

    def offer(self, window: Window, evidence: float) -> None:
        if evidence <= 0 or not self._codec.step_shape:
            return
        packet_frames = max(self._codec.steps(_USUAL_PACKET_SECONDS), 1)
        if window.packets:
            first, last = window.packets.ends.searchsorted([window.start, window.start + window.received], "right")
            packet_frames = max(round(window.received / max(last - first, 1)), 1)
        entry = (evidence, window.payload[slice(*window.counted)].tobytes(), packet_frames)
        (heapq.heappush if len(self._kept) < _KEPT_WINDOWS else heapq.heappushpop)(self._kept, entry)

    def reordered(self) -> bool:
        total = 0.0
        for _, stored, packet_frames in self._kept:
            frames = self._codec.from_bytes(stored)
            total += disorder(frames, packet_frames, self._codec) - _BIAS * len(frames)
        return total >= _CONVINCING
