"""Puts one stream's packets in the order in which they were sent, each once."""

from array import array

from keras_steg.formats.rtp import RtpPacket

_WAIT_SECONDS = 0.25  # for a packet that is overdue
_MAX_WAITING = 64
_LATE_SECONDS = 2.0
_REMEMBERED = 1024
_MAX_DROPOUT = 3000  # RFC 3550's: a longer leap is a restart, not loss


def distance(sequence: int, origin: int) -> int:
    return (sequence - origin + 0x8000 & 0xFFFF) - 0x8000


class Sequencer:
    """Fills `ready` with packets and the number missing just before each; -1 marks one that came too late."""

    def __init__(self) -> None:
        self.ready: list[tuple[RtpPacket, int]] = []
        self._expected: int | None = None
        self._waiting: dict[int, RtpPacket] = {}
        self._given_up: dict[int, float] = {}
        self._prints, self._times = array("q", bytes(8 * _REMEMBERED)), array("d", bytes(8 * _REMEMBERED))

    def add(self, packet: RtpPacket) -> None:
        sequence, time = packet.sequence, packet.time
        slot, fingerprint = sequence % _REMEMBERED, hash(packet[3:])
        if self._prints[slot] == fingerprint:
            # Much later, a sender that started over may send the same silence under the same numbers.
            may_be_new = sequence == self._expected or packet.payload[:10] == packet.payload[-10:]
            if not may_be_new or abs(time - self._times[slot]) < _LATE_SECONDS:
                return
        self._prints[slot], self._times[slot] = fingerprint, time
        if sequence == self._expected and not self._waiting:
            self.ready.append((packet, 0))
            self._expected = sequence + 1 & 0xFFFF
        elif sequence in self._given_up and time - self._given_up.pop(sequence) < _LATE_SECONDS:
            self.ready.append((packet, -1))
        else:
            if sequence in self._waiting or (self._expected is not None and distance(sequence, self._expected) < 0):
                self.flush()
                self._expected = None
            self._waiting[sequence] = packet
            self._release(time)

    def flush(self) -> None:
        self._release(float("inf"))

    def _release(self, now: float) -> None:
        while self._waiting:
            missing = 0
            if self._expected not in self._waiting:
                oldest = next(iter(self._waiting.values()))
                if now - oldest.time < _WAIT_SECONDS and len(self._waiting) < _MAX_WAITING:
                    return
                missing = self._skip(oldest)
            assert self._expected is not None
            self.ready.append((self._waiting.pop(self._expected), missing))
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
