"""Sorts a capture's packets into pieces for the spool: SIP by its call, and other UDP by its flow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from keras_steg.formats.captures import rtp
from keras_steg.formats.captures.capture import Batch
from keras_steg.formats.captures.network import Datagrams
from keras_steg.formats.captures.recent import Recent
from keras_steg.formats.captures.sequencing import timestamp_distance as distance_in_32_bits
from keras_steg.formats.captures.sip.messages import parse_message
from keras_steg.formats.captures.sip.transport import Framed, Transport, tcp_sequence
from keras_steg.formats.events import Endpoint
from keras_steg.outputs.saving.spool import DATAGRAM, NO_SSRC, Copies, Piece, flow_key

_MOST_FRAGMENTS = 8192  # that wait for the rest of their packets
_MOST_CONNECTIONS, _MOST_SEGMENTS = 4096, 128  # that are remembered; the segments are those of one connection
_RTP_SSRC_AT, _RTCP_SSRC_AT = 8, 4


class _Segment(NamedTuple):
    size: int
    copies: Copies


def _describe(datagrams: Datagrams) -> np.ndarray:
    table, is_rtcp = np.zeros(len(datagrams), DATAGRAM), rtp.is_rtcp(datagrams)
    table["number"], table["time"] = datagrams.numbers, datagrams.times
    table["is_rtp"] = (datagrams.number(0) >> 6 == 2) & ~is_rtcp
    ssrcs = datagrams.number(np.where(is_rtcp, _RTCP_SSRC_AT, _RTP_SSRC_AT), 4)
    table["ssrc"] = np.where(table["is_rtp"] | is_rtcp, ssrcs, NO_SSRC)
    return table


class Sorter:
    """Takes the batches of one capture, in order."""

    def __init__(self) -> None:
        self._transport = Transport()
        self._fragments = Recent[int, Copies](_MOST_FRAGMENTS)  # by their packets' numbers
        self._segments = Recent[tuple[Endpoint, Endpoint], Recent[int, _Segment]](_MOST_CONNECTIONS)

    def pieces(self, batch: Batch) -> Iterator[Piece]:
        datagrams, copies = batch.datagrams, self._copies(batch)
        table, is_sip = _describe(datagrams), self._transport.carries_sip(datagrams)
        for row in np.flatnonzero(is_sip).tolist():
            for call_id, its_copies in self._sip(datagrams, row, copies[row]):
                yield Piece(call_id, table[[row]], [its_copies])
        others = np.flatnonzero(datagrams.is_udp & ~is_sip)
        order, flows = rtp.sort_by_flow(datagrams[others])
        for key, places in flows.items():
            rows = others[order[places]]
            yield Piece(flow_key(*rtp.split_key(key)), table[rows], [copies[row] for row in rows.tolist()])

    def _copies(self, batch: Batch) -> list[Copies]:
        """For each of its datagrams."""
        data, framing = batch.packets.data, batch.packets.framing()
        first_rows, headers = zip(*framing.headers, strict=True)

        def copies_of(numbers: np.ndarray) -> list[Copies]:
            rows = numbers - batch.first_number
            columns = (
                numbers,
                np.searchsorted(first_rows, rows, "right") - 1,
                framing.starts[rows],
                framing.ends[rows],
            )
            places = zip(*(column.tolist() for column in columns), strict=True)
            return [((number, headers[header], data[start:end]),) for number, header, start, end in places]

        numbers = batch.datagrams.numbers
        copies, joined = copies_of(numbers), {}
        own_copies = copies_of(np.fromiter(batch.fragments, int))
        for (number, pieces), own in zip(batch.fragments.items(), own_copies, strict=True):
            joined[number] = own + tuple(copy for piece in pieces for copy in self._fragments.pop(piece, ()))
            self._fragments.keep(number, joined[number])
        for row in np.flatnonzero(np.isin(numbers, list(joined))).tolist():
            copies[row] = joined[int(numbers[row])]
        return copies

    def _sip(self, datagrams: Datagrams, row: int, copies: Copies) -> Iterator[tuple[str, Copies]]:
        """The Call-ID and the packets of each message that this datagram holds or completes."""
        segments = None
        if not datagrams.is_udp[row]:
            connection = datagrams.endpoints(row)
            segments = self._segments.keep(connection, self._segments.get(connection, Recent(_MOST_SEGMENTS)))
            segments.keep(tcp_sequence(datagrams, row), _Segment(len(datagrams.payload(row)), copies))
        for framed in self._transport.messages(datagrams, row):
            its_copies = copies if segments is None else self._take_segments(segments, framed)
            if message := parse_message(framed.data):
                yield message.call_id, its_copies

    @staticmethod
    def _take_segments(segments: Recent[int, _Segment], framed: Framed) -> Copies:
        """Those that hold any of the message. One that goes on into the next message stays for that too."""
        taken: list[Copies] = []
        for sequence, segment in list(segments.items()):
            start = distance_in_32_bits(sequence, framed.sequence)
            if start < len(framed.data) and start + segment.size > 0:
                taken.append(segment.copies)
                if start + segment.size <= len(framed.data):
                    del segments[sequence]
        return sum(taken, ())
