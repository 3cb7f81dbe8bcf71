"""Wireshark display filters for streams.

They name no `rtp` field, because Wireshark decodes RTP only where it has seen the SDP. They bound a stream by its
times and not by its packets' numbers, so that they also hold in a merged capture and in one that `--save` wrote.
"""

import math
import struct

from keras_steg.formats.events import Carriage, Endpoint, Stream

_CLOCK_ERROR_SECONDS = 1e-6  # of a time since 1970 in a float
# HEP 3's chunk types for the source; the destination's are one higher.
_HEP_ADDRESS_OF_SIZE, _HEP_PORT = {4: 3, 16: 5}, 7


def _by_headers(source: Endpoint, destination: Endpoint, transport: str) -> list[str]:
    """In a tunnel a field occurs once in each layer, and `==` holds if any of them is equal."""
    ip = "ip" if len(source.address) == 4 else "ipv6"
    return [
        f"{ip}.src == {source.host}",
        f"{transport}.srcport == {source.port}",
        f"{ip}.dst == {destination.host}",
        f"{transport}.dstport == {destination.port}",
    ]


def _by_hep_chunks(source: Endpoint, destination: Endpoint) -> list[str]:
    """Wireshark needs a plugin to decode HEP, so this looks for the bytes of its chunks: type, length and value."""
    chunks = []
    for offset, (address, port) in enumerate((source, destination)):
        chunks.append(struct.pack(">HH", _HEP_ADDRESS_OF_SIZE[len(address)] + offset, 6 + len(address)) + address)
        chunks.append(struct.pack(">HHH", _HEP_PORT + offset, 6 + 2, port))
    return [f"frame contains {chunk.hex(':')}" for chunk in chunks]


def _by_time(stream: Stream) -> list[str]:
    if stream.start and stream.end and stream.start < stream.end:
        first = math.floor(1000 * (stream.start - _CLOCK_ERROR_SECONDS)) / 1000
        last = math.ceil(1000 * (stream.end + _CLOCK_ERROR_SECONDS)) / 1000
        return [f"frame.time_epoch >= {first:.3f}", f"frame.time_epoch <= {last:.3f}"]
    # The capture has no clock, or the stream is one packet.
    return [f"frame.number >= {stream.packets[0]}", f"frame.number <= {stream.packets[1]}"] if stream.packets else []


def display_filter(stream: Stream) -> str | None:
    """None for a stream that isn't from a capture."""
    source, destination = stream.source, stream.destination
    if not (source and destination):
        return None
    if stream.carriage is Carriage.HEP:
        terms = _by_hep_chunks(source, destination)
    else:
        terms = _by_headers(source, destination, "tcp" if stream.carriage is Carriage.TCP else "udp")
    if stream.ssrc is not None:
        ssrc = stream.ssrc.to_bytes(4).hex(":")
        terms.append(f"udp.payload[8:4] == {ssrc}" if stream.carriage is Carriage.UDP else f"frame contains {ssrc}")
    # An ICMP error quotes the packet that caused it, headers and all.
    return " && ".join([*terms, *_by_time(stream), "not icmp", "not icmpv6"])
