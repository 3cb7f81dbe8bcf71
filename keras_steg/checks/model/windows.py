"""Cuts a stream's segments into the windows that a model scores. No window crosses a gap."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keras_steg.presets.windowing import Windowing

_SHORTEST = 10  # frames; short segments are cut to multiples of this, so that they can share batches


@dataclass(frozen=True)
class Segment:
    """Whole frames with no gap between them."""

    start: int  # in frames since the stream began
    payload: np.ndarray
    packets: np.ndarray | None = None  # in a capture: the number of the packet that each frame came in
    continues: bool = False  # the stream's previous segment


@dataclass(frozen=True)
class Window:
    payload: np.ndarray
    counted: slice  # of its frames
    start: int  # of the counted frames, in the stream
    packets: np.ndarray | None  # of the counted frames


class Cutter:
    def __init__(self, windowing: Windowing, steps_per_frame: int) -> None:
        self._windowing, self._per_frame = windowing, steps_per_frame
        self._held: Segment | None = None
        self._counted = 0  # frames at the start of `_held` that earlier windows covered

    def _window(self, held: Segment, first: int, length: int, counted_end: int) -> Window:
        begin, self._counted = self._counted, counted_end
        payload = held.payload[first * self._per_frame : (first + length) * self._per_frame]
        packets = None if held.packets is None else held.packets[begin:counted_end]
        return Window(payload, slice(begin - first, counted_end - first), held.start + begin, packets)

    def add(self, segment: Segment) -> Iterator[Window]:
        if segment.continues and (held := self._held):
            packets = None if held.packets is None else np.concatenate([held.packets, segment.packets])
            segment = Segment(held.start, np.concatenate([held.payload, segment.payload]), packets)
        else:
            yield from self.finish()
        length, frames = self._windowing.length, len(segment.payload) // self._per_frame
        while (first := max(self._counted - self._windowing.before, 0)) + length <= frames:
            yield self._window(segment, first, length, first + length - self._windowing.after)
        dropped = max(min(first, frames - length), 0)  # keep enough for a last window of full length
        packets = None if segment.packets is None else segment.packets[dropped:]
        self._held = Segment(segment.start + dropped, segment.payload[dropped * self._per_frame :], packets)
        self._counted -= dropped

    def finish(self) -> Iterator[Window]:
        if held := self._held:
            frames = len(held.payload) // self._per_frame
            length = min(self._windowing.length, frames)
            if length < self._windowing.length:
                frames = length = length // _SHORTEST * _SHORTEST
            if length >= self._windowing.shortest and self._counted < frames:
                yield self._window(held, frames - length, length, frames)
        self._held, self._counted = None, 0
