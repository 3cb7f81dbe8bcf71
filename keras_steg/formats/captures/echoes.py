"""Tells a stream that only sends back what it receives, as an echo test does. What it holds is then a copy."""

import zlib
from collections import deque

import numpy as np

from keras_steg.formats.captures.recent import Recent
from keras_steg.formats.captures.sip.matching import Route
from keras_steg.formats.events import Endpoint, Note
from keras_steg.formats.rtp_packets import RtpPackets

COPY = Note("copy", "it is an echo: it repeats the payloads that came from the other end")

_PIECE_SIZES = (80, 10)  # bytes in 10 ms of G.711 or G.722, and of G.729. Any other payload is one piece.
_SAMPLE_SIZE = 128  # pieces
_FEWEST_COPIES = 20  # different ones: more than the kinds of silence and tones that both ends may send alike
_LEAST_SHARE = 0.95  # the rest may be concealed losses, or have been dropped by the capture
_LONGEST_DELAY_SECONDS = 2.0  # echo tests add up to a second on purpose
_UNSETTLED_SECONDS = 1.0  # the two directions of a live call are read half a second apart
_WEIGHTS = np.uint32(2654435761) ** np.arange(1, 11, dtype=np.uint32)  # powers of Knuth's multiplier for hashing
_MOST_FLOWS, _STREAMS_IN_A_FLOW = 20_000, 4


def _pieces(packets: RtpPackets) -> tuple[np.ndarray, np.ndarray]:
    """Their sizes and times. They are the same however an echo cuts the sound into packets."""
    sizes = packets.table["captured"].astype(np.intp)
    piece_sizes = np.select([sizes % size == 0 for size in _PIECE_SIZES], _PIECE_SIZES, sizes)
    counts = sizes // piece_sizes
    return piece_sizes.repeat(counts), packets.table["time"].repeat(counts)


def _sampling_keys(data: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """uint32 `[pieces]`: a quick hash of a few bytes that are spread over each."""
    places = starts[:, None] + sizes[:, None] * np.arange(len(_WEIGHTS)) // len(_WEIGHTS)
    return data.take(places).astype(np.uint32) @ _WEIGHTS


class Echo:
    """A sample of one stream's pieces: those with the lowest checksums, so that two streams pick the same ones.

    A checksum is a sampling key and then a CRC, so only the pieces with the lowest keys need be read whole.
    """

    def __init__(self, opposites: deque["Echo"]) -> None:
        self._opposites = opposites
        self._checksums, self._times = np.zeros(0, np.uint64), np.zeros(0)  # in order, with when each first came
        self.newest = 0.0

    def add(self, packets: RtpPackets, is_last: bool) -> None:
        is_too_short = is_last and len(self._checksums) + len(packets) < _FEWEST_COPIES
        if is_too_short or not len(data := packets.payload_bytes()):
            return
        sizes, times = _pieces(packets)
        ends = sizes.cumsum()
        keys, rows = np.unique(_sampling_keys(data, ends - sizes, sizes), return_index=True)
        keys = keys.astype(np.uint64) << np.uint64(32)
        may_enter = keys.searchsorted(self._checksums[-1]) if len(self._checksums) == _SAMPLE_SIZE else _SAMPLE_SIZE
        rows = rows[: min(may_enter, _SAMPLE_SIZE)]
        crcs = np.array([zlib.crc32(data.data[ends[row] - sizes[row] : ends[row]]) for row in rows], np.uint64)
        new = keys[: len(rows)] | crcs
        checksums, firsts = np.unique(np.concatenate([self._checksums, new]), return_index=True)
        self._checksums = checksums[:_SAMPLE_SIZE].copy()
        self._times = np.concatenate([self._times, times[rows]])[firsts[:_SAMPLE_SIZE]]
        self.newest = float(packets.table["time"][-1])

    def is_copy(self) -> bool:
        """Whether, after any greeting of its own, nearly all its pieces had just come from the other end."""
        return any(self._copies(other) for other in self._opposites if len(other._checksums) >= _FEWEST_COPIES)

    def _copies(self, opposite: "Echo") -> bool:
        places = np.searchsorted(opposite._checksums, self._checksums).clip(max=len(opposite._checksums) - 1)
        delays = self._times - opposite._times[places]
        is_copy = (opposite._checksums[places] == self._checksums) & (delays > 0) & (delays < _LONGEST_DELAY_SECONDS)
        if is_copy.sum() < _FEWEST_COPIES:
            return False
        is_sampled = self._checksums <= opposite._checksums[-1]
        is_settled = (self._times >= self._times[is_copy].min()) & (self._times <= self.newest - _UNSETTLED_SECONDS)
        judged = is_copy[is_sampled & is_settled]
        return len(judged) > 0 and judged.mean() >= _LEAST_SHARE


class Echoes:
    """The samples of a capture's newest streams."""

    def __init__(self) -> None:
        self._flows = Recent[tuple[Endpoint, Endpoint], deque[Echo]](_MOST_FLOWS)

    def open(self, route: Route) -> Echo:
        """For a stream that begins."""
        echo = Echo(self._flow(route.destination, route.source))
        self._flow(route.source, route.destination).append(echo)
        return echo

    def forget(self, before: float) -> None:
        """The flows on which neither direction has sent anything since."""
        active = {key for key, echoes in self._flows.items() if any(echo.newest >= before for echo in echoes)}
        for source, destination in self._flows.keys() - active:
            if (destination, source) not in active:
                del self._flows[source, destination]

    def _flow(self, source: Endpoint, destination: Endpoint) -> deque[Echo]:
        key = source, destination
        return self._flows.keep(key, self._flows.get(key, deque(maxlen=_STREAMS_IN_A_FLOW)))
