"""Links and tunnels around an IP packet, for the tests and the fuzzer."""

import struct
from collections.abc import Callable
from ipaddress import ip_address

from build_captures import ethernet, ethertype, ip, udp

NEAR, FAR = "198.51.100.1", "198.51.100.2"


def _in_gre(header: str, body: bytes) -> bytes:
    return ethernet(ip(bytes.fromhex(header) + body, NEAR, FAR, 47))


def _in_udp(port: int, header: str, body: bytes) -> bytes:
    return ethernet(udp(bytes.fromhex(header) + body, (NEAR, 50000), (FAR, port)))


def _is_v6(packet: bytes) -> bool:
    return packet[0] >> 4 == 6


def _ppp(packet: bytes) -> bytes:
    return (b"\0\x57" if _is_v6(packet) else b"\0\x21") + packet


def _with_options(packet: bytes) -> bytes:
    if not _is_v6(packet):
        return b"\x46\0" + (len(packet) + 4).to_bytes(2) + packet[4:20] + b"\1" * 4 + packet[20:]
    hop_by_hop = b"\x11\0\1\4\0\0\0\0"
    return packet[:4] + struct.pack(">HBB", len(packet) - 32, 0, 64) + packet[8:40] + hop_by_hop + packet[40:]


def _gtp(flags: int, optional: str, packet: bytes) -> bytes:
    body = bytes.fromhex(optional) + packet
    return _in_udp(2152, "", struct.pack(">BBHI", flags, 255, len(body), 7) + body)


def _parts(packet: bytes) -> tuple[bytes, bytes, bytes, bytes]:
    """Of a UDP packet: the source's address, the destination's, both ports, and the payload."""
    at, size, header = (8, 16, 40) if _is_v6(packet) else (12, 4, 20)
    return packet[at : at + size], packet[at + size : header], packet[header : header + 4], packet[header + 8 :]


def _hep(packet: bytes) -> bytes:
    source, destination, ports, payload = _parts(packet)
    family, first_address = (b"\x0a", 5) if _is_v6(packet) else (b"\2", 3)
    values = {1: family, 2: b"\x11", first_address: source, first_address + 1: destination, 7: ports[:2], 8: ports[2:]}
    values |= {9: bytes(4), 10: bytes(4), 11: b"\4", 15: payload, 17: b"correlation"}
    chunks = b"".join(struct.pack(">HHH", 0, kind, 6 + len(value)) + value for kind, value in values.items())
    return _in_udp(9060, "", b"HEP3" + (6 + len(chunks)).to_bytes(2) + chunks)


def _relayed(wrap: Callable[[bytes], bytes]) -> Callable[[bytes], bytes]:
    """TURN wraps the payload, and leaves the addresses."""

    def relay(packet: bytes) -> bytes:
        source, destination, ports, payload = _parts(packet)
        source_port, destination_port = struct.unpack(">HH", ports)
        hosts = [str(ip_address(address)) for address in (source, destination)]
        return ethernet(udp(wrap(payload), (hosts[0], source_port), (hosts[1], destination_port)))

    return relay


def _turn_channel(payload: bytes) -> bytes:
    return struct.pack(">HH", 0x4001, len(payload)) + payload + bytes(-len(payload) % 4)


def _turn_indication(payload: bytes) -> bytes:
    peer = bytes.fromhex("0012 0008 0001 1234 01020304")
    attributes = peer + struct.pack(">HH", 0x13, len(payload)) + payload + bytes(-len(payload) % 4)
    return struct.pack(">HHI", 0x16, len(attributes), 0x2112A442) + bytes(12) + attributes


# The link type of each, and what it makes of an IP packet
LAYERS: dict[str, tuple[int, Callable[[bytes], bytes]]] = {
    "ethernet": (1, ethernet),
    "vlan": (1, lambda p: ethernet(p, bytes.fromhex("81000005"))),
    "qinq": (1, lambda p: ethernet(p, bytes.fromhex("88a8000581000006"))),
    "llc-snap": (1, lambda p: ethernet(p, (len(p) + 8).to_bytes(2) + bytes.fromhex("aaaa03000000"))),
    "mpls": (1, lambda p: bytes(12) + bytes.fromhex("8847 00010040 00011140") + p),
    "pppoe": (1, lambda p: bytes(12) + struct.pack(">HHHH", 0x8864, 0x1100, 1, len(p) + 2) + _ppp(p)),
    "ppp": (9, lambda p: b"\xff\3" + _ppp(p)),
    "cooked-1": (113, lambda p: bytes.fromhex("000000010006") + bytes(8) + ethertype(p) + p),
    "cooked-2": (276, lambda p: ethertype(p) + bytes.fromhex("00000000000100010006") + bytes(8) + p),
    "loopback": (0, lambda p: struct.pack("<I", 30 if _is_v6(p) else 2) + p),
    "raw": (101, lambda p: p),
    "ip-options": (101, _with_options),
    "authenticated": (101, lambda p: ip(bytes([41 if _is_v6(p) else 4, 4]) + bytes(22) + p, NEAR, FAR, 51)),
    "gre": (1, lambda p: _in_gre(f"2000 {ethertype(p).hex()} 00000007", p)),
    "gre-bridged": (1, lambda p: _in_gre("00006558", ethernet(p))),
    "erspan-1": (1, lambda p: _in_gre("000088be", ethernet(p))),
    "erspan-2": (1, lambda p: _in_gre("100088be 00000001 10000001 00000000", ethernet(p))),
    "erspan-3": (1, lambda p: _in_gre("100022eb 00000001 20000001 00000000 00000000", ethernet(p))),
    "erspan-3-platform": (1, lambda p: _in_gre("100022eb 00000001 20000001 00000000 00000001" + "00" * 8, ethernet(p))),
    "vxlan": (1, lambda p: _in_udp(4789, "0800000000002a00", ethernet(p))),
    "geneve": (1, lambda p: _in_udp(6081, "0000655800002a00", ethernet(p))),
    "geneve-options": (1, lambda p: _in_udp(6081, f"0200 {ethertype(p).hex()} 00002a00 01080101 00000000", p)),
    "gtp": (1, lambda p: _gtp(0x30, "", p)),
    "gtp-numbered": (1, lambda p: _gtp(0x32, "00010000", p)),
    "gtp-extension": (1, lambda p: _gtp(0x34, "00000085 01000900", p)),
    "tzsp": (1, lambda p: _in_udp(37008, "01000001 01", ethernet(p))),
    "tzsp-tags": (1, lambda p: _in_udp(37008, "01000001 00 0a01c8 280400000001 01", ethernet(p))),
    "l2tp": (1, lambda p: _in_udp(1701, "0002 0001 0001 ff03", _ppp(p))),
    "l2tp-options": (1, lambda p: _in_udp(1701, f"4a02 {len(p) + 17:04x} 0001 0001 00000000 0002 0000", _ppp(p)[1:])),
    "l2tp-3": (1, lambda p: _in_udp(1701, "00030000 00000001", ethernet(p))),
    "l2tp-3-over-ip": (1, lambda p: ethernet(ip(bytes.fromhex("00000001 c0c1c2c3") + ethernet(p), NEAR, FAR, 115))),
    "turn-channel": (1, _relayed(_turn_channel)),
    "turn-indication": (1, _relayed(_turn_indication)),
    "hep": (1, _hep),
    "hep-over-tcp": (1, lambda p: ethernet(tcp(_hep(p)[42:], 0, (NEAR, 50000), (FAR, 9060)))),
}


def fragments(packet: bytes, size: int, identification: int) -> list[bytes]:
    """An IP packet cut into pieces of `size` bytes, which must be a multiple of 8."""
    header, body = (packet[:40], packet[40:]) if _is_v6(packet) else (packet[:20], packet[20:])
    pieces = []
    for offset in range(0, len(body), size):
        data, more = body[offset : offset + size], offset + size < len(body)
        if _is_v6(packet):
            own = header[:4] + struct.pack(">HB", 8 + len(data), 44) + header[7:]
            own += struct.pack(">BxHI", header[6], offset | more, identification)
        else:
            own = (
                header[:2] + struct.pack(">HHH", 20 + len(data), identification, more << 13 | offset // 8) + header[8:]
            )
        pieces.append(own + data)
    return pieces


def tcp(data: bytes, sequence: int, source: tuple[str, int], target: tuple[str, int]) -> bytes:
    """With its IP header."""
    header = struct.pack(">HHIIBBHI", source[1], target[1], sequence % 2**32, 1, 0x50, 0x18, 2**16 - 1, 0)
    return ip(header + data, source[0], target[0], 6)
