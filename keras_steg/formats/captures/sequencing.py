"""Puts one stream's packets in the order in which they were sent, each once."""

from array import array
from math import inf

import numpy as np

from keras_steg.formats.captures.rtp import PACKET, RtpPacket

_WAIT_SECONDS = 0.25  # for a packet that is overdue
_MAX_WAITING = 64
_LATE_SECONDS = 2.0
_REMEMBERED = 1024
_MAX_DROPOUT = 3000  # RFC 3550's: a longer leap is a restart, not loss


def distance(sequence: int, origin: int) -> int:
    return (sequence - origin + 0x8000 & 0xFFFF) - 0x8000


class Sequencer:
    def __init__(self) -> None:
        self._ready: list[RtpPacket] = []
        self._expected: int | None = None
        self._waiting: dict[int, RtpPacket] = {}
        self._given_up: dict[int, float] = {}
        self._prints, self._times = array("q", bytes(8 * _REMEMBERED)), array("d", bytes(8 * _REMEMBERED))

    def order(self, packets: np.ndarray, flush: bool) -> np.ndarray:
        """Those that needn't wait for an overdue one, with `missing` filled in. `flush` ends the waiting."""
        if self._expected is not None and not self._waiting:
            sequences, prints = packets["sequence"], np.asarray(self._prints)
            slots, in_step = sequences % _REMEMBERED, self._expected + np.arange(len(packets)) & 0xFFFF
            if ((sequences == in_step) & (prints[slots] != packets["fingerprint"])).all():  # as nearly always
                prints[slots], np.asarray(self._times)[slots] = packets["fingerprint"], packets["time"]
                self._expected = self._expected + len(packets) & 0xFFFF
                return packets
        for packet in map(RtpPacket._make, packets.tolist()):
            self._add(packet)
        if flush:
            self._release(inf)
        ready, self._ready = self._ready, []
        return np.array(ready, PACKET)

    def _hand_on(self, packet: RtpPacket, missing: int) -> None:
        self._ready.append(packet._replace(missing=missing) if missing else packet)

    def _add(self, packet: RtpPacket) -> None:
        sequence, time, fingerprint = packet.sequence, packet.time, packet.fingerprint
        slot = sequence % _REMEMBERED
        if self._prints[slot] == fingerprint:
            # Much later, a sender that started over may send the same silence under the same numbers.
            may_be_new = sequence == self._expected or packet.payload[:10] == packet.payload[-10:]
            if not may_be_new or abs(time - self._times[slot]) < _LATE_SECONDS:
                return
        self._prints[slot], self._times[slot] = fingerprint, time
        if sequence == self._expected and not self._waiting:
            self._hand_on(packet, 0)
            self._expected = sequence + 1 & 0xFFFF
        elif sequence in self._given_up and time - self._given_up.pop(sequence) < _LATE_SECONDS:
            self._hand_on(packet, -1)
        else:
            if sequence in self._waiting or (self._expected is not None and distance(sequence, self._expected) < 0):
                self._release(inf)
                self._expected = None
            self._waiting[sequence] = packet
            self._release(time)

    def _release(self, now: float) -> None:
        while self._waiting:
            missing = 0
            if self._expected not in self._waiting:
                oldest = next(iter(self._waiting.values()))
                if now - oldest.time < _WAIT_SECONDS and len(self._waiting) < _MAX_WAITING:
                    return
                missing = self._skip(oldest)
            assert self._expected is not None
            self._hand_on(self._waiting.pop(self._expected), missing)
            self._expected = self._expected + 1 & 0xFFFF

    def _skip(self, oldest: RtpPacket) -> int:
        origin = oldest.sequence if self._expected is None else self._expected
        leap = min(distance(sequence, origin) for sequence in self._waiting)
        self._expected = origin + leap & 0xFFFF
        if not 0 < leap <= _MAX_DROPOUT:
            return 0
        if len(self._given_up) > _REMEMBERED:
            self._given_up.clear()
        self._given_up.update({self._expected - back & 0xFFFF: oldest.time for back in range(1, min(leap, 64) + 1)})
        return leap
