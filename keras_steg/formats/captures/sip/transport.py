"""Finds SIP messages among datagrams: one in a UDP datagram, and any number in a TCP connection or WebSocket."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from keras_steg.formats.captures.network import Datagrams
from keras_steg.formats.captures.recent import Recent
from keras_steg.formats.captures.sequencing import timestamp_distance as distance_in_32_bits
from keras_steg.formats.captures.sip import websocket
from keras_steg.formats.captures.sip.messages import END_OF_HEADERS, START_LINE, headers_of
from keras_steg.formats.events import Endpoint

_SIP_PORT = 5060
_OPENINGS = [
    int.from_bytes(word.encode())
    for word in ("SIP/", "INVI", "ACK ", "BYE ", "CANC", "UPDA", "PRAC", "OPTI", "REGI", "SUBS", "NOTI", "INFO", "REFE")
]
_LARGEST_MESSAGE = 2**17
_MOST_EARLY_SEGMENTS = 8
_MOST_CONNECTIONS = 4096


class Framed(NamedTuple):
    """One SIP message."""

    data: bytes
    sequence: int = 0  # TCP's, of its first byte


def tcp_sequence(datagrams: Datagrams, row: int) -> int:
    header = datagrams.tcp_headers[row]
    return int.from_bytes(datagrams.data[header + 4 : header + 8])


def _opens_message(data: bytes) -> bool:
    """A segment that begins inside a method's name has a start line too, with a method that doesn't exist."""
    return int.from_bytes(data[:4]) in _OPENINGS and START_LINE.match(data) is not None


def _opens_websocket_message(data: bytes) -> bool:
    frame = websocket.frame_at_start(data)
    return frame is not None and START_LINE.match(frame.payload(data)) is not None


class _Connection:
    """One direction of a TCP connection, put in order and cut into messages by Content-Length (RFC 3261, 18.3)."""

    def __init__(self, sequence: int) -> None:
        self._expected = sequence
        self._early: dict[int, bytes] = {}  # segments after a hole, by sequence number
        self._buffer = b""
        self._is_websocket = False

    def _ahead(self, sequence: int) -> int:
        return distance_in_32_bits(sequence, self._expected)

    def add(self, sequence: int, data: bytes) -> Iterator[Framed]:
        self._early[sequence] = data
        while self._early:
            sequence = min(self._early, key=self._ahead)
            opens_frame = _opens_websocket_message(self._early[sequence])
            ahead, opens_message = self._ahead(sequence), opens_frame or _opens_message(self._early[sequence])
            if ahead > 0 and not opens_message and len(self._early) < _MOST_EARLY_SEGMENTS:
                return  # the missing segment may still come
            data = self._early.pop(sequence)
            if ahead > 0 or (ahead < 0 and opens_message) or opens_frame:
                # The capture missed something, or this is a late segment or a new connection: start afresh with it.
                yield from self._unfinished()
                self._expected, ahead = sequence, 0
            self._is_websocket |= opens_frame
            new = data[-ahead:]  # a retransmission repeats what was seen
            self._buffer += new
            self._expected = (self._expected + len(new)) % 2**32
            yield from self._messages()

    def _framed(self, size: int) -> Framed:
        return Framed(self._buffer[:size], (self._expected - len(self._buffer)) % 2**32)

    def _unfinished(self) -> Iterator[Framed]:
        if START_LINE.match(self._buffer):
            yield self._framed(len(self._buffer))
        self._buffer = b""

    def _messages(self) -> Iterator[Framed]:
        while self._is_websocket and (frame := websocket.frame_at_start(self._buffer)) and frame.end < _LARGEST_MESSAGE:
            if frame.end > len(self._buffer):
                return
            payload, self._buffer = frame.payload(self._buffer), self._buffer[frame.start :]
            yield self._framed(len(payload))._replace(data=payload)
            self._buffer = self._buffer[len(payload) :]
        while start := START_LINE.search(self._buffer):
            self._buffer = self._buffer[start.start() :]
            head = END_OF_HEADERS.search(self._buffer)
            if not head:
                break
            length = headers_of(self._buffer[: head.start()]).get("content-length", "")
            end = head.end() + int(length) if length.isdecimal() and len(length) < 9 else len(self._buffer)
            if end > len(self._buffer):
                break
            yield self._framed(end)
            self._buffer = self._buffer[end:]
        if not start:
            self._buffer = self._buffer[self._buffer.rfind(b"\n") + 1 :][-4096:]  # perhaps half of a start line
        elif len(self._buffer) > _LARGEST_MESSAGE:
            yield from self._unfinished()


class Transport:
    def __init__(self) -> None:
        self._connections = Recent[tuple[Endpoint, Endpoint], _Connection](_MOST_CONNECTIONS)

    def carries_sip(self, datagrams: Datagrams) -> np.ndarray:
        """bool `[datagrams]`. On TCP that is every segment between two ports that SIP was seen on."""
        opens_message = np.isin(datagrams.number(0, 4), _OPENINGS)
        if datagrams.is_udp.all():
            return opens_message
        for row in np.flatnonzero(~datagrams.is_udp & np.isin(datagrams.number(0), websocket.WHOLE_MESSAGES)).tolist():
            opens_message[row] = _opens_websocket_message(datagrams.payload(row))
        ports = datagrams.source_ports << 16 | datagrams.destination_ports
        known = [source.port << 16 | destination.port for source, destination in self._connections]
        on_sip_ports = np.isin(ports, [*known, *ports[opens_message & ~datagrams.is_udp].tolist()])
        on_sip_ports |= (datagrams.source_ports == _SIP_PORT) | (datagrams.destination_ports == _SIP_PORT)
        return np.where(datagrams.is_udp, opens_message, on_sip_ports)

    def messages(self, datagrams: Datagrams, row: int) -> Iterator[Framed]:
        """Those that this datagram holds or completes."""
        if datagrams.is_udp[row]:
            yield Framed(datagrams.payload(row))
            return
        sequence = tcp_sequence(datagrams, row)
        key = datagrams.endpoints(row)
        connection = self._connections.keep(key, self._connections.get(key) or _Connection(sequence))
        yield from connection.add(sequence, datagrams.payload(row))
