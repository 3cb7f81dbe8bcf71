"""Searches a stream's bytes window by window, and joins what the windows show into findings."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from keras_steg.checks.check import Finding, Reading
from keras_steg.checks.content import ip_packets
from keras_steg.checks.content.rules import Carrier, Rule
from keras_steg.checks.content.search import TEXT_KINDS, Hit, Plan, Way, search
from keras_steg.checks.spans import NEAR_SECONDS, union

RECOVERED_BYTES = 2**24  # of a carrier that are read in one piece for `recover`, and of what is kept of a message
_PREVIEW_BYTES = 1024
_MOST_MESSAGES, _MOST_SPANS = 16, 16

Spans = tuple[tuple[float, float], ...]


class Window(NamedTuple):
    """How many bytes, or packets, start a search, and how many at most are searched again with the next ones."""

    new_bytes: int
    new_packets: int
    kept_bytes: int
    kept_packets: int


class Rows(NamedTuple):
    """Bytes with their places in time. A row is a packet, or a block of a file. All but `data` are `[rows]`."""

    data: np.ndarray
    sizes: np.ndarray
    seconds: np.ndarray
    numbers: np.ndarray  # of the packets; 0 in a file


def with_span(spans: Spans, start: float, end: float) -> Spans:
    """The stretches and one more, in seconds. A capture's clock may run backwards, so its ends come in any order."""
    new = sorted(round(max(seconds, 0.0), 2) for seconds in (start, end))
    return tuple((first, last) for first, last in union([*spans, new], NEAR_SECONDS, _MOST_SPANS))


@dataclass
class _Message:
    """A file, or all the text or all the IP packets that one way of reading gives."""

    way: Way
    kind: str
    exact: bool = True
    size: int = 0
    bits: float = 0.0
    last_position: int = -1
    count: int = 0
    pieces: list[bytes] = field(default_factory=list)
    spans: Spans = ()
    packets: tuple[int, int] | None = None

    def name(self) -> str:
        if self.kind == ip_packets.KIND:
            return "an IP packet" if self.count == 1 else f"{self.count} IP packets"
        return self.kind if self.kind in TEXT_KINDS else f"a file of the type {self.kind}"

    def reading(self, where: str) -> Reading:
        if self.kind == ip_packets.KIND:
            return Reading(ip_packets.as_capture(self.pieces), self.kind, where)
        if self.count > 1:
            where += f"; {self.count} pieces, joined"
        elif not self.exact:
            where += "; nothing marks its end"
        return Reading(b"".join(self.pieces), self.kind, where)


class Trail:
    """The meaning in one sequence of bytes, such as a stream's payloads or its padding.

    `plan` may be a function of a window's bytes and its number.
    """

    def __init__(
        self, plan: Plan | Callable[[Carrier, int], Plan], window: Window, recovering: bool, by_packet: bool
    ) -> None:
        self._plan, self._window, self._recovering, self._by_packet = plan, window, recovering, by_packet
        self._held: list[Rows] = []
        self._windows = self._origin = self._new_bytes = self._new_rows = 0
        self._gathering = False  # for `recover`: something was seen, and is read when all of it is there
        self._known: set[tuple[Way, str]] = set()
        self._messages: dict[tuple[Way, str, int], _Message] = {}

    def add(self, rows: Rows) -> None:
        self._held.append(rows)
        self._new_bytes += len(rows.data)
        self._new_rows += len(rows.sizes)
        if self._gathering:
            due = self._new_bytes >= RECOVERED_BYTES or self._new_rows >= RECOVERED_BYTES // 16
        else:
            due = self._new_bytes >= self._window.new_bytes or self._new_rows >= self._window.new_packets
        if due:
            self._search(last=False)

    def close(self) -> None:
        if self._new_bytes or self._gathering:
            self._search(last=True)
        self._held = []

    def _search(self, last: bool) -> None:
        rows = self._held[0] if len(self._held) == 1 else Rows(*map(np.concatenate, zip(*self._held, strict=True)))
        carrier = Carrier(rows.data, rows.sizes if self._by_packet else None, self._origin)
        plan = self._plan if isinstance(self._plan, Plan) else self._plan(carrier, self._windows)
        hits = search(carrier, plan, self._known)
        for hit in hits:
            if len(self._known) < _MOST_MESSAGES:
                self._known.add((hit.way, "text" if hit.kind in TEXT_KINDS else hit.kind))
        fresh, self._new_bytes, self._new_rows = self._new_rows, 0, 0
        if hits and self._recovering and not self._gathering and not last:
            self._held, self._gathering = [rows], True
            return
        self._gathering, self._windows = False, self._windows + 1
        ends = rows.sizes.cumsum()
        for hit in hits:
            self._note(hit, rows, ends)
        if not last:
            self._keep_tail(rows, ends, fresh)

    def _keep_tail(self, rows: Rows, ends: np.ndarray, fresh: int) -> None:
        by_bytes = int(ends.searchsorted(len(rows.data) - self._window.kept_bytes, "right"))
        dropped = max(by_bytes, len(ends) - self._window.kept_packets)
        if self._recovering:  # a message may be seen only well after its start
            dropped = min(dropped, len(ends) - fresh)
        cut = int(ends[dropped - 1]) if dropped else 0
        self._held = [Rows(rows.data[cut:].copy(), *(column[dropped:].copy() for column in rows[1:]))]
        self._origin += cut

    def _note(self, hit: Hit, rows: Rows, ends: np.ndarray) -> None:
        is_file = hit.kind not in (*TEXT_KINDS, ip_packets.KIND)
        key = (hit.way, "text" if hit.kind in TEXT_KINDS else hit.kind, int(hit.positions[0]) if is_file else 0)
        if key not in self._messages and len(self._messages) == _MOST_MESSAGES:
            return
        message = self._messages.setdefault(key, _Message(hit.way, hit.kind))
        seen = int(hit.positions.searchsorted(message.last_position, "right"))  # windows overlap
        if seen == len(hit.data) or (seen and hit.kind == ip_packets.KIND):
            return
        if message.size < (RECOVERED_BYTES if self._recovering else _PREVIEW_BYTES):
            message.pieces.append(hit.data[seen:] if self._recovering else hit.data[seen : seen + _PREVIEW_BYTES])
        message.size += len(hit.data) - seen
        message.count += not seen
        message.bits += hit.bits
        message.exact = hit.exact
        message.last_position = int(hit.positions[0 if hit.kind == ip_packets.KIND else -1])
        first, last = ends.searchsorted(hit.positions[[seen, -1]] - self._origin, "right").clip(max=len(ends) - 1)
        message.spans = with_span(message.spans, float(rows.seconds[first]), float(rows.seconds[last]) + 0.02)
        if self._by_packet:
            numbers = [*(message.packets or ()), *rows.numbers[[first, last]].tolist()]
            message.packets = (min(numbers), max(numbers))

    def findings(
        self, describe: Callable[[Rule], tuple[str, str]], is_wanted: Callable[[Rule], bool] = lambda rule: True
    ) -> list[Finding]:
        """One for each way of reading that showed something. `describe` gives a rule's method, and its words."""
        found = []
        for way in dict.fromkeys(way for way, _, _ in self._messages if is_wanted(way.rule)):
            messages = [message for message in self._messages.values() if message.way == way]
            messages.sort(key=lambda message: (-message.size, message.kind in TEXT_KINDS))
            method, places = describe(way.rule)
            where, chief = places + _order(way), messages[0]
            names = " and ".join(dict.fromkeys(message.name() for message in messages[:3]))
            score = round(math.log(2) * sum(message.bits for message in messages), 2)
            readings = tuple(message.reading(where) for message in messages)
            detail = f"{names} in {places}"
            found.append(Finding(method, score, chief.spans, detail, chief.packets, chief.size, None, readings))
        return found


def _order(way: Way) -> str:
    if way.rule.bits == 8:
        return ", with the bits reversed" if way.msb_first else ""
    within = f", taken from the {'highest down' if way.rule.high_first else 'lowest up'}" if way.rule.bits > 1 else ""
    return f"{within}, with each byte's {'highest' if way.msb_first else 'lowest'} bit first"
