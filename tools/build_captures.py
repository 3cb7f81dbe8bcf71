"""Packets and capture files from scratch, for the sample, the tests, the fuzzer and the benchmark."""

import struct
from collections.abc import Iterable
from ipaddress import ip_address

import numpy as np

Timed = tuple[float, bytes]
START = 1_700_000_000.0
ETHERNET = 1
CALLER, CALLEE = ("192.0.2.1", 20000), ("192.0.2.2", 30000)


def rtp(
    payload: bytes,
    sequence: int,
    timestamp: int,
    kind: int = 18,
    ssrc: int = 0x729B,
    csrcs: int = 0,
    extension: bytes | None = None,
    padding: int = 0,
) -> bytes:
    flags = 0x80 | 0x20 * bool(padding) | 0x10 * (extension is not None) | csrcs
    header = struct.pack(">BBHII", flags, kind, sequence % 2**16, timestamp % 2**32, ssrc) + bytes(4 * csrcs)
    if extension is not None:
        header += struct.pack(">HH", 0xBEDE, len(extension) // 4) + extension
    return header + payload + (bytes(padding - 1) + bytes([padding]) if padding else b"")


def ip(body: bytes, source: str = CALLER[0], target: str = CALLEE[0], protocol: int = 17, flags: int = 0) -> bytes:
    addresses = ip_address(source).packed + ip_address(target).packed
    if ":" in source:
        return struct.pack(">IHBB", 6 << 28, len(body), protocol, 64) + addresses + body
    header = struct.pack(">BBHHHBB", 0x45, 0, 20 + len(body), 0, flags, 64, protocol)
    checksum = 0xFFFF - int.from_bytes(header + addresses) % 0xFFFF
    return header + checksum.to_bytes(2) + addresses + body


def udp(body: bytes, source: tuple[str, int] = CALLER, target: tuple[str, int] = CALLEE) -> bytes:
    """With its IP header."""
    return ip(struct.pack(">HHHH", source[1], target[1], 8 + len(body), 0) + body, source[0], target[0])


def ethertype(packet: bytes) -> bytes:
    return b"\x86\xdd" if packet[0] >> 4 == 6 else b"\x08\x00"


def ethernet(packet: bytes, tags: bytes = b"") -> bytes:
    return (bytes.fromhex("020000000002020000000001") + tags + ethertype(packet) + packet).ljust(60, b"\0")


def packetise(
    payload: np.ndarray,
    kind: int = 18,
    frames: int = 2,
    sequence: int = 0,
    timestamp: int = 0,
    start: float = START,
    **header: object,
) -> list[Timed]:
    """RTP packets of G.729 frames or G.711 codes, `frames` of 10 ms in each."""
    data, size = payload.tobytes(), frames * (10 if payload.ndim == 2 else 80)
    return [
        (start + n * frames / 100, rtp(data[at : at + size], sequence + n, timestamp + 80 * frames * n, kind, **header))  # type: ignore[arg-type]
        for n, at in enumerate(range(0, len(data), size))
    ]


def on_ethernet(
    packets: Iterable[Timed], source: tuple[str, int] = CALLER, target: tuple[str, int] = CALLEE
) -> list[Timed]:
    return [(time, ethernet(udp(packet, source, target))) for time, packet in packets]


def sip(
    opening: str, call: str, sender: str = "a", media: tuple[str, int] | None = None, rtpmap: str = "18 G729/8000"
) -> bytes:
    body = ""
    if media:
        address = f"IN IP{6 if ':' in media[0] else 4} {media[0]}"
        lines = ["v=0", f"o=- 1 1 {address}", "s=-", f"c={address}", "t=0 0"]
        body = "\r\n".join([*lines, f"m=audio {media[1]} RTP/AVP {rtpmap.split()[0]}", f"a=rtpmap:{rtpmap}", ""])
    headers = [
        f"From: <sip:{sender}@example.com>;tag=1",
        "To: <sip:desk@example.com>",
        f"Call-ID: {call}",
        "CSeq: 1 INVITE",
    ]
    lines = [opening, *headers, "Content-Type: application/sdp", f"Content-Length: {len(body)}", "", body]
    return ethernet(udp("\r\n".join(lines).encode(), (CALLER[0], 5060), (CALLEE[0], 5060)))


def pcap_records(packets: Iterable[Timed], order: str = "<", nano: bool = False, snaplen: int = 2**16) -> bytes:
    unit = 10**9 if nano else 10**6
    return b"".join(
        struct.pack(
            order + "IIII", *divmod(round(time * 10**6) * (unit // 10**6), unit), len(data[:snaplen]), len(data)
        )
        + data[:snaplen]
        for time, data in packets
    )


def pcap(
    packets: Iterable[Timed], link: int = ETHERNET, order: str = "<", nano: bool = False, snaplen: int = 2**16
) -> bytes:
    header = struct.pack(order + "IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, snaplen, link)
    return header + pcap_records(packets, order, nano, snaplen)


def pcapng(interfaces: list[tuple[int, list[Timed]]], order: str = "<") -> bytes:
    """Each interface is a link type and its packets. They count time in 1 µs, 0.1 µs, and so on."""

    def block(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 4)
        return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)

    blocks = [block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))]
    for number, (link, _) in enumerate(interfaces):
        blocks.append(block(1, struct.pack(order + "HHIHHB3xI", link, 0, 0, 9, 1, 6 + number, 0)))
    merged = sorted((time, number, data) for number, (_, packets) in enumerate(interfaces) for time, data in packets)
    for time, number, data in merged:
        ticks = divmod(round(time * 10**6) * 10**number, 2**32)
        blocks.append(block(6, struct.pack(order + "IIIII", number, *ticks, len(data), len(data)) + data))
    return b"".join(blocks)
