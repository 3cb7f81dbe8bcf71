"""Peels link, IP and tunnel headers off many packets at once, down to their UDP and TCP payloads."""

import struct
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from keras_steg.formats.captures import links, tunnels
from keras_steg.formats.captures.containers import Packets
from keras_steg.formats.captures.fragments import Defragmenter, Fragment
from keras_steg.formats.captures.walk import Layer, Octets, Walk
from keras_steg.formats.events import Carriage, Endpoint

_STEPS = links.STEPS | tunnels.STEPS
_MOST_HEADERS = 64  # each of HEP's chunks counts as one
_MOST_FRAGMENTED_LAYERS = 3
_UDP_HEADER_BYTES = 8
_UNDECODED = {Layer.UNKNOWN: "with unknown layers", Layer.CUT_SHORT: "cut short", Layer.FRAGMENT: "IP fragments"}


@dataclass(frozen=True)
class Datagrams:
    """UDP and TCP payloads, as places in `data`. The addresses and ports are those of the innermost headers."""

    data: bytes
    numbers: np.ndarray  # of their packets in the capture, from 1
    times: np.ndarray
    is_udp: np.ndarray
    starts: np.ndarray
    ends: np.ndarray  # as sent
    captured_ends: np.ndarray  # earlier, where a short snaplen kept less
    sources: np.ndarray  # where the addresses lie
    destinations: np.ndarray
    address_sizes: np.ndarray
    source_ports: np.ndarray
    destination_ports: np.ndarray
    tcp_headers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, chosen: np.ndarray) -> "Datagrams":
        if chosen.dtype == bool and chosen.all():
            return self
        data, *columns = vars(self).values()
        return Datagrams(data, *(column[chosen] for column in columns))

    def number(self, offset: int | np.ndarray, size: int = 1) -> np.ndarray:
        """The big-endian number at that offset in each payload."""
        return Octets(self.data).number(self.starts + offset, size)

    def payload(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.captured_ends[row]]

    def endpoints(self, row: int) -> tuple[Endpoint, Endpoint]:
        """The source and the destination."""
        size = int(self.address_sizes[row])

        def endpoint(at: int, port: int) -> Endpoint:
            return Endpoint(self.data[at : at + size].ljust(size, b"\0"), int(port))

        source = endpoint(self.sources[row], self.source_ports[row])
        return source, endpoint(self.destinations[row], self.destination_ports[row])

    def carriage(self, number: int) -> Carriage:
        """Of the datagram in the packet with that number."""
        row = self.numbers.searchsorted(number)
        if self.destinations[row] - self.sources[row] != self.address_sizes[row]:  # as they would be in an IP header
            return Carriage.HEP
        if not self.is_udp[row]:
            return Carriage.TCP
        udp_header = self.data[self.starts[row] - _UDP_HEADER_BYTES : self.starts[row]]
        ports = struct.pack(">HH", self.source_ports[row], self.destination_ports[row])
        return Carriage.UDP if udp_header.startswith(ports) else Carriage.TURN


def _walk(packets: Packets, first_layers: np.ndarray) -> tuple[Walk, np.ndarray, np.ndarray]:
    """What the headers told, where each packet's walk ended, and at which layer."""
    walk, at, following = Walk(packets), packets.starts.copy(), first_layers.copy()
    for _ in range(_MOST_HEADERS):
        waiting = np.flatnonzero(np.bincount(following)[: Layer.UDP_PAYLOAD])
        if not len(waiting):
            break
        for layer in waiting.tolist():
            rows = np.flatnonzero(following == layer)
            length, following[rows] = _STEPS[Layer(layer)](walk, rows, at[rows])
            at[rows] += length
            following[rows[at[rows] > packets.ends[rows]]] = Layer.CUT_SHORT
    following[following < Layer.UDP_PAYLOAD] = Layer.UNKNOWN
    return walk, at, following


class Network:
    """Takes a capture's batches in order, and counts the packets that might hold a call but can't be followed."""

    def __init__(self) -> None:
        self.count = 0
        # The numbers of the newest batch's IP fragments. One that completes a packet has those of all its pieces.
        self.fragments: dict[int, list[int]] = {}
        self._undecoded: Counter[str] = Counter()
        self._defragmenter = Defragmenter()

    @property
    def undecoded(self) -> Counter[str]:
        """By cause."""
        return Counter({_UNDECODED[Layer.FRAGMENT]: self._defragmenter.unused}) + self._undecoded

    def datagrams(self, packets: Packets) -> Datagrams:
        first_layers, self.fragments = links.BY_LINK_TYPE[packets.links], {}
        walk, at, layers = _walk(packets, first_layers)
        for _ in range(_MOST_FRAGMENTED_LAYERS):
            if not (layers == Layer.FRAGMENT).any():
                break
            packets = self._defragmented(packets, walk, at, layers, first_layers)
            walk, at, layers = _walk(packets, first_layers)
        self._undecoded += Counter({cause: int((layers == layer).sum()) for layer, cause in _UNDECODED.items()})

        ends = np.maximum(walk.ends, at)
        everything = Datagrams(
            data=packets.data,
            numbers=self.count + 1 + np.arange(len(at)),
            times=packets.times,
            is_udp=layers == Layer.UDP_PAYLOAD,
            starts=at,
            ends=ends,
            captured_ends=np.minimum(ends, packets.ends),
            sources=walk.sources,
            destinations=walk.destinations,
            address_sizes=walk.address_sizes,
            source_ports=walk.source_ports,
            destination_ports=walk.destination_ports,
            tcp_headers=walk.tcp_headers,
        )
        self.count += len(at)
        return everything[everything.is_udp | (layers == Layer.TCP_PAYLOAD)]

    def _defragmented(
        self, packets: Packets, walk: Walk, at: np.ndarray, layers: np.ndarray, first_layers: np.ndarray
    ) -> Packets:
        """A whole packet takes the place of its last fragment, as in Wireshark. Updates `first_layers` to match."""
        starts, ends, data = packets.starts.copy(), packets.ends.copy(), bytearray(packets.data)
        for row in np.flatnonzero(layers == Layer.FRAGMENT):
            start, end = walk.ip_headers[row], walk.ends[row]
            is_captured = start < end <= ends[row]
            fragment = Fragment.parse(packets.data[start:end], int(at[row] - start)) if is_captured else None
            number = self.count + 1 + int(row)
            pieces = self.fragments.setdefault(number, [])
            if whole := self._defragmenter.add(fragment, float(packets.times[row]), number):
                starts[row], ends[row], first_layers[row] = len(data), len(data) + len(whole.packet), Layer.IP
                data += whole.packet
                pieces += whole.numbers
            else:
                first_layers[row] = Layer.NO_MEDIA
        return replace(packets, data=bytes(data), starts=starts, ends=ends)
