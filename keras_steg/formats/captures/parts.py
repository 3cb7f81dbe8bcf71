"""The share of an RTP stream that gets one record: its packets in one codec, or its ciphertext."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from keras_steg.codecs import Codec
from keras_steg.formats.captures.placement import Placer
from keras_steg.formats.captures.sequencing import timestamp_distance
from keras_steg.formats.events import Arrived, Audio, Described, Event, Lost, Note, Noted, Opened, Skipped, Stream
from keras_steg.formats.rtp_packets import RtpPackets

_SHARED_FACTS = ("name", "source", "destination", "ssrc", "call", "encryption", "carriage")
_LONGEST_PACKET_SECONDS = 0.25
_USUAL_PACKET_SECONDS = 0.02
_UNEVEN_PACKETS = 5  # fewer are not worth a note
_CUT_SHORT = Note("short-snaplen", "the capture kept only the start of its packets (a short snaplen)")
_UNEVEN = Note(
    "uneven-timestamps", "its timestamps don't keep pace with its audio, so it was joined by sequence number"
)


class Unpacked(NamedTuple):
    """Audio packets of a codec that we analyse. Each array but the payload has an item for each packet."""

    table: np.ndarray
    payload: np.ndarray
    counts: np.ndarray  # of its steps in the payload
    unusable: np.ndarray  # the cause as a number in `CAUSES`, or 0


CAUSES = ("", "garbled payloads", "blank payloads", "packets next to ciphertext")
GARBLED, BLANK, NEAR_CIPHERTEXT = range(1, len(CAUSES))


class Part:
    """One that no model reads. Its packets still go to the checks, and its seconds are counted."""

    def __init__(self, codec: str | None, refusal: str | None, clock_rate: int = 8000) -> None:
        self.stream = Stream(codec, refusal=refusal)
        self._clock_rate = clock_rate

    def describe(self, common: Stream, table: np.ndarray | None = None) -> Event:
        """`common` has what all parts of the stream share, and `table` this part's new packets."""
        own = self.stream
        start, end, packets = own.start, own.end, own.packets
        if table is not None:
            times = [float(table["time"].min()), float(table["time"].max()), *([] if end is None else [end])]
            numbers = [int(table["number"].min()), int(table["number"].max()), *(packets or ())]
            start, end, packets = times[0] if start is None else start, max(times), (min(numbers), max(numbers))
        shared = {name: getattr(common, name) for name in _SHARED_FACTS}
        self.stream = replace(own, start=start, end=end, packets=packets, **shared)
        return (Opened if own.packets is None else Described)(own.id, self.stream)

    def include(self, common: Stream, packets: RtpPackets, is_audio: np.ndarray, garbled: np.ndarray) -> list[Event]:
        return [self.describe(common, packets.table), Arrived(self.stream.id, packets, is_audio, garbled)]

    def skip(self, table: np.ndarray, cause: str) -> Iterator[Skipped]:
        if len(table):
            yield Skipped(self.stream.id, self._seconds(table), cause)

    def _seconds(self, table: np.ndarray) -> float:
        """Without the codec, a packet's length is taken from the usual step of the timestamps or else of the clock."""
        timestamps = table["timestamp"]
        by_timestamps = timestamp_distance(timestamps[1:], timestamps[:-1]) / self._clock_rate
        by_clock = np.diff(table["time"])
        if not len(by_clock):
            return _USUAL_PACKET_SECONDS
        usual, usual_by_clock = float(np.median(by_timestamps)), float(np.median(by_clock))
        is_plausible = 0 < usual <= _LONGEST_PACKET_SECONDS and not 0 < 1.5 * usual_by_clock < usual
        return len(table) * (usual if is_plausible else min(max(usual_by_clock, 0), _LONGEST_PACKET_SECONDS))


class AudioPart(Part):
    """One in a codec that we analyse."""

    def __init__(self, codec: Codec) -> None:
        super().__init__(codec.name, None, codec.clock_rate)
        self._codec = codec
        self._placer: Placer | None = None
        self._joins = False  # whether audio that follows on from the last packet continues its segment
        self._last_heard: float | None = None  # the time of the newest audio whose segment hasn't been ended
        self._uneven = 0

    def _seconds(self, table: np.ndarray) -> float:
        return float((table["size"] // self._codec.step_bytes).sum() * self._codec.step_seconds)

    def pause(self, quiet_since: float) -> Iterator[Event]:
        """A live stream's last words shouldn't wait for its next ones to be judged."""
        if self._placer and self._last_heard is not None and self._last_heard < quiet_since:
            self._joins, self._last_heard = False, None
            yield Audio(self.stream.id, self._placer.position, self._codec.from_bytes(b""))

    def add_audio(self, audio: Unpacked) -> Iterator[Event]:
        codec, stream_id = self._codec, self.stream.id
        is_cut = audio.table["captured"] < audio.table["size"]
        sent = np.where(is_cut, np.maximum(audio.table["size"] // codec.step_bytes, audio.counts), audio.counts)
        if is_cut.any():
            yield Lost(stream_id, float((sent - audio.counts).sum() * codec.step_seconds))
            yield Noted(stream_id, _CUT_SHORT)
        if not sent.all():  # silence descriptors
            table, counts, unusable = (column[sent > 0] for column in (audio.table, audio.counts, audio.unusable))
            audio, is_cut, sent = Unpacked(table, audio.payload, counts, unusable), is_cut[sent > 0], sent[sent > 0]
        if not len(sent):
            return

        self._placer = self._placer or Placer(codec, self.stream.start or 0.0)
        placement = self._placer.place(audio.table, sent)
        self._last_heard = float(audio.table["time"][-1])
        self._uneven += placement.uneven
        if placement.uneven and self._uneven >= _UNEVEN_PACKETS:
            yield Noted(stream_id, _UNEVEN)
        if placement.lost_seconds:
            yield Lost(stream_id, placement.lost_seconds)
        if audio.unusable.any():
            for cause, steps in zip(CAUSES, np.bincount(audio.unusable, audio.counts).tolist(), strict=False):
                if cause and steps:
                    yield Skipped(stream_id, steps * codec.step_seconds, cause)

        is_usable = (audio.unusable == 0) & (audio.counts > 0)
        joins = is_usable & ~is_cut
        continues = placement.follows & np.append(self._joins, joins[:-1])
        self._joins = bool(joins[-1])
        yield from self._segments(audio, placement.positions, is_usable, continues)

    def _segments(
        self, audio: Unpacked, positions: np.ndarray, is_usable: np.ndarray, continues: np.ndarray
    ) -> Iterator[Audio]:
        is_inner = is_usable & continues
        is_inner[0] = False
        bounds = np.append(np.flatnonzero(~is_inner), len(is_inner)).tolist()
        offsets, numbers = np.append(0, audio.counts.cumsum()), audio.table["number"].copy()
        for first, end in pairwise(bounds):
            if is_usable[first]:
                payload = audio.payload[offsets[first] : offsets[end]]
                packet_ends = offsets[first + 1 : end + 1] - offsets[first]
                start = int(positions[first])
                yield Audio(self.stream.id, start, payload, bool(continues[first]), numbers[first:end], packet_ends)
