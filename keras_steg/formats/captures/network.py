"""Peels link, IP and tunnel headers off many packets at once, down to their UDP and TCP payloads."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from keras_steg.formats.captures.containers import Packets

_MAX_HEADERS = 24
_VXLAN_PORTS = (4789, 8472)
_ERSPAN_2, _ERSPAN_3 = 0x88BE, 0x22EB


class _Next(IntEnum):
    """The header that comes next. Those from UDP_PAYLOAD on end the walk."""

    ETHERNET = auto()
    TAG = auto()
    MPLS = auto()
    PPPOE = auto()
    COOKED_1 = auto()
    COOKED_2 = auto()
    LOOPBACK = auto()
    IP = auto()
    IPV6_OPTIONS = auto()
    GRE = auto()
    UDP = auto()
    TCP = auto()
    UDP_PAYLOAD = auto()
    TCP_PAYLOAD = auto()
    NO_MEDIA = auto()
    FRAGMENT = auto()
    UNKNOWN = auto()
    CUT_SHORT = auto()


_UNDECODED = {_Next.FRAGMENT: "IP fragments", _Next.UNKNOWN: "with unknown layers", _Next.CUT_SHORT: "cut short"}


def _table(size: int, entries: dict[_Next, list[int]]) -> np.ndarray:
    table = np.full(size, _Next.UNKNOWN, np.int8)
    for layer, codes in entries.items():
        table[codes] = layer
    return table


_BY_LINK = _table(2**16, {
    _Next.ETHERNET: [1], _Next.LOOPBACK: [0, 108], _Next.IP: [12, 14, 101, 228, 229],
    _Next.COOKED_1: [113], _Next.COOKED_2: [276],
})  # fmt: skip
_BY_ETHERTYPE = _table(2**16, {
    _Next.IP: [0x0800, 0x86DD], _Next.TAG: [0x8100, 0x88A8, 0x9100], _Next.MPLS: [0x8847], _Next.PPPOE: [0x8864],
    _Next.ETHERNET: [0x6558, _ERSPAN_2, _ERSPAN_3],
    # 802.3 lengths, then ARP, RARP, flow control, LACP, PPPoE discovery, EAPOL, LLDP, PTP and loop detection
    _Next.NO_MEDIA: [*range(1501), 0x0806, 0x8035, 0x8808, 0x8809, 0x8863, 0x888E, 0x88CC, 0x88F7, 0x9000],
})  # fmt: skip
_BY_PROTOCOL = _table(256, {
    _Next.UDP: [17], _Next.TCP: [6], _Next.GRE: [47], _Next.IP: [4, 41], _Next.IPV6_OPTIONS: [0, 43, 60],
    _Next.FRAGMENT: [44],
    # ICMP, whose errors quote RTP that was seen already, then IGMP, ICMPv6, none, EIGRP, OSPF, PIM and VRRP
    _Next.NO_MEDIA: [1, 2, 58, 59, 88, 89, 103, 112],
})  # fmt: skip


class Octets:
    """Reads big-endian numbers at many places at once. Past the buffer's end it repeats the last byte."""

    def __init__(self, data: bytes) -> None:
        self.array = np.frombuffer(data, np.uint8)

    def number(self, at: np.ndarray, size: int = 1) -> np.ndarray:
        value = self.array.take(at, mode="clip").astype(np.int64)
        for step in range(1, size):
            value = value << 8 | self.array.take(at + step, mode="clip")
        return value

    def runs(self, at: np.ndarray, size: int) -> np.ndarray:
        return self.array.take(at[:, None] + np.arange(size), mode="clip")


@dataclass(frozen=True)
class Datagrams:
    """Places in the batch's buffer; the addresses are those of the innermost IP header."""

    rows: np.ndarray  # in the batch
    is_udp: np.ndarray
    starts: np.ndarray
    ends: np.ndarray  # as sent; a short snaplen may have kept less
    addresses: np.ndarray  # the source's, which the destination's follows
    address_sizes: np.ndarray
    ports: np.ndarray  # likewise


class _Walk:
    """Each method takes the packets at its header, and returns that header's length and what follows it."""

    def __init__(self, packets: Packets) -> None:
        self.number = Octets(packets.data).number
        self.ends = packets.ends.copy()
        self.addresses, self.address_sizes, self.ports = np.zeros((3, len(packets.starts)), np.int64)

    def typed(self, length: int, type_at: int) -> Callable:
        return lambda rows, at: (length, _BY_ETHERTYPE[self.number(at + type_at, 2)])

    def ip(self, rows: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first = self.number(at)
        v6 = first >> 4 == 6
        self.addresses[rows], self.address_sizes[rows] = at + np.where(v6, 8, 12), np.where(v6, 16, 4)
        following = _BY_PROTOCOL[self.number(at + np.where(v6, 6, 9))]
        following[~v6 & (self.number(at + 6, 2) & 0x3FFF > 0)] = _Next.FRAGMENT
        following[~v6 & ((first >> 4 != 4) | (first & 15 < 5))] = _Next.UNKNOWN
        return np.where(v6, 40, 4 * (first & 15)), following

    def gre(self, rows: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flags, kind = self.number(at), self.number(at + 2, 2)
        length = 4 + 4 * np.bitwise_count(flags & 0xB0).astype(np.int64)  # checksum, key and sequence number
        # ERSPAN type I shares type II's code, but has neither a sequence number nor a header.
        length += 8 * ((kind == _ERSPAN_2) & (flags & 0x10 > 0))
        length += (kind == _ERSPAN_3) * (12 + 8 * (self.number(at + length + 11) & 1))
        return length, _BY_ETHERTYPE[kind]

    def udp(self, rows: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.ports[rows], self.ends[rows] = at, at + self.number(at + 4, 2)
        tunnel = np.isin(self.number(at + 2, 2), _VXLAN_PORTS) & (self.number(at + 8) & 0x08 > 0)
        return np.where(tunnel, 16, 8), np.where(tunnel, _Next.ETHERNET, _Next.UDP_PAYLOAD)

    def steps(self) -> dict[_Next, Callable]:
        number = self.number
        return {
            _Next.ETHERNET: self.typed(14, 12),
            _Next.TAG: self.typed(4, 2),
            _Next.COOKED_1: self.typed(16, 14),
            _Next.COOKED_2: self.typed(20, 0),
            _Next.LOOPBACK: lambda rows, at: (4, _Next.IP),
            _Next.MPLS: lambda rows, at: (4, np.where(number(at + 2) & 1, _Next.IP, _Next.MPLS)),
            _Next.PPPOE: lambda rows, at: (
                8,
                np.where(np.isin(number(at + 6, 2), (0x21, 0x57)), _Next.IP, _Next.NO_MEDIA),
            ),
            _Next.IP: self.ip,
            _Next.IPV6_OPTIONS: lambda rows, at: (8 + 8 * number(at + 1), _BY_PROTOCOL[number(at)]),
            _Next.GRE: self.gre,
            _Next.UDP: self.udp,
            _Next.TCP: lambda rows, at: (4 * (number(at + 12) >> 4), _Next.TCP_PAYLOAD),
        }


def find_datagrams(packets: Packets, undecoded: Counter[str]) -> Datagrams:
    """Packets that might hold a call but can't be followed are counted in `undecoded`, by cause."""
    walk, at, following = _Walk(packets), packets.starts.copy(), _BY_LINK[packets.links]
    steps = walk.steps()
    for _ in range(_MAX_HEADERS):
        waiting = np.unique(following[following < _Next.UDP_PAYLOAD])
        if not len(waiting):
            break
        for layer in waiting:
            rows = np.flatnonzero(following == layer)
            length, following[rows] = steps[layer](rows, at[rows])
            at[rows] += length
            following[rows[at[rows] > packets.ends[rows]]] = _Next.NO_MEDIA if layer == _Next.TCP else _Next.CUT_SHORT
    following[following < _Next.UDP_PAYLOAD] = _Next.UNKNOWN
    undecoded += Counter({cause: int((following == layer).sum()) for layer, cause in _UNDECODED.items()})
    rows = np.flatnonzero((following == _Next.UDP_PAYLOAD) | (following == _Next.TCP_PAYLOAD))
    is_udp = following[rows] == _Next.UDP_PAYLOAD
    ends = np.where(is_udp, walk.ends[rows], packets.ends[rows])
    return Datagrams(rows, is_udp, at[rows], ends, walk.addresses[rows], walk.address_sizes[rows], walk.ports[rows])
