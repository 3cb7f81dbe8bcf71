"""Steps over link-layer, IP and transport headers."""

import numpy as np

from keras_steg.formats.captures.tunnels import inside_tcp, inside_udp
from keras_steg.formats.captures.walk import BY_ETHERTYPE, Layer, Step, Stepped, Walk, layer_table

RAW_IP = 101
BY_LINK_TYPE = layer_table(2**16, {
    Layer.ETHERNET: [1], Layer.LOOPBACK: [0, 108], Layer.PPP: [9, 50], Layer.IP: [12, 14, RAW_IP, 228, 229],
    Layer.COOKED_1: [113], Layer.COOKED_2: [276],
})  # fmt: skip
_BY_PROTOCOL = layer_table(256, {
    Layer.UDP: [17], Layer.TCP: [6], Layer.GRE: [47], Layer.IP: [4, 41], Layer.IPV6_OPTIONS: [0, 43, 60],
    Layer.FRAGMENT: [44], Layer.AUTHENTICATION: [51], Layer.L2TP_SESSION: [115],
    # ICMP, whose errors quote RTP that was seen already, then IGMP, ICMPv6, none, EIGRP, OSPF, PIM and VRRP
    Layer.NO_MEDIA: [1, 2, 58, 59, 88, 89, 103, 112],
})  # fmt: skip
_SNAP = 0xAAAA03
_SNAP_WITH_ETHERTYPE = (0x000000, 0x0000F8)  # organisation codes of RFC 1042 and IEEE 802.1H
_PPP_IP = (0x21, 0x57)
_PPP_FIRST_CONTROL = 0x8000


def _with_ethertype(length: int, type_at: int) -> Step:
    return lambda walk, rows, at: (length, BY_ETHERTYPE[walk.number(at + type_at, 2)])


def _llc(walk: Walk, rows: np.ndarray, at: np.ndarray) -> Stepped:
    """What isn't SNAP with an ethertype is the spanning tree, CDP and their like."""
    has_ethertype = (walk.number(at, 3) == _SNAP) & np.isin(walk.number(at + 3, 3), _SNAP_WITH_ETHERTYPE)
    return 8 * has_ethertype, np.where(has_ethertype, BY_ETHERTYPE[walk.number(at + 6, 2)], Layer.NO_MEDIA)


def _mpls(walk: Walk, rows: np.ndarray, at: np.ndarray) -> Stepped:
    is_last_label = walk.number(at + 2) & 1
    return 4, np.where(is_last_label, Layer.IP, Layer.MPLS)


def _ppp(walk: Walk, rows: np.ndarray, at: np.ndarray) -> Stepped:
    """RFC 1661: the address and control bytes may be left out, and so may a protocol's leading zero."""
    protocol_at = at + 2 * (walk.number(at, 2) == 0xFF03)
    is_short = walk.number(protocol_at) & 1
    protocol = np.where(is_short, walk.number(protocol_at), walk.number(protocol_at, 2))
    kinds = [np.isin(protocol, _PPP_IP), protocol >= _PPP_FIRST_CONTROL]
    return protocol_at - at + 2 - is_short, np.select(kinds, [Layer.IP, Layer.NO_MEDIA], Layer.UNKNOWN)


def _ip(walk: Walk, rows: np.ndarray, at: np.ndarray) -> Stepped:
    first = walk.number(at)
    v6 = first >> 4 == 6
    walk.ip_headers[rows] = at
    walk.address_sizes[rows] = np.where(v6, 16, 4)
    walk.sources[rows] = at + np.where(v6, 8, 12)
    walk.destinations[rows] = at + np.where(v6, 24, 16)
    length = walk.number(at + np.where(v6, 4, 2), 2)
    # A length of zero comes from a network card that cuts the segments itself.
    walk.ends[rows] = np.where(length, at + length + 40 * v6, walk.ends[rows])

    following = _BY_PROTOCOL[walk.number(at + np.where(v6, 6, 9))]
    is_fragment = walk.number(at + 6, 2) & 0x3FFF > 0
    following[~v6 & is_fragment] = Layer.FRAGMENT
    following[~v6 & ((first >> 4 != 4) | (first & 15 < 5))] = Layer.UNKNOWN
    return np.where(v6, 40, 4 * (first & 15)), following


def _note_ports(walk: Walk, rows: np.ndarray, at: np.ndarray) -> None:
    walk.source_ports[rows] = walk.number(at, 2)
    walk.destination_ports[rows] = walk.number(at + 2, 2)


def _udp(walk: Walk, rows: np.ndarray, at: np.ndarray) -> Stepped:
    _note_ports(walk, rows, at)
    length = walk.number(at + 4, 2)
    walk.ends[rows] = np.where(length >= 8, at + length, walk.ends[rows])
    return 8, inside_udp(walk, rows, at + 8)


def _tcp(walk: Walk, rows: np.ndarray, at: np.ndarray) -> Stepped:
    _note_ports(walk, rows, at)
    walk.tcp_headers[rows] = at
    length = 4 * (walk.number(at + 12) >> 4)
    has_data = at + length < np.minimum(walk.ends[rows], walk.captured_ends[rows])
    return length * has_data, np.where(has_data, inside_tcp(walk, rows, at + length), Layer.NO_MEDIA)


STEPS: dict[Layer, Step] = {
    Layer.ETHERNET: _with_ethertype(14, 12),
    Layer.TAG: _with_ethertype(4, 2),
    Layer.COOKED_1: _with_ethertype(16, 14),
    Layer.COOKED_2: _with_ethertype(20, 0),
    Layer.LOOPBACK: lambda walk, rows, at: (4, Layer.IP),
    Layer.LLC: _llc,
    Layer.MPLS: _mpls,
    Layer.PPPOE: lambda walk, rows, at: (6, Layer.PPP),
    Layer.PPP: _ppp,
    Layer.IP: _ip,
    Layer.IPV6_OPTIONS: lambda walk, rows, at: (8 + 8 * walk.number(at + 1), _BY_PROTOCOL[walk.number(at)]),
    Layer.AUTHENTICATION: lambda walk, rows, at: (8 + 4 * walk.number(at + 1), _BY_PROTOCOL[walk.number(at)]),
    Layer.UDP: _udp,
    Layer.TCP: _tcp,
}
