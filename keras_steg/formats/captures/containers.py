"""pcap and pcapng, read as they arrive, many packets at a time.

dpkt is not used here: it takes every pcapng packet to be from the first interface, and blocks on a pipe.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keras_steg.errors import InputError

MAX_RECORD_BYTES = 16 * 2**20

_PCAPNG = b"\x0a\x0d\x0d\x0a"
_PCAP = {  # magic: byte order, and the fraction's unit
    b"\xd4\xc3\xb2\xa1": ("<", 1e-6), b"\xa1\xb2\xc3\xd4": (">", 1e-6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e-9), b"\xa1\xb2\x3c\x4d": (">", 1e-9),
}  # fmt: skip
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_TIME_RESOLUTION, _TIME_OFFSET = 9, 14
_UNKNOWN_LENGTH = b"\xff" * 8  # of a section, which is shorter once packets are left out

Record = tuple[int, int, int, float, int]  # start and end in the buffer, link type, time, and where its block begins


class Framing(NamedTuple):
    """How a file stores its packets. A header, followed by any of its packets' records, is a capture again.

    Attributes:
        starts, ends: int `[packets]`: where each packet's whole record lies, with its time and its lengths.
        headers: Each with the first row that it holds for: a pcap's header, or a pcapng's section and interfaces.
    """

    starts: np.ndarray
    ends: np.ndarray
    headers: list[tuple[int, bytes]]


@dataclass(frozen=True)
class Packets:
    data: bytes
    starts: np.ndarray
    ends: np.ndarray
    links: np.ndarray
    times: np.ndarray  # seconds since 1970
    framing: Callable[[], Framing]  # a function, as only copying packets needs it


def is_pcapng(head: bytes) -> bool:
    return head.startswith(_PCAPNG)


def is_capture(head: bytes) -> bool:
    return is_pcapng(head) or head[:4] in _PCAP


def _check_size(size: int, least: int) -> None:
    if not least <= size <= MAX_RECORD_BYTES:
        raise InputError(f"a record claims {size} bytes, outside the limits of {least} to {MAX_RECORD_BYTES}")


class _Pcap:
    def __init__(self, magic: bytes) -> None:
        self._order, self._unit = _PCAP[magic]
        self._link: int | None = None
        self._header = b""

    def walk(self, data: bytes, records: list[int]) -> int:
        """Add where each whole record in `data` begins, and return how many bytes they took."""
        at, size = 0, len(data)
        if self._link is None:
            if size < 24:
                return 0
            at, self._link = 24, struct.unpack_from(self._order + "I", data, 20)[0] & 0xFFFF
            self._header = data[:at]
        read_length = struct.Struct(self._order + "8xI").unpack_from
        while at + 16 <= size:
            end = at + 16 + read_length(data, at)[0]
            if end > size:
                _check_size(end - at - 16, 0)
                break
            records.append(at)
            at = end
        return at

    def batch(self, data: bytes, records: list[int]) -> Packets:
        at = np.array(records, np.int64)
        headers = sliding_window_view(np.frombuffer(data.ljust(12), np.uint8), 12)[at]
        seconds, fractions, lengths = headers.view(self._order + "u4").T
        links = np.full(len(at), self._link or 0)
        ends, times = at + 16 + lengths, seconds + fractions * self._unit
        return Packets(data, at + 16, ends, links, times, lambda: Framing(at, ends, [(0, self._header)]))


class _Pcapng:
    def __init__(self) -> None:
        self._order, self._time = "<", 0.0
        self._interfaces: list[tuple[int, float, int]] = []  # link type, the time's unit and its offset
        self._headers: list[tuple[int, bytes]] = [(0, b"")]  # of the batch

    def walk(self, data: bytes, records: list[Record]) -> int:
        at, self._headers = 0, [(0, self._headers[-1][1])]
        while at + 12 <= len(data):
            if data.startswith(_PCAPNG, at):
                self._order, self._interfaces = "<" if data[at + 8] == 0x4D else ">", []
            kind, length = struct.unpack_from(self._order + "II", data, at)
            _check_size(length, {_INTERFACE: 20, _SIMPLE_PACKET: 16, _PACKET: 32, _OLD_PACKET: 32}.get(kind, 12))
            end = at + length - 4
            if end + 4 > len(data):
                break
            if data[at + 4 : at + 8] != data[end : end + 4]:
                raise InputError("a block's two lengths differ")
            if kind == _SIMPLE_PACKET:  # has no time of its own
                (size,) = struct.unpack_from(self._order + "I", data, at + 8)
                records.append((at + 12, min(at + 12 + size, end), self._interface(0)[0], self._time, at))
            elif kind in (_PACKET, _OLD_PACKET):
                form = self._order + ("IIII" if kind == _PACKET else "H2xIII")
                number, high, low, size = struct.unpack_from(form, data, at + 8)
                link, unit, offset = self._interface(number)
                self._time = (high << 32 | low) * unit + offset
                records.append((at + 28, min(at + 28 + size, end), link, self._time, at))
            elif kind == _INTERFACE:
                self._add_interface(data[at + 8 : end])
                self._add_header(len(records), self._headers[-1][1] + data[at : end + 4])
            elif data.startswith(_PCAPNG, at):
                self._add_header(len(records), data[at : at + 16] + _UNKNOWN_LENGTH + data[at + 24 : end + 4])
            at += length
        return at

    def _add_header(self, row: int, header: bytes) -> None:
        if self._headers[-1][0] == row:
            self._headers.pop()
        self._headers.append((row, header))

    def _interface(self, number: int) -> tuple[int, float, int]:
        if number >= len(self._interfaces):
            raise InputError(f"a packet names interface {number}, which was never described")
        return self._interfaces[number]

    def _add_interface(self, body: bytes) -> None:
        at, unit, offset = 8, 1e-6, 0
        while at + 4 <= len(body):
            code, length = struct.unpack_from(self._order + "HH", body, at)
            value = body[at + 4 : at + 4 + length]
            if code == _TIME_RESOLUTION and value:
                unit = (2.0 if value[0] & 0x80 else 10.0) ** -(value[0] & 0x7F)
            elif code == _TIME_OFFSET and len(value) == 8:
                (offset,) = struct.unpack(self._order + "q", value)
            at += 4 + length + -length % 4
        self._interfaces.append((struct.unpack_from(self._order + "H", body)[0], unit, offset))

    def batch(self, data: bytes, records: list[Record]) -> Packets:
        table = np.fromiter(chain.from_iterable(records), float).reshape(-1, 5).T
        starts, ends, links = table[:3].astype(np.int64)
        return Packets(data, starts, ends, links, table[3], partial(_pcapng_framing, data, table[4], self._headers))


def _pcapng_framing(data: bytes, block_starts: np.ndarray, headers: list[tuple[int, bytes]]) -> Framing:
    starts = block_starts.astype(np.int64)
    kinds_and_lengths = sliding_window_view(np.frombuffer(data.ljust(8), np.uint8), 8)[starts]
    is_little_endian = kinds_and_lengths[:, 0] > 0  # a packet's kind is a small number
    lengths = np.where(is_little_endian, kinds_and_lengths.view("<u4")[:, 1], kinds_and_lengths.view(">u4")[:, 1])
    return Framing(starts, starts + lengths, headers)


def read_packets(chunks: Iterable[bytes]) -> Iterator[Packets]:
    """One batch for each chunk, which may be empty. Damage raises an error once the packets before it are out."""
    data, count = b"", 0
    walker: _Pcap | _Pcapng | None = None
    for chunk in chunks:
        data += chunk
        if walker is None:
            if len(data) < 4:
                continue
            if not is_capture(data):
                raise InputError("not a pcap or pcapng capture")
            walker = _Pcapng() if is_pcapng(data) else _Pcap(data[:4])
        records: list[Any] = []
        try:
            used = walker.walk(data, records)
        except InputError as error:
            yield walker.batch(data, records)
            raise InputError(f"the capture is damaged after packet {count + len(records)}: {error}") from None
        yield walker.batch(data, records)
        data, count = data[used:], count + len(records)
    if data:
        raise InputError(f"the capture is cut off after packet {count}" if count else "the capture is cut off")
    if walker is None:
        raise InputError("is empty")
