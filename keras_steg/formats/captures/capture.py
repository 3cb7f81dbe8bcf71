"""From batches of packets to RTP streams. Memory follows the number of streams that are open."""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from ipaddress import ip_address
from itertools import pairwise
from time import monotonic

import numpy as np

from keras_steg.errors import InputError
from keras_steg.formats.captures.assembly import Assembler
from keras_steg.formats.captures.containers import Packets
from keras_steg.formats.captures.network import find_datagrams
from keras_steg.formats.captures.rtp import Endpoint, find_rtp, joined, split_key
from keras_steg.formats.captures.sequencing import Sequencer, distance
from keras_steg.formats.captures.sip import Signalling, find_sip
from keras_steg.formats.stream import Stream

MAX_OPEN_STREAMS = 50_000
IDLE_SECONDS = {"file": 120.0, "live": 30.0}
_HUNG_UP_IDLE_SECONDS = 1.0
_PACKETS_AT_A_TIME = 100  # of one stream in a file; fewer would spend the time on NumPy's overhead
_LIVE_SECONDS_AT_A_TIME = 0.1
_PAUSE_SECONDS = 0.5
_MAX_CANDIDATES = 100_000
_CANDIDATE_PACKETS = 16

# RFC 3551
_STATIC_TYPES = {
    0: "pcmu", 3: "gsm", 4: "g723", 5: "dvi4", 6: "dvi4", 7: "lpc", 8: "pcma", 9: "g722", 10: "l16", 11: "l16",
    12: "qcelp", 13: "cn", 14: "mpa", 15: "g728", 18: "g729", 26: "jpeg", 31: "h261", 32: "mpv", 33: "mp2t", 34: "h263",
}  # fmt: skip
_ALIASES = {"g729a": "g729", "g729b": "g729", "g729ab": "g729", "g.729": "g729", "g.729a": "g729", "g.729b": "g729"}
_EVENT_BYTES = (1, 4, 8, 14)  # a keep-alive, and RFC 4733's events, bare and with SRTP's tags


def _address(endpoint: Endpoint) -> str:
    address = ip_address(endpoint[0])
    return f"[{address}]:{endpoint[1]}" if address.version == 6 else f"{address}:{endpoint[1]}"


def _behaves_like_rtp(packets: np.ndarray) -> bool:
    """Sequence numbers rise in small steps, and timestamps keep pace."""
    sequences = packets["sequence"].tolist()
    ordered = sorted(zip((distance(n, sequences[0]) for n in sequences), packets["timestamp"].tolist(), strict=True))
    return sum(0 < b[0] - a[0] <= 16 and b[1] - a[1] & 0xFFFFFFFF < 2**20 for a, b in pairwise(ordered)) >= 3


class _Flow:
    def __init__(self, key: bytes, signalling: Signalling, payload_types: Mapping[int, str], idle: float) -> None:
        source, destination, ssrc = split_key(key)
        self._endpoints, self._signalling, self._by_hand = (destination, source), signalling, payload_types
        self._announced: dict[int, str] = {}
        self._sequencer = Sequencer()
        self._assembler = Assembler(f"{_address(source)} > {_address(destination)} {ssrc:#010x}")
        self._arrived: list[np.ndarray] = []
        self.call: dict[str, str] | None = None
        self.idle, self.held, self.seen, self.handed_over = idle, 0, 0.0, 0.0
        self.consult_signalling()

    def add(self, packets: np.ndarray) -> None:
        # A few packets may wait for long, and a view would keep their whole batch alive.
        self._arrived.append(packets if len(packets) >= _PACKETS_AT_A_TIME else packets.copy())
        self.held, self.seen = self.held + len(packets), float(packets["time"][-1])

    def consult_signalling(self) -> None:
        """The receiver's SDP counts first. Once the call is known, another that reuses the ports is ignored."""
        media = self._signalling.media(*self._endpoints)
        self.call = self.call or (media[0].call if media else None)
        for one in reversed(media):
            if self.call and one.call["id"] == self.call["id"]:
                self._announced.update(one.encodings)

    def _encodings(self, packets: np.ndarray) -> np.ndarray:
        kinds, events = packets["payload_type"], packets["size"] == 0  # a keep-alive
        names = np.empty(len(packets), object)
        for kind in set(kinds.tolist()):
            name = self._by_hand.get(kind) or self._announced.get(kind) or _STATIC_TYPES.get(kind)
            names[kinds == kind] = _ALIASES.get(name, name) if name else str(kind)
            if not name or name.startswith(("telephone-event", "cn/")):
                events |= (kinds == kind) & (bool(name) or np.isin(packets["size"], _EVENT_BYTES))
        names[events] = "telephone-event"
        return names

    def has_paused(self, now: float) -> bool:
        """A live stream's last words shouldn't wait for its next ones to be judged."""
        return not self.held and now - self._assembler.last_heard > _PAUSE_SECONDS

    def streams(self, final: bool, paused: bool = False) -> Iterator[Stream]:
        self.consult_signalling()
        packets = self._sequencer.order(joined(self._arrived), flush=final or paused)
        self._arrived, self.held, self.handed_over = [], 0, self.seen
        for stream in self._assembler.take(packets, self._encodings(packets), final, paused):
            stream.call = self.call
            yield stream


class _Demultiplexer:
    def __init__(self, payload_types: Mapping[int, str], live: bool) -> None:
        self._payload_types, self._live = payload_types, live
        self._idle = IDLE_SECONDS["live" if live else "file"]
        self._signalling = Signalling()
        self._flows: dict[bytes, _Flow] = {}
        self._candidates: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._hung_up: set[str] = set()
        self._clock, self._clock_set = 0.0, monotonic()
        self.count, self.found = 0, False
        self.undecoded: Counter[str] = Counter()

    def add(self, packets: Packets) -> Iterator[Stream]:
        if len(packets.times):
            yield from self._route(packets)
            self.count += len(packets.times)
            self._clock, self._clock_set = float(packets.times[-1]), monotonic()
        # On a quiet live link only the wall clock moves.
        now = self._clock + (monotonic() - self._clock_set if self._live else 0)
        for key, flow in list(self._flows.items()):
            if flow.call and flow.call["id"] in self._hung_up and self._live:
                flow.idle = _HUNG_UP_IDLE_SECONDS
            if now - flow.seen > flow.idle:
                yield from self._flows.pop(key).streams(final=True)
            elif flow.held >= _PACKETS_AT_A_TIME or (
                self._live and flow.held and now - flow.handed_over >= _LIVE_SECONDS_AT_A_TIME
            ):
                yield from flow.streams(final=False)
            if self._live and key in self._flows and flow.has_paused(now):
                yield from flow.streams(final=False, paused=True)
        self._hung_up.clear()

    def _route(self, packets: Packets) -> Iterator[Stream]:
        datagrams, flows = find_datagrams(packets, self.undecoded), self._flows
        messages = find_sip(packets, datagrams, self.count + 1)[::-1]
        for key, piece in find_rtp(packets, datagrams, self.count + 1, self.undecoded, self._idle):
            while messages and messages[-1][0] < piece["number"][0]:
                self._signal(messages.pop()[1])
            flow = flows.get(key)
            if flow and piece["time"][0] - flow.seen > flow.idle:
                yield from flows.pop(key).streams(final=True)
                flow = None
            if flow:
                flow.add(piece)
            else:
                self._consider(key, piece)
        for _, message in reversed(messages):
            self._signal(message)

    def _signal(self, message: bytes) -> None:
        if call := self._signalling.read(message):
            self._hung_up.add(call)

    def _consider(self, key: bytes, piece: np.ndarray) -> None:
        """A quarter of all UDP starts like RTP, so a stream must be announced or prove itself."""
        seen = joined([self._candidates.pop(key), piece]) if key in self._candidates else piece
        for start in range(0, len(seen) - 1, _CANDIDATE_PACKETS // 2):
            few = seen[start : start + _CANDIDATE_PACKETS]
            announced = few["payload_type"][-1] in _STATIC_TYPES and self._signalling.media(*split_key(key)[:2])
            if _behaves_like_rtp(few) or (announced and np.ptp(few["sequence"])):
                self._open(key, seen[start:])
                return
        self._candidates[key] = seen[-_CANDIDATE_PACKETS:].copy()
        if len(self._candidates) > _MAX_CANDIDATES:
            self._candidates.popitem(last=False)

    def _open(self, key: bytes, packets: np.ndarray) -> None:
        if len(self._flows) >= MAX_OPEN_STREAMS:
            number = packets["number"][0]
            raise InputError(f"more than {MAX_OPEN_STREAMS} streams are open at packet {number}: split by address")
        self._flows[key], self.found = _Flow(key, self._signalling, self._payload_types, self._idle), True
        self._flows[key].add(packets)

    def finish(self) -> Iterator[Stream]:
        while self._flows:
            yield from self._flows.pop(next(iter(self._flows))).streams(final=True)
        if self.undecoded:
            causes = ", ".join(f"{count} {cause}" for cause, count in self.undecoded.items())
            yield Stream(
                None, unsupported=f"{self.undecoded.total()} of {self.count} packets were not decoded: {causes}"
            )


def read_capture(
    batches: Iterable[Packets], payload_types: Mapping[int, str] | None = None, live: bool = False
) -> Iterator[Stream | None]:
    """Streams as they grow and end, and None after each batch. An error is raised after what came before it."""
    streams = _Demultiplexer(payload_types or {}, live)
    try:
        for packets in batches:
            yield from streams.add(packets)
            yield None
    except InputError:
        yield from streams.finish()
        raise
    yield from streams.finish()
    if not streams.found and not streams.undecoded:
        yield Stream(None, unsupported=f"no RTP stream was found in its {streams.count} packets")
