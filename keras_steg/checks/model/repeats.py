"""Notices audio that a stream has sent before, byte for byte, as when a recording plays in a loop.

A repeat can hide nothing new. But whatever evidence the loop has by chance would add up with every turn.
"""

from collections import deque

import numpy as np

from keras_steg.checks.model.windows import Window
from keras_steg.codecs import Codec

_KEPT_WINDOWS = 8
_SHORTEST_SECONDS = 0.5  # of a repeat: embedding at a low rate leaves shorter stretches of a looped cover as they were


class Repeats:
    """Is shown only the windows whose evidence leans towards embedding, and remembers the last that were new."""

    def __init__(self, codec: Codec) -> None:
        self._shortest = codec.steps(_SHORTEST_SECONDS)
        self._kept: deque[bytes] = deque(maxlen=_KEPT_WINDOWS)

    def among(self, window: Window, starts: np.ndarray) -> np.ndarray:
        """bool: which of the window's blocks are repeats. `starts` has their first steps in the stream."""
        if window.received < self._shortest:
            return np.zeros(len(starts), bool)
        firsts = np.minimum(starts - window.start, window.received - self._shortest)
        data, step_bytes = window.payload.tobytes(), window.payload[0].nbytes
        kept = b"".join(self._kept)
        heard = kept + data
        begins = len(kept) + step_bytes * firsts
        repeated = np.array([self._came_before(heard, begin, step_bytes) for begin in begins.tolist()], bool)
        if not repeated.all():
            self._kept.append(data)
        return repeated

    def _came_before(self, heard: bytes, begin: int, step_bytes: int) -> bool:
        """Whether the half second from that byte on did."""
        end = begin + self._shortest * step_bytes
        return heard.find(heard[begin:end], 0, end - step_bytes) >= 0
