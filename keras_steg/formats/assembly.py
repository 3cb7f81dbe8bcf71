"""Turns one RTP stream's ordered packets into Streams: one for each codec, and for each encrypted stretch."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from keras_steg.codecs.catalogue import CODECS, FRAMES_PER_SECOND, G729, Codec
from keras_steg.codecs.g729.layout import parity_holds
from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.formats.ciphertext import looks_random
from keras_steg.formats.rtp import RtpPacket
from keras_steg.formats.stream import Segment, Stream

ANALYSED = ("g729", "pcmu", "pcma")
NOT_AUDIO = ("telephone-event", "cn")
_SID_BYTES = 2
# Encryption begins at a garbled packet if enough of the next are garbled too, and ends where none is.
_LOOK_AHEAD, _GARBLED_SHARE = 24, 0.25
_LUCKY_PACKETS = 10  # of ciphertext can pass for G.729 before the first that doesn't
_CLOCK_SLACK_SECONDS = 1.0

Item = tuple[RtpPacket, int]  # with the number of packets missing before it


def _frame_bytes(codec: Codec) -> int:
    return codec.step_bytes * codec.steps_per_frame


def _garbled(items: list[Item], codec: Codec) -> np.ndarray:
    """Which packets can't be this codec in the clear."""
    size = _frame_bytes(codec)
    counts = np.array([len(packet.payload) // size for packet, _ in items])
    if codec is not G729:  # a packet's first frame is enough
        counts = np.minimum(counts, 1)
    joined = b"".join(
        [packet.payload[: count * size] for (packet, _), count in zip(items, counts.tolist(), strict=True)]
    )
    frames = np.frombuffer(joined, np.uint8).reshape(-1, size)
    bad = ~parity_holds(frames) if codec is G729 else looks_random(frames, codec.name)
    garbled = np.bincount(np.repeat(np.arange(len(items)), counts), bad, len(items)) > 0
    if codec is G729:
        spare = np.array([packet.size for packet, _ in items]) % size
        garbled |= (spare != 0) & (spare != _SID_BYTES)
    return garbled


class Assembler:
    def __init__(self, name: str, encoding_of: Callable[[RtpPacket], str]) -> None:
        self._name, self._encoding_of = name, encoding_of
        self._part: Stream | None = None
        self._finished: list[Stream] = []
        self._undecided: list[Item] = []
        self._encoding, self._encrypted = "", False
        self._others: list[RtpPacket] = []  # the first and last that are not audio, while there is no part
        self._missing = 0
        self._last: RtpPacket | None = None
        self._last_position = self._last_frames = 0
        self._joins = False  # whether audio that follows on from `_last` continues its segment
        self.last_heard = float("inf")  # the time of the newest audio whose segment hasn't been ended

    def take(self, items: list[Item], final: bool, paused: bool = False) -> list[Stream]:
        """The parts that have ended or grown. `paused` ends the current segment."""
        for encoding, run in groupby(items, lambda item: self._encoding_of(item[0])):
            if encoding in NOT_AUDIO:
                for packet, missing in run:
                    self._others[1:] = [packet]
                    if self._part or self._undecided:  # keep its place, so that the loss before it is known
                        self._undecided.append((packet._replace(size=0, payload=b""), max(missing, 0)))
                continue
            if encoding != self._encoding:
                self._decide(final=True)
                self._close()
                self._encoding, self._encrypted = encoding, False
            self._undecided.extend(run)
        self._decide(final)
        if paused:
            self._joins, self.last_heard = False, float("inf")
            if self._part and not self._part.unsupported:
                self._part.segments.append(Segment(self._last_position, CODECS[self._encoding].from_bytes(b"")))
        if final:
            if not self._encoding and self._others:
                self._open(self._others[0], None, "it holds only DTMF events or comfort noise")
                self._extend_range(self._others)
            self._close()
        finished, self._finished = self._finished, []
        return finished + ([self._part] if self._part else [])

    def _open(self, first: RtpPacket, codec: str | None, unsupported: str | None) -> Stream:
        self._part = Stream(codec, name=self._name, unsupported=unsupported, ended=False)
        self._part.start, self._part.packets = first.time, (first.number, first.number)
        self._part.frames = None if unsupported else 0
        self._last, self._missing = None, 0
        return self._part

    def _close(self) -> None:
        if self._part:
            self._part.ended = True
            self._finished.append(self._part)
        self._part = None

    def _extend_range(self, packets: list[RtpPacket]) -> None:
        assert self._part and self._part.packets
        numbers = [*self._part.packets, *(packet.number for packet in packets)]
        self._part.packets = min(numbers), max(numbers)

    def _decide(self, final: bool) -> None:
        items, self._undecided = self._undecided, []
        if not items:
            return
        if self._encoding not in ANALYSED:
            if self._encoding.isdigit():
                hint = f"if you know it, pass --payload-type {self._encoding}=CODEC"
                self._skip(items, None, f"no SDP names payload type {self._encoding}; {hint}")
            else:
                self._skip(items, self._encoding.partition("/")[0], f"{self._encoding} is not a codec that is analysed")
            return

        garbled = _garbled(items, CODECS[self._encoding])
        telling = np.flatnonzero([packet.size > _SID_BYTES for packet, _ in items])
        start = 0
        while start < len(items):
            turn, settled = self._next_turn(garbled, telling[telling >= start], final)
            if not (self._part or self._encrypted) and turn < min(start + _LUCKY_PACKETS, len(items)):
                turn = start
            if self._encrypted:
                self._skip(
                    items[start:turn], self._encoding, "the payload is encrypted (SRTP), or not what its type says"
                )
            else:
                self._append(items[start:turn], garbled[start:turn])
            if not settled:
                self._undecided = items[turn:]
                return
            self._close()
            self._encrypted, start = not self._encrypted, turn

    def _next_turn(self, garbled: np.ndarray, telling: np.ndarray, final: bool) -> tuple[int, bool]:
        """Where encryption next begins or ends, and whether enough packets follow to be sure."""
        for place in np.flatnonzero(garbled[telling] != self._encrypted):
            ahead = garbled[telling[place : place + _LOOK_AHEAD]]
            whole = len(ahead) == _LOOK_AHEAD
            if self._encrypted and ahead.any():
                continue
            if not (whole or final):
                return telling[place], False
            if whole if self._encrypted else ahead.sum() >= max(_GARBLED_SHARE * len(ahead), 2):
                return telling[place], True
        return len(garbled), False

    def _skip(self, items: list[Item], codec: str | None, reason: str) -> None:
        if items:
            if not self._part:
                self._open(items[0][0], codec, reason)
            self._extend_range([packet for packet, _ in items])

    def _append(self, items: list[Item], garbled: np.ndarray) -> None:
        if not items:
            return
        part, codec = self._part or self._open(items[0][0], self._encoding, None), CODECS[self._encoding]
        self._extend_range([packet for packet, _ in items])
        size, received = _frame_bytes(codec), 0
        runs: list[tuple[int, bool, list[RtpPacket]]] = []
        for (packet, missing), damaged in zip(items, (garbled & (codec is G729)).tolist(), strict=True):
            frames, sent = len(packet.payload) // size, packet.size // size
            received += frames
            if missing < 0:
                part.lost = max(part.lost - sent, 0)
                continue
            self._missing += missing
            if not sent:
                continue
            position, follows = self._place(packet, part)
            if frames and not damaged:
                if not (follows and runs):
                    runs.append((position, follows, []))
                runs[-1][2].append(packet)
            if frames < sent:
                part.lost += sent - frames
                part.note = "the capture kept only the start of its packets (a short snaplen)"
            self._last, self._last_position, self._last_frames = packet, position, sent
            self.last_heard = packet.time
            self._joins = not damaged and len(packet.payload) == sent * size
        part.frames = (part.frames or 0) + received
        for position, follows, packets in runs:
            counts = [len(packet.payload) // size for packet in packets]
            payload = b"".join([packet.payload[: count * size] for packet, count in zip(packets, counts, strict=True)])
            numbers = np.repeat([packet.number for packet in packets], counts)
            part.segments.append(Segment(position, codec.from_bytes(payload), numbers, follows))

    def _place(self, packet: RtpPacket, part: Stream) -> tuple[int, bool]:
        """The packet's position in frames, and whether it follows the last without a gap. Counts what was lost."""
        last, missing, self._missing = self._last, self._missing, 0
        if last is None:  # SID frames may have come first
            return max(round((packet.time - (part.start or packet.time)) * FRAMES_PER_SECOND), 0), False
        step, end = packet.timestamp - last.timestamp & 0xFFFFFFFF, self._last_position + self._last_frames
        if step == self._last_frames * FRAME:
            return end, self._joins
        elapsed = packet.time - last.time
        seconds = step / SAMPLE_RATE if abs(step / SAMPLE_RATE - elapsed) < _CLOCK_SLACK_SECONDS else elapsed
        position = max(self._last_position + round(seconds * FRAMES_PER_SECOND), end)
        part.lost += min(missing * self._last_frames, position - end)
        return position, False
