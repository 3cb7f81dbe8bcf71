"""Packets and capture files from scratch, for the sample, the tests, the fuzzer and the benchmark."""

import struct
from collections.abc import Iterable

import numpy as np

from keras_steg.formats.captures.writing import (
    CALLEE,
    CALLER,
    ETHERNET,
    START,
    Timed,
    ethernet,
    ethertype,
    ip,
    pcap,
    pcap_records,
    rtp,
    udp,
)

# These too are used from here.
__all__ = ["ETHERNET", "ethertype", "ip", "pcap", "pcap_records"]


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
