"""Turns one RTP stream's ordered packets into Streams: one for each codec, and for each encrypted stretch."""

from itertools import pairwise

import numpy as np

from keras_steg.codecs.catalogue import CODECS, G729, Codec
from keras_steg.codecs.g711.recognition import looks_random
from keras_steg.codecs.g729.layout import parity_holds
from keras_steg.formats.captures.placement import Placer, first_bytes, frame_bytes
from keras_steg.formats.captures.rtp import joined
from keras_steg.formats.stream import Stream

ANALYSED = ("g729", "pcmu", "pcma")
NOT_AUDIO = ("telephone-event", "cn")
_SID_BYTES = 2
# Encryption begins at a garbled packet if enough of the next are garbled too, and ends where none is.
_LOOK_AHEAD, _GARBLED_SHARE = 24, 0.25
_LUCKY_PACKETS = 10  # of ciphertext can pass for G.729 before the first that doesn't


def _garbled(packets: np.ndarray, codec: Codec) -> np.ndarray:
    """Which packets can't be this codec in the clear."""
    size = frame_bytes(codec)
    counts = packets["captured"] // size
    if codec is not G729:  # a packet's first frame is enough
        counts = np.minimum(counts, 1)
    frames = np.frombuffer(first_bytes(packets, counts * size), np.uint8).reshape(-1, size)
    bad = ~parity_holds(frames) if codec is G729 else looks_random(frames, codec.name)
    garbled = np.bincount(np.arange(len(packets)).repeat(counts), bad, len(packets)) > 0
    if codec is G729:
        spare = packets["size"] % size
        garbled |= (spare != 0) & (spare != _SID_BYTES)
    return garbled


class Assembler:
    def __init__(self, name: str) -> None:
        self._name = name
        self._part: Stream | None = None
        self._placer: Placer | None = None  # of a part that is analysed
        self._finished: list[Stream] = []
        self._undecided: list[np.ndarray] = []
        self._encoding, self._encrypted = "", False
        self._others: list[np.ndarray] = []  # the first and last packet that are not audio

    @property
    def last_heard(self) -> float:
        return self._placer.last_heard if self._placer else float("inf")

    def take(self, packets: np.ndarray, encodings: np.ndarray, final: bool, paused: bool = False) -> list[Stream]:
        """The parts that have ended or grown. `paused` ends the current segment."""
        changes = (np.flatnonzero(encodings[1:] != encodings[:-1]) + 1).tolist()
        for first, end in pairwise([0, *changes, len(packets)] if len(packets) else []):
            encoding, run = encodings[first], packets[first:end]
            if encoding in NOT_AUDIO:
                self._others = [*(self._others[:1] or [run[:1].copy()]), run[-1:].copy()]
                if self._part or self._undecided:  # keep their places, so that the loss before them is known
                    run["size"] = run["captured"] = 0
                    run["payload"] = b""
                    self._undecided.append(run)
                continue
            if encoding != self._encoding:
                self._decide(final=True)
                self._close()
                self._encoding, self._encrypted = encoding, False
            self._undecided.append(run)
        self._decide(final)
        if paused and self._placer:
            self._placer.pause()
        if final:
            if not self._encoding and self._others:
                self._include(joined(self._others), None, "it holds only DTMF events or comfort noise")
            self._close()
        finished, self._finished = self._finished, []
        return finished + ([self._part] if self._part else [])

    def _include(self, packets: np.ndarray, codec: str | None, unsupported: str | None) -> None:
        """Count packets to the current part, or to a new one."""
        if not len(packets):
            return
        if not self._part:
            self._part = Stream(codec, name=self._name, unsupported=unsupported, ended=False)
            self._part.start = float(packets["time"][0])
            if not unsupported:
                self._part.frames, self._placer = 0, Placer(self._part, CODECS[self._encoding])
        numbers = [*(self._part.packets or ()), int(packets["number"].min()), int(packets["number"].max())]
        self._part.packets = min(numbers), max(numbers)

    def _close(self) -> None:
        if self._part:
            self._part.ended = True
            self._finished.append(self._part)
        self._part = self._placer = None

    def _decide(self, final: bool) -> None:
        if not self._undecided:
            return
        packets, self._undecided = joined(self._undecided), []
        if self._encoding not in ANALYSED:
            if self._encoding.isdigit():
                hint = f"if you know it, pass --payload-type {self._encoding}=CODEC"
                self._include(packets, None, f"no SDP names payload type {self._encoding}; {hint}")
            else:
                self._include(
                    packets, self._encoding.partition("/")[0], f"{self._encoding} is not a codec that is analysed"
                )
            return

        garbled = _garbled(packets, CODECS[self._encoding])
        telling = np.flatnonzero(packets["size"] > _SID_BYTES)
        start = 0
        while start < len(packets):
            turn, settled = self._next_turn(garbled, telling[telling >= start], final)
            if not (self._part or self._encrypted) and turn < min(start + _LUCKY_PACKETS, len(packets)):
                turn = start
            if self._encrypted:
                self._include(
                    packets[start:turn], self._encoding, "the payload is encrypted (SRTP), or not what its type says"
                )
            elif start < turn:
                self._include(packets[start:turn], self._encoding, None)
                assert self._placer
                self._placer.add(packets[start:turn], garbled[start:turn] & (self._encoding == G729.name))
            if not settled:
                self._undecided = [packets[turn:].copy()] if turn < len(packets) else []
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
