"""All that goes from one address and port to another: its RTP streams, and the rest."""

from collections.abc import Iterator
from math import inf

import numpy as np

from keras_steg.formats.captures import ssrcs
from keras_steg.formats.captures.rtp import NOT_RTP, split_key
from keras_steg.formats.captures.rtp_stream import RtpStream, Surroundings
from keras_steg.formats.captures.sip.dialogs import Moment
from keras_steg.formats.captures.sip.matching import Route
from keras_steg.formats.captures.unread import UnreadMedia
from keras_steg.formats.events import Carriage, Event
from keras_steg.formats.rtp_packets import NO_PACKETS, RtpPackets

_AWAITING_PROOF = 64  # the newest packets of a flow that hasn't shown itself to be RTP
_NEW_SSRC_SECONDS = 1.0  # that a packet waits for others with its SSRC


class Flow:
    """Packets are gathered and then handed over many at a time, which spreads NumPy's cost for each call."""

    def __init__(self, key: bytes, carriage: Carriage, surroundings: Surroundings) -> None:
        self._surroundings, self._route, self._carriage = surroundings, Route(*split_key(key)), carriage
        self._gathered: list[RtpPackets] = []
        self._undecided = NO_PACKETS
        self._is_rtp = self._had_stream = False
        self._unread = UnreadMedia(surroundings.signalling, self._route, carriage)
        self.streams: dict[int, RtpStream] = {}  # by SSRC
        self.gathered = 0  # packets
        self.seen = self.handed_over = -inf  # times on the capture's clock

    def add(self, packets: RtpPackets) -> None:
        self._gathered.append(packets)
        self.gathered += len(packets)
        self.seen = float(packets.table["time"][-1])

    @property
    def has_hung_up(self) -> bool:
        dialogs = [stream.attribution.dialog for stream in self.streams.values()]
        return bool(dialogs) and all(dialog and dialog.ended for dialog in dialogs)

    def hand_over(self, now: float, patient: bool = True, final: bool = False) -> Iterator[Event]:
        """Unless it is `patient`, nothing waits for packets that may still come. `final` also ends the streams."""
        waiting_ends = now if patient and not final else inf
        grouped = self._by_stream(self._proven(final), waiting_ends, final)
        self.handed_over = now
        for ssrc in dict.fromkeys([*self.streams, *grouped]):
            packets = grouped.get(ssrc, NO_PACKETS)
            while len(packets):
                stream = self.streams.get(ssrc) or self._open(ssrc, packets)
                count = stream.own(packets)
                if count == len(packets):
                    break
                yield from self.streams.pop(ssrc).close(packets[:count])
                packets = packets[count:]
            stream = self.streams[ssrc]
            if final or now - stream.attribution.last.time > self._surroundings.idle_seconds:
                yield from self.streams.pop(ssrc).close(packets)
            elif len(packets) or not patient:
                yield from stream.add(packets, waiting_ends)
        if final:
            yield from self._unread.close(self._had_stream)

    def _open(self, ssrc: int, packets: RtpPackets) -> RtpStream:
        self._had_stream = True
        route = self._route._replace(ssrc=ssrc)
        self.streams[ssrc] = RtpStream(self._surroundings, route, self._carriage, packets.table[0])
        return self.streams[ssrc]

    def _proven(self, final: bool) -> RtpPackets:
        """The gathered packets that are RTP. Others are counted as unread or, if they may yet prove so, kept."""
        packets = RtpPackets.joined([self._undecided, *self._gathered])
        self._undecided, self._gathered, self.gathered = NO_PACKETS, [], 0
        if (is_other := packets.table["payload_type"] == NOT_RTP).any():
            self._unread.add(packets.table[is_other])
            packets = packets[~is_other]
        if len(packets) and not self._is_rtp:
            self._is_rtp = self._is_announced(packets) or ssrcs.behaves_like_rtp(packets.table)
        if self._is_rtp or not len(packets):
            return packets
        given_up = len(packets) if final else max(len(packets) - _AWAITING_PROOF, 0)
        self._unread.add(packets.table[:given_up])
        self._undecided = packets[given_up:].copy()
        return NO_PACKETS

    def _is_announced(self, packets: RtpPackets) -> bool:
        ends = (Moment.of(packets.table[row]) for row in (0, -1))
        return any(self._surroundings.signalling.owner(self._route, moment) for moment in ends)

    def _by_stream(self, packets: RtpPackets, now: float, final: bool) -> dict[int, RtpPackets]:
        if not len(packets):
            return {}
        table, first = packets.table, int(packets.table["ssrc"][0])
        is_known = first in self.streams or len(packets) > ssrcs.PROOF_STEPS or (final and not self._had_stream)
        if is_known and (table["ssrc"] == first).all():  # as nearly always
            return {first: packets}

        established = ssrcs.established_ssrcs(table) | self.streams.keys()
        open_streams = {ssrc: stream.attribution.last_numbering for ssrc, stream in self.streams.items()}
        is_passing = ~np.isin(table["ssrc"], list(established))
        may_wait = is_passing & (table["time"] > now - _NEW_SSRC_SECONDS)
        may_wait[:-_AWAITING_PROOF] = False
        found, waiting, lone = {}, [], []
        for ssrc, rows in ssrcs.rows_by_stream(table, established, open_streams).items():
            # The newest SSRC may yet stay, and so turn out to be a stream of its own.
            newest_ssrc = table["ssrc"][rows[-1]]
            while rows and may_wait[rows[-1]] and (table["ssrc"][rows[-1]] == newest_ssrc or len(rows) == 1):
                waiting.append(rows.pop())
            if len(rows) == 1 and ssrc not in established:  # it continues no stream, and none continues it
                lone += rows
            elif rows:
                found[ssrc] = packets[np.array(rows)]
        self._undecided = packets[np.array(sorted(waiting), int)]
        self._unread.add(table[sorted(lone)])
        return found
