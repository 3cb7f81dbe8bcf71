"""What each packet's payload type stands for: by the user's word, by SDP, or by RFC 3551's table."""

from collections.abc import Iterable, Mapping

import numpy as np

from keras_steg.codecs import CODECS
from keras_steg.formats.captures.sip.dialogs import Announcement
from keras_steg.formats.captures.sip.sdp import Encoding

EVENTS, REDUNDANT = Encoding("telephone-event"), Encoding("red")
REPAIR = ("ulpfec", "flexfec", "flexfec-03", "parityfec", "1d-interleaved-parityfec", "x-ulpfecuc", "rtx")
NOT_AUDIO = (EVENTS.name, "tone", "cn", *REPAIR)

_STATIC = {
    3: "gsm", 4: "g723", 5: "dvi4", 6: "dvi4", 7: "lpc", 9: "g722", 10: "l16", 11: "l16", 12: "qcelp", 13: "cn",
    14: "mpa", 15: "g728", 19: "cn", 26: "jpeg", 31: "h261", 32: "mpv", 33: "mp2t", 34: "h263",
}  # fmt: skip
_EVENT_BYTES = (1, 4, 8, 14)  # a keep-alive, and RFC 4733's events, bare and with SRTP's tags
# Larger packets under these names hold something else, and must not pass uncounted in a clean call.
_SMALL, _LARGEST_EVENT_BYTES = (EVENTS.name, "tone", "cn"), 48
_IN_FLIGHT_SECONDS = 1.0


def _normalised(encoding: Encoding) -> Encoding:
    """One of our codecs gets its own name and no clock rate; the same name at another rate is not that codec."""
    for codec in CODECS.values():
        is_named = encoding.name in (codec.name, *codec.rtp_names)
        if is_named and encoding.clock_rate in (None, codec.clock_rate) and encoding.channels == 1:
            return Encoding(codec.name)
    return Encoding(encoding.name) if encoding.name in (REDUNDANT.name, *NOT_AUDIO) else encoding


def _static(payload_type: int) -> Encoding | None:
    ours = (codec.name for codec in CODECS.values() if codec.payload_type == payload_type)
    name = next(ours, _STATIC.get(payload_type))
    return Encoding(name) if name else None


class PayloadTypes:
    """For one stream. A payload type that nothing names has its number for a name."""

    def __init__(self, by_hand: Mapping[int, str]) -> None:
        self._by_hand = by_hand
        self._groups: list[list[Announcement]] = []
        self._in_force: dict[int, Announcement] = {}  # by payload type
        self._last_sizes: dict[int, int] = {}

    def update(self, groups: Iterable[list[Announcement]]) -> None:
        """Of these groups of announcements, the first that names a payload type decides on it."""
        self._groups = list(groups)

    def named(self) -> set[int]:
        """The payload types that have a known meaning."""
        announced = (one.media.encodings for group in self._groups for one in group)
        return {*self._by_hand, *filter(_static, range(128))}.union(*announced)

    def encodings(self, table: np.ndarray) -> dict[Encoding, np.ndarray]:
        """Which of the packets, rows of `PACKET`, are in each encoding."""
        found: dict[Encoding, np.ndarray] = {}
        payload_types, sizes = table["payload_type"], table["size"]

        def add(encoding: Encoding, chosen: np.ndarray) -> None:
            if encoding.name in _SMALL and (is_oversized := chosen & (sizes > _LARGEST_EVENT_BYTES)).any():
                add(Encoding(f"oversized-{encoding.name}"), is_oversized)
                chosen = chosen & ~is_oversized
            if chosen.any():
                found[encoding] = found[encoding] | chosen if encoding in found else chosen

        add(EVENTS, sizes == 0)  # a keep-alive
        for payload_type in np.flatnonzero(np.bincount(payload_types)).tolist():
            chosen = (payload_types == payload_type) & (sizes > 0)
            if payload_type in self._by_hand:
                add(_normalised(Encoding(self._by_hand[payload_type])), chosen)
            elif announcements := self._naming(payload_type):
                for announcement, in_force in self._in_turn(payload_type, announcements, table, chosen):
                    add(_normalised(announcement.media.encodings[payload_type]), in_force)
            elif static := _static(payload_type):
                add(static, chosen)
            else:
                add(EVENTS, chosen & np.isin(sizes, _EVENT_BYTES))
                add(Encoding(str(payload_type)), chosen & ~np.isin(sizes, _EVENT_BYTES))
        return found

    def _naming(self, payload_type: int) -> list[Announcement]:
        groups = ([one for one in group if payload_type in one.media.encodings] for group in self._groups)
        return next(filter(None, groups), [])

    def _in_turn(
        self, payload_type: int, announcements: list[Announcement], table: np.ndarray, chosen: np.ndarray
    ) -> Iterable[tuple[Announcement, np.ndarray]]:
        """The packets for which each announcement holds, as a re-INVITE may give a payload type another meaning.

        The sender changes over some time after the offer. That shows in the packets' size or, where both encodings
        have the same, is taken to happen with the answer.
        """
        rows = np.flatnonzero(chosen)
        if not len(rows):
            return
        numbers, times, sizes = (table[column][rows] for column in ("number", "time", "size"))
        resized = sizes != np.append(self._last_sizes.get(payload_type, sizes[0]), sizes[:-1])
        self._last_sizes[payload_type] = int(sizes[-1])

        before_first = [one for one in announcements if one.moment.number <= numbers[0]] or announcements[:1]
        in_force = self._in_force.get(payload_type)
        current = in_force if in_force and in_force in announcements else before_first[-1]
        for later in announcements:
            is_same = later.media.encodings[payload_type] == current.media.encodings[payload_type]
            if is_same or later.moment <= current.moment:
                continue
            is_after, agreed = numbers > later.moment.number, later.answered or later.moment.time
            changed = is_after & resized & (times < agreed + _IN_FLIGHT_SECONDS)
            if not changed.any():
                changed = is_after & (times >= agreed)
            if changed.any():
                earlier = chosen & (np.arange(len(table)) < rows[changed.argmax()])
                yield current, earlier
                current, chosen = later, chosen & ~earlier
        self._in_force[payload_type] = current
        yield current, chosen
