"""Finds what has the shape of RTP (RFC 3550) among datagrams."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from keras_steg.formats.captures.containers import Packets
from keras_steg.formats.captures.network import Datagrams, Octets

_NAME_SERVICE_PORTS = (53, 137, 5353, 5355)
_RTCP_TYPES = (64, 95)  # as payload types (RFC 5761)


class RtpPacket(NamedTuple):
    number: int  # in the capture, from 1
    time: float
    payload_type: int
    sequence: int
    timestamp: int
    size: int  # of the payload as sent
    captured: int  # how much of that the capture kept
    payload: bytes
    fingerprint: int  # the same for a packet and its duplicate
    missing: int  # how many are missing just before it, once they are in order; -1 if it came too late


# Many packets are an array with those fields.
PACKET = np.dtype([(name, object if kind is bytes else kind) for name, kind in RtpPacket.__annotations__.items()])


def joined(batches: Sequence[np.ndarray]) -> np.ndarray:
    return batches[0] if len(batches) == 1 else np.concatenate([np.empty(0, PACKET), *batches], dtype=PACKET)


def _keys(octets: Octets, datagrams: Datagrams, rows: np.ndarray) -> np.ndarray:
    """`[packets, bytes]`: both ports, the SSRC and both addresses, then zeros to the same width."""
    sizes = 2 * datagrams.address_sizes[rows, None]
    addresses = octets.runs(datagrams.addresses[rows], sizes.max())
    addresses *= np.arange(addresses.shape[1]) < sizes
    return np.hstack([octets.runs(datagrams.ports[rows], 4), octets.runs(datagrams.starts[rows] + 8, 4), addresses])


def find_rtp(
    packets: Packets, datagrams: Datagrams, first_number: int, undecoded: Counter[str], longest_gap: float
) -> Iterator[tuple[bytes, np.ndarray]]:
    """Each stream's key and its packets, cut where it pauses for longer, in the order in which the pieces begin."""
    octets, data = Octets(packets.data), packets.data
    number = octets.number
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
    if not likely.any():
        return

    rows = np.flatnonzero(likely)
    keys = _keys(octets, datagrams, rows)
    order = np.lexsort(keys.view(np.uint64).T)
    rows, keys = rows[order], keys[order]
    at, starts, ends, found = at[rows], starts[rows], ends[rows], np.zeros(len(rows), PACKET)
    kept = np.clip(captured[rows], starts, ends)
    found["number"], found["time"] = datagrams.rows[rows] + first_number, packets.times[datagrams.rows[rows]]
    found["payload_type"], found["sequence"], found["timestamp"] = kinds[rows], number(at + 2, 2), number(at + 4, 4)
    found["size"], found["captured"] = ends - starts, kept - starts
    found["payload"] = payloads = [data[start:end] for start, end in zip(starts.tolist(), kept.tolist(), strict=True)]
    found["fingerprint"] = np.fromiter(map(hash, payloads), np.int64) ^ number(at + 2, 6) ^ found["size"] << 48

    changes = np.diff(keys.view(np.uint64), axis=0).any(1) | (np.diff(found["time"]) > longest_gap)
    bounds = np.r_[0, np.flatnonzero(changes) + 1, len(rows)]
    pieces = np.c_[bounds[:-1], bounds[1:], 8 + 2 * datagrams.address_sizes[rows[bounds[:-1]]]]
    for first, end, key_size in pieces[rows[bounds[:-1]].argsort()].tolist():
        yield keys[first, :key_size].tobytes(), found[first:end]


Endpoint = tuple[bytes, int]


def split_key(key: bytes) -> tuple[Endpoint, Endpoint, int]:
    """Source, destination and SSRC."""
    middle = (len(key) + 8) // 2
    source, destination = (key[8:middle], int.from_bytes(key[:2])), (key[middle:], int.from_bytes(key[2:4]))
    return source, destination, int.from_bytes(key[4:8])
