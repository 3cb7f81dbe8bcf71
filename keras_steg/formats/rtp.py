"""Finds what has the shape of RTP (RFC 3550) among datagrams."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from keras_steg.formats.containers import Packets
from keras_steg.formats.network import Datagrams, Octets

_NAME_SERVICE_PORTS = (53, 137, 5353, 5355)
_RTCP_TYPES = (64, 95)  # as payload types (RFC 5761)


class RtpPacket(NamedTuple):
    number: int  # in the capture, from 1
    time: float
    payload_type: int
    sequence: int
    timestamp: int
    size: int  # of the payload as sent
    payload: bytes  # as captured


def find_rtp(
    packets: Packets, datagrams: Datagrams, first_number: int, undecoded: Counter[str]
) -> Iterator[tuple[bytes, RtpPacket]]:
    """Each packet with its stream's key: both addresses, both ports and the SSRC."""
    number, data = Octets(packets.data).number, packets.data
    at, ends, captured = datagrams.starts, datagrams.ends, np.minimum(datagrams.ends, packets.ends[datagrams.rows])
    flags, kinds = number(at), number(at + 1) & 0x7F
    likely = datagrams.is_udp & (ends - at >= 12) & ((flags >> 6 == 2) | (captured <= at))
    for port in (datagrams.ports, datagrams.ports + 2):
        likely &= ~np.isin(number(port, 2), _NAME_SERVICE_PORTS)
    undecoded += Counter({"cut short": int((likely & (captured - at < 12)).sum())})

    starts = at + 12 + 4 * (flags & 15)
    starts += (flags & 0x10 > 0) * (4 + 4 * number(starts + 2, 2) * (starts + 4 <= captured))
    padding = number(ends - 1) * ((flags & 0x20 > 0) & (captured == ends))
    ends = np.where(padding <= ends - starts, ends - padding, ends)  # in SRTP the last byte is no count
    likely &= (captured - at >= 12) & (starts <= ends) & ((kinds < _RTCP_TYPES[0]) | (kinds > _RTCP_TYPES[1]))

    places = (datagrams.addresses, datagrams.addresses + 2 * datagrams.address_sizes, datagrams.ports, at + 8)
    headers = (datagrams.rows + first_number, packets.times[datagrams.rows], kinds, number(at + 2, 2))
    columns = (*places, starts, np.minimum(ends, captured), *headers, number(at + 4, 4), ends - starts)
    for a, b, ports, ssrc, start, end, *header in zip(*(x[likely].tolist() for x in columns), strict=True):
        key = data[a:b] + data[ports : ports + 4] + data[ssrc : ssrc + 4]
        yield key, RtpPacket._make((*header, data[start:end]))


Endpoint = tuple[bytes, int]


def split_key(key: bytes) -> tuple[Endpoint, Endpoint, int]:
    """Source, destination and SSRC."""
    size = (len(key) - 8) // 2
    source, destination = (key[:size], int.from_bytes(key[-8:-6])), (key[size:-8], int.from_bytes(key[-6:-4]))
    return source, destination, int.from_bytes(key[-4:])
