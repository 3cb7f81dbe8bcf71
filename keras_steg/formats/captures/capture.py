"""From batches of packets to the events of their streams. Memory follows the number of flows that are open."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from time import monotonic
from typing import NamedTuple

from keras_steg.errors import InputError
from keras_steg.formats.captures import rtp
from keras_steg.formats.captures.containers import Packets
from keras_steg.formats.captures.flows import Flow
from keras_steg.formats.captures.network import Datagrams, Network
from keras_steg.formats.captures.rtp_stream import Surroundings
from keras_steg.formats.captures.sip.signalling import Signalling
from keras_steg.formats.events import Event, refused
from keras_steg.formats.rtp_packets import FIXED_HEADER_BYTES
from keras_steg.formats.sources import CHUNK_BYTES

MAX_OPEN_STREAMS = 50_000
IDLE_SECONDS = {"file": 120.0, "live": 30.0}
_WAIT_SECONDS = {"file": 15.0, "live": 5.0}  # for a packet that is overdue
_HUNG_UP_IDLE_SECONDS = 1.0
_PACKETS_AT_A_TIME = 2000  # of one flow
_LIVE_SECONDS_AT_A_TIME = 0.5
_MOST_GATHERED = 400_000  # packets of all flows
_MOST_FLOWS = 100_000  # most of them are a few datagrams that are no media


class Batch(NamedTuple):
    """Some packets of a capture, before any event about them.

    Attributes:
        first_number: Of its first packet in the capture, from 1.
        fragments: As `Network.fragments`.
        waiting: Tells how many of the capture's packets have been read and are not yet in any event.
    """

    packets: Packets
    first_number: int
    datagrams: Datagrams
    fragments: dict[int, list[int]]
    waiting: Callable[[], int]


Tap = Callable[[Batch], None] | None


class _Demultiplexer:
    def __init__(self, payload_types: Mapping[int, str], live: bool, tap: Tap) -> None:
        mode = "live" if live else "file"
        self._live, self._tap = live, tap
        self._network, self._signalling = Network(), Signalling()
        self._surroundings = Surroundings(self._signalling, payload_types, IDLE_SECONDS[mode], _WAIT_SECONDS[mode])
        self._flows: dict[bytes, Flow] = {}
        self._clock, self._clock_set = 0.0, monotonic()
        self._cut_short = 0

    def add(self, packets: Packets) -> Iterator[Event]:
        if len(packets.times):
            first_number, datagrams = self.count + 1, self._network.datagrams(packets)
            if self._tap:
                self._tap(Batch(packets, first_number, datagrams, self._network.fragments, self._waiting))
            for key, its_packets in rtp.by_flow(self._possible_media(datagrams)):
                if key not in self._flows:
                    carriage = datagrams.carriage(its_packets.table["number"][0])
                    self._flows[key] = Flow(key, carriage, self._surroundings)
                self._flows[key].add(its_packets)
            self._clock, self._clock_set = float(packets.times[-1]), monotonic()
        is_full = self._waiting() > _MOST_GATHERED
        # A pipe that fills whole chunks is ahead of the scan, which catches up by gathering packets as from a file.
        is_catching_up = self._live and len(packets.data) >= CHUNK_BYTES
        if is_full or not is_catching_up:
            yield from self._attend_to_flows(is_full)

    def _attend_to_flows(self, is_full: bool) -> Iterator[Event]:
        # On a quiet live link only the wall clock moves.
        now = self._clock + (monotonic() - self._clock_set if self._live else 0)
        for key, flow in list(self._flows.items()):
            idle_seconds = _HUNG_UP_IDLE_SECONDS if self._live and flow.has_hung_up else self._surroundings.idle_seconds
            if now - flow.seen > idle_seconds:
                yield from self._flows.pop(key).hand_over(now, final=True)
            elif self._live:
                yield from self._keep_up(flow, now)
            elif flow.gathered >= (1 if is_full else _PACKETS_AT_A_TIME):
                yield from flow.hand_over(now)
        yield from self._keep_to_limits(now)

    def _waiting(self) -> int:
        return sum(flow.gathered for flow in self._flows.values())

    def _possible_media(self, datagrams: Datagrams) -> Datagrams:
        """Follows the signalling among the datagrams, and leaves it out."""
        is_sip = self._signalling.read(datagrams)
        is_key_exchange = datagrams.is_udp & rtp.is_key_exchange(datagrams)
        self._signalling.note_encryption(datagrams[is_key_exchange])
        is_rtcp = datagrams.is_udp & rtp.is_rtcp(datagrams)
        reports = datagrams[is_rtcp]
        self._signalling.note_encryption(reports[rtp.is_encrypted_rtcp(reports)])
        kept = datagrams.captured_ends - datagrams.starts
        is_cut_short = datagrams.is_udp & (kept < FIXED_HEADER_BYTES) & (datagrams.captured_ends < datagrams.ends)
        self._cut_short += int(is_cut_short.sum())
        may_be_media = datagrams.is_udp & ~is_key_exchange & ~is_cut_short & ~is_rtcp
        if not datagrams.is_udp.all():
            is_media_port = self._signalling.is_media_port
            is_announced = is_media_port[datagrams.source_ports] | is_media_port[datagrams.destination_ports]
            may_be_media |= ~datagrams.is_udp & (is_announced | rtp.is_framed_rtp(datagrams))
        return datagrams[may_be_media & ~is_sip]

    @staticmethod
    def _keep_up(flow: Flow, now: float) -> Iterator[Event]:
        """Hands a live flow over twice a second, and once more when it has paused for as long."""
        quiet_since = now - _LIVE_SECONDS_AT_A_TIME
        has_just_paused = flow.seen < quiet_since and flow.handed_over - flow.seen <= _LIVE_SECONDS_AT_A_TIME
        if has_just_paused or (flow.gathered and flow.handed_over < quiet_since) or flow.gathered > _PACKETS_AT_A_TIME:
            yield from flow.hand_over(now, patient=not has_just_paused)
            for stream in flow.streams.values():
                yield from stream.pause(quiet_since)

    def _keep_to_limits(self, now: float) -> Iterator[Event]:
        if sum(len(flow.streams) for flow in self._flows.values()) > MAX_OPEN_STREAMS:
            number = self._network.count
            raise InputError(f"more than {MAX_OPEN_STREAMS} streams are open at packet {number}: split by address")
        without_stream = (key for key, flow in self._flows.items() if not flow.streams)
        for key in list(islice(without_stream, max(len(self._flows) - _MOST_FLOWS, 0))):
            yield from self._flows[key].hand_over(now, patient=False)
            if not self._flows[key].streams:
                yield from self._flows.pop(key).hand_over(now, final=True)

    def finish(self) -> Iterator[Event]:
        for key in list(self._flows):
            yield from self._flows.pop(key).hand_over(self._clock, final=True)
        undecoded = self._network.undecoded
        undecoded["cut short"] += self._cut_short
        if undecoded.total():
            causes = ", ".join(f"{count} {cause}" for cause, count in undecoded.items() if count)
            yield from refused(f"{undecoded.total()} of {self.count} packets were not decoded: {causes}")

    @property
    def count(self) -> int:
        return self._network.count


def read_capture(
    batches: Iterable[Packets], payload_types: Mapping[int, str] | None = None, live: bool = False, tap: Tap = None
) -> Iterator[Event | None]:
    """The events of a capture's streams, and None after each batch. An error is raised after what came before it."""
    demultiplexer, is_empty = _Demultiplexer(payload_types or {}, live, tap), True

    def events() -> Iterator[Event | None]:
        try:
            for packets in batches:
                yield from demultiplexer.add(packets)
                yield None
        except InputError:
            yield from demultiplexer.finish()
            raise
        yield from demultiplexer.finish()

    for event in events():
        is_empty = is_empty and event is None
        yield event
    if is_empty:
        yield from refused(f"no RTP stream was found in its {demultiplexer.count} packets")
