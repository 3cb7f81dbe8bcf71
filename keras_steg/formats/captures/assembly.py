"""Sorts one RTP stream's packets by what they carry, and hands them to a track for each encoding."""

from collections.abc import Iterator, Mapping

import numpy as np

from keras_steg.codecs import CODECS, Codec
from keras_steg.formats.captures.parts import AudioPart, Part
from keras_steg.formats.captures.payload_types import NOT_AUDIO, REDUNDANT, REPAIR, PayloadTypes
from keras_steg.formats.captures.redundancy import Unwrapper
from keras_steg.formats.captures.sip.sdp import Encoding
from keras_steg.formats.captures.tracks import CodecTrack, Track
from keras_steg.formats.events import Closed, Event, Lost, Note, Noted, Stream
from keras_steg.formats.rtp_packets import NO_PACKETS, RtpPackets

_MOST_BEFORE_AUDIO = 3000  # packets of DTMF or comfort noise that wait for audio to share a record with
_NO_AUDIO = Encoding("")
_REPAIR_PACKETS = Note("repair-packets", "it has packets that repair losses, which were not used")
_REDUNDANCY = Note("redundancy", "its audio is sent more than once (RED), and was read once")

Encodings = dict[Encoding, np.ndarray]  # which packets are in each


def _codec_of(encoding: Encoding) -> Codec | None:
    return CODECS.get(encoding.name) if encoding == Encoding(encoding.name) else None


def _new_track(encoding: Encoding) -> Track:
    name, clock_rate = encoding.name, encoding.clock_rate or 8000
    if codec := _codec_of(encoding):
        return CodecTrack(codec)
    if encoding == _NO_AUDIO:
        return Track(Part(None, "it holds only DTMF events, comfort noise or repair packets"))
    if name.isdigit():
        hint = f"if you know it, pass --payload-type {name}=CODEC"
        return Track(Part(None, f"no SDP names payload type {name}; {hint}"))
    if encoding == REDUNDANT:
        return Track(Part(name, "its redundant audio (RED) is encrypted or malformed"))
    shown = name if clock_rate == 8000 else f"{name}/{clock_rate}"
    shown += f"/{encoding.channels}" if name in CODECS and encoding.channels != 1 else ""
    return Track(Part(name, f"{shown} is not a codec that is analysed", clock_rate))


class Assembler:
    """A stream gives a record for each of its codecs, and one more for the ciphertext in each."""

    def __init__(self, common: Stream, by_hand: Mapping[int, str]) -> None:
        self.common = common  # what all the parts' descriptions share
        self.payload_types = PayloadTypes(by_hand)
        self._unwrapper = Unwrapper()
        self._tracks: dict[Encoding, Track] = {}
        self._current: Encoding | None = None  # of the newest audio
        self._before_audio = NO_PACKETS
        self._real_codecs: dict[str, str] = {}  # what the newest audio under each codec's name was in
        self._last_index: int | None = None
        self._missed = 0
        self._notes: dict[str, Note] = {}

    def note(self, note: Note) -> None:
        """For all parts of the stream."""
        self._notes[note.kind] = note

    def add(self, packets: RtpPackets) -> Iterator[Event]:
        """Takes packets in the order of sending."""
        if not len(packets):
            return
        encodings, differing_copies = self.payload_types.encodings(packets.table), NO_PACKETS
        if REDUNDANT in encodings:
            self.note(_REDUNDANCY)
            packets, differing_copies = self._unwrapper.unwrap(
                packets, encodings[REDUNDANT], self.payload_types.named()
            )
            encodings = self.payload_types.encodings(packets.table)
        self._count_missed(packets.table)
        yield from self._distribute(packets, self._audio_encodings(packets, encodings))
        yield from self.set_aside(differing_copies, "redundant copies that differ")

    def set_aside(self, packets: RtpPackets, cause: str, were_lost: bool = False) -> Iterator[Event]:
        """Counts audio that has no place in its stream. The checks still get its packets."""
        for encoding, chosen in self.payload_types.encodings(packets.table).items() if len(packets) else ():
            is_audio = encoding.name not in NOT_AUDIO
            if not is_audio and self._current is None:
                continue
            real = Encoding(self._real_codecs[encoding.name]) if encoding.name in self._real_codecs else encoding
            track = self._track(real if is_audio else self._current or _NO_AUDIO)
            part, own = max(track.parts, key=lambda part: part.stream.packets or (0, 0)), packets[chosen]
            yield from part.include(self.common, own, np.full(len(own), is_audio), np.zeros(len(own), bool))
            for skipped in part.skip(own.table, cause) if is_audio else ():
                yield skipped
                yield from [Lost(part.stream.id, -skipped.seconds)] if were_lost else []

    def pause(self, quiet_since: float) -> Iterator[Event]:
        for track in self._tracks.values():
            if isinstance(track.part, AudioPart):
                yield from track.part.pause(quiet_since)

    def close(self) -> Iterator[Event]:
        if len(self._before_audio):
            yield from self._give(_NO_AUDIO, NO_PACKETS, np.zeros(0, bool))
        for track in self._tracks.values():
            yield from track.add(self.common, NO_PACKETS, np.zeros(0, bool), final=True)
        parts = [part for track in self._tracks.values() for part in track.parts if part.stream.packets]
        for part in sorted(parts, key=lambda part: part.stream.packets or ()):
            yield part.describe(self.common)
            yield from (Noted(part.stream.id, note) for note in self._notes.values())
            yield Closed(part.stream.id)

    def _count_missed(self, table: np.ndarray) -> None:
        indexes = table["index"]
        steps = np.diff(indexes, prepend=indexes[0] if self._last_index is None else self._last_index)
        table["missed"] = self._missed + np.maximum(steps - 1, 0).cumsum()
        self._last_index, self._missed = int(indexes[-1]), int(table["missed"][-1])

    def _audio_encodings(self, packets: RtpPackets, announced: Encodings) -> Encodings:
        """Without what isn't audio, and by the codec that the payloads are really in."""
        found: Encodings = {}
        for encoding, chosen in announced.items():
            if encoding.name in REPAIR:
                self.note(_REPAIR_PACKETS)
            if encoding.name in NOT_AUDIO:
                continue
            for real, rows in self._identify(encoding, packets, chosen):
                found.setdefault(real, np.zeros(len(packets), bool))[rows] = True
        return found

    def _identify(
        self, encoding: Encoding, packets: RtpPackets, chosen: np.ndarray
    ) -> Iterator[tuple[Encoding, np.ndarray]]:
        rows, announced = np.flatnonzero(chosen), _codec_of(encoding)
        if not announced:
            yield encoding, rows
            return
        codec = CODECS[self._real_codecs.get(announced.name, announced.name)]
        own = packets if len(rows) == len(packets) else packets[rows]
        payload, counts, _ = codec.depacketise(own.payload_bytes(), own.table["captured"])
        stretches = codec.identify(payload)
        firsts = np.searchsorted(counts.cumsum() - counts, [stretch.start for stretch in stretches[1:]])
        for stretch, its_rows in zip(stretches, np.split(rows, firsts), strict=True):
            real = stretch.codec if CODECS[stretch.codec].step_bytes == codec.step_bytes else codec.name
            if real != announced.name:
                self.note(Note("wrong-law", f"it is sent as {announced.name}, but holds {real}"))
            self._real_codecs[announced.name] = real
            if len(its_rows):
                yield Encoding(real), its_rows

    def _distribute(self, packets: RtpPackets, encodings: Encodings) -> Iterator[Event]:
        """What isn't audio goes with the audio before it or, at the start of the stream, with the audio after it."""
        if not encodings:
            if self._current or len(self._before_audio) > _MOST_BEFORE_AUDIO:
                yield from self._give(self._current or _NO_AUDIO, packets, np.zeros(len(packets), bool))
            else:
                self._before_audio = RtpPackets.joined([self._before_audio, packets.copy()])
            return
        choices = sorted(encodings, key=lambda encoding: encodings[encoding].argmax())
        owners = np.full(len(packets), -1)
        for number, encoding in enumerate(choices):
            owners[encodings[encoding]] = number
        is_audio = owners >= 0
        if not is_audio.all():
            newest_audio = np.maximum.accumulate(np.where(is_audio, np.arange(len(packets)), is_audio.argmax()))
            owners = owners[newest_audio]
        for number, encoding in enumerate(choices):
            own = owners == number if len(choices) > 1 else slice(None)
            yield from self._give(encoding, packets[own], is_audio[own])
        self._current = choices[owners[-1]]

    def _give(self, encoding: Encoding, packets: RtpPackets, is_audio: np.ndarray) -> Iterator[Event]:
        waiting, self._before_audio = self._before_audio, NO_PACKETS
        packets, is_audio = RtpPackets.joined([waiting, packets]), np.append(np.zeros(len(waiting), bool), is_audio)
        yield from self._track(encoding).add(self.common, packets, is_audio)

    def _track(self, encoding: Encoding) -> Track:
        if encoding not in self._tracks:
            self._tracks[encoding] = _new_track(encoding)
        return self._tracks[encoding]
