"""Media that isn't read still gets a record: what SDP announced, and any steady flow of small datagrams."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from keras_steg.formats.captures.attribution import Attribution
from keras_steg.formats.captures.parts import Part
from keras_steg.formats.captures.sip.matching import Route
from keras_steg.formats.captures.sip.signalling import Signalling
from keras_steg.formats.events import Carriage, Closed, Event, Skipped, Stream

_IAX2_PORT = 4569
_KEEP_ALIVE_BYTES = 8
_FEWEST_BESIDE_RTP = 3  # datagrams
# Speech is sent in 8 or more small datagrams a second; 60 ms of G.711 in a tunnel is still small.
_SMALL_BYTES = 700
_STEADY_COUNT, _STEADY_SECONDS = 40, (0.15, 5.0)


class UnreadMedia:
    """The datagrams of one flow that are in no RTP stream."""

    def __init__(self, signalling: Signalling, route: Route, carriage: Carriage) -> None:
        self._signalling, self._route, self._carriage = signalling, route, carriage
        self._is_udp = carriage is not Carriage.TCP
        self._is_iax2 = self._is_udp and _IAX2_PORT in (route.source.port, route.destination.port)
        self._count = 0
        self._ends: np.ndarray | None = None  # the first and the last, as rows of `PACKET`
        self._recent_times = np.zeros(0)
        self._is_steady = False

    def add(self, table: np.ndarray) -> None:
        table = table[table["size"] > _KEEP_ALIVE_BYTES]
        if not len(table):
            return
        self._count += len(table)
        ends = table[[0, -1]]
        if self._ends is not None:
            ends[0] = self._ends[0]
        self._ends = ends
        # An IAX2 trunk puts many calls in a datagram, and a busy link sends them faster than one call would.
        times = np.append(self._recent_times, table["time"][(table["size"] <= _SMALL_BYTES) | self._is_iax2])
        spans = times[_STEADY_COUNT:] - times[:-_STEADY_COUNT]
        shortest = 0 if self._is_iax2 else _STEADY_SECONDS[0]
        self._is_steady |= bool(((spans >= shortest) & (spans <= _STEADY_SECONDS[1])).any())
        self._recent_times = times[-_STEADY_COUNT:].copy()

    def close(self, beside_rtp: bool) -> Iterator[Event]:
        if self._ends is None or (beside_rtp and self._count < _FEWEST_BESIDE_RTP):
            return
        if not (self._is_steady or beside_rtp or self._signalling.claims(self._route)):
            return
        attribution = Attribution(self._signalling, self._route, self._ends[0])
        attribution.adopt()
        if not (self._is_steady or beside_rtp or attribution.dialog):
            return
        source, destination, _ = self._route
        name = f"{source} > {destination} {'UDP' if self._is_udp else 'TCP'}"
        common = Stream(None, name, source=source, destination=destination, carriage=self._carriage)
        part = Part(None, self._refusal(bool(attribution.dialog)))
        yield part.describe(replace(common, call=attribution.call), self._ends)
        yield Skipped(part.stream.id, abs(float(np.diff(self._ends["time"])[0])), "not RTP over UDP")
        yield Closed(part.stream.id)

    def _refusal(self, is_announced: bool) -> str:
        if not self._is_udp:
            return f"{self._count} segments of media over TCP, which is not read"
        if self._is_iax2:
            return f"{self._count} datagrams of IAX2, which is not read"
        if is_announced:
            return f"{self._count} datagrams on ports that SDP announced are not RTP, as with T.38 fax"
        return f"a flow of {self._count} datagrams may be media, but is not RTP"
