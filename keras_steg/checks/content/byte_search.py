"""Examines any run of bytes for meaning: payloads, a field of each packet, stray datagrams, or a file's parts."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from keras_steg.checks.check import Context, Finding
from keras_steg.checks.content.layouts import WHOLE_BYTES, Carrier, Layout, packet_layouts
from keras_steg.checks.content.messages import RECOVERED_BYTES, Messages, Rows, Spans, with_span
from keras_steg.checks.content.search import Match, search

__all__ = ["RECOVERED_BYTES", "ByteSearch", "Rows", "Spans", "with_span"]

# The longest strides, in samples. Each stride adds to the time, so a scan seeks the long ones only at a file's start.
LONGEST_STRIDE, _LONGEST_AT_A_FILES_START, _LONGEST_TO_RECOVER = 32, 256, 1024


class _Window(NamedTuple):
    """A search starts when so many bytes or packets are new, whichever comes first."""

    size: int
    packets: int


_PACKET_WINDOW, _FILE_WINDOW = _Window(2**19, 8000), _Window(2**20, 2**20)
_LIVE_WINDOW = _PACKET_WINDOW._replace(packets=250)  # 5 s of speech
_RECOVERY_WINDOW = _Window(RECOVERED_BYTES, 2**20)
# The end of a window is searched again with the next, so that a short text isn't cut in two: 40 characters in one
# bit of each packet, and 60 in one bit of every 32nd byte.
_OVERLAP_PACKETS = 8 * 40
_LEAST_OVERLAP, _MOST_OVERLAP = LONGEST_STRIDE * 8 * 60, 2**16  # bytes
_LEAST_IN_BACKGROUND = 2**15  # bytes; a search of fewer is mostly Python, which threads don't speed up


class ByteSearch:
    """Looks for text, files and IP packets in one sequence of bytes, which may come in pieces of any size.

    It searches window by window. Where a window ends depends on the bytes alone, never on the pieces.

    Args:
        layouts: What is read on every byte, beside the strides.
        sample_bytes: The size of a sample of PCM. Strides count samples.
        by_packet: False for a file's audio, whose rows are mere blocks.
    """

    def __init__(
        self,
        context: Context,
        layouts: tuple[Layout, ...] = packet_layouts(),
        sample_bytes: int = 1,
        by_packet: bool = True,
    ) -> None:
        self._recovering, self._by_packet = context.recovering, by_packet
        self._sample_bytes = sample_bytes
        self._layouts = layouts
        self._usual_window = (_LIVE_WINDOW if context.live else _PACKET_WINDOW) if self._by_packet else _FILE_WINDOW
        self._window = self._usual_window
        self._awaited: tuple[Layout, ...] = ()  # for `recover`: what showed something, and is yet to be read
        self._held: list[Rows] = []
        self._origin = 0  # the bytes before those that are held
        self._old_rows = self._new_rows = self._new_bytes = 0  # of those held: searched before, and not yet
        self._messages = Messages(context.recovering)
        self._background = context.background
        self._running: Future[None] | None = None  # the search of the newest window

    def add(self, rows: Rows) -> None:
        """Takes the bytes of several packets."""
        if not len(rows.data):
            return
        self._held.append(rows if rows.sizes.all() else rows.without_empty())
        self._new_bytes += len(rows.data)
        self._new_rows += len(self._held[-1].sizes)
        while self._new_bytes >= self._window.size or self._new_rows >= self._window.packets:
            self._search_window(is_last=False)

    def add_bytes(self, data: bytes, seconds: float = 0.0, number: int = 0) -> None:
        """Takes the bytes of one packet, or of a part of a file, whose `number` is 0."""
        self.add(Rows(np.frombuffer(data, np.uint8), np.array([len(data)]), np.array([seconds]), np.array([number])))

    def close(self) -> None:
        """Searches what is left."""
        if self._new_rows:
            self._search_window(is_last=True)
        self._held, self._new_rows = [], 0

    def _longest_stride(self, carrier: Carrier) -> int:
        if self._recovering:
            return _LONGEST_TO_RECOVER
        return LONGEST_STRIDE if self._by_packet or carrier.origin else _LONGEST_AT_A_FILES_START

    def _search_window(self, is_last: bool) -> None:
        held = Rows.joined(self._held)
        filling = int(held.sizes[self._old_rows :].cumsum().searchsorted(self._window.size)) + 1
        end = self._old_rows + min(filling, self._window.packets, self._new_rows)
        rows = held.part(0, end)
        sizes = rows.sizes if self._by_packet else np.array([len(rows.data)])
        # For `recover`, what was seen in the overlap is read again with what follows.
        searched = 0 if self._recovering else int(rows.sizes[: self._old_rows].sum())
        carrier = Carrier(rows.data, sizes, self._origin, searched, self._sample_bytes)
        self._wait()  # for what the window before has shown
        if self._recovering and self._window is self._usual_window and not is_last:
            if matches := self._matches(carrier):
                self._held, self._window = [held], _RECOVERY_WINDOW  # it is read in one piece, when all of it is there
                self._awaited = tuple(dict.fromkeys(match.layout._replace(msb_first=False) for match in matches))
                return
        elif self._background and len(rows.data) >= _LEAST_IN_BACKGROUND:
            self._running = self._background.submit(self._read, carrier, rows)
        else:
            self._read(carrier, rows)
        if not is_last:
            self._move_on(held, rows)

    def _matches(self, carrier: Carrier) -> list[Match]:
        return search(carrier, self._layouts + self._awaited, self._longest_stride(carrier), self._messages.known)

    def _read(self, carrier: Carrier, rows: Rows) -> None:
        self._messages.add(self._matches(carrier), rows, carrier.origin)

    def _wait(self) -> None:
        if self._running:
            self._running.result()

    def _move_on(self, held: Rows, window: Rows) -> None:
        """Keeps the end of the window, and what is held beyond it."""
        first, end = self._start_of_overlap(window), len(window.sizes)
        self._window = self._usual_window
        self._held = [Rows(*(column.copy() for column in held.part(first, len(held.sizes))))]
        self._origin += int(window.sizes[:first].sum())
        self._old_rows, self._new_rows = end - first, len(held.sizes) - end
        self._new_bytes = len(held.data) - len(window.data)

    def _start_of_overlap(self, rows: Rows) -> int:
        """The first of a window's rows to be searched again."""
        to_the_end = rows.sizes[::-1].cumsum()
        size = np.clip(to_the_end[:_OVERLAP_PACKETS][-1], _LEAST_OVERLAP, _MOST_OVERLAP)
        first = len(rows.sizes) - int(to_the_end.searchsorted(size, "right"))
        # `recover` may see a message only well after its start, so it keeps all that was new.
        return min(first, self._old_rows) if self._recovering else first

    def findings(self, method: str, where: str, unit: str = "packet") -> list[Finding]:
        """One for each layout that showed something. `where` names the bytes, and `unit` what a row is."""

        def describe(layout: Layout) -> tuple[str, str]:
            return method, where if layout == WHOLE_BYTES else f"{layout.describe(unit)}, in {where}"

        return self.findings_by(describe)

    def findings_by(self, describe: Callable[[Layout], tuple[str, str] | None]) -> list[Finding]:
        """Likewise. `describe` gives a layout's method and its place in words, or None to leave it out."""
        self._wait()
        return self._messages.findings(describe)
