"""Data in a file that is neither its samples nor a tag, such as an archive after the end of a WAV file."""

from dataclasses import replace

import numpy as np

from keras_steg.checks.check import Check, Context, Finding, Outcome, Reading, register_check
from keras_steg.checks.content import plans, randomness, text
from keras_steg.checks.content.random_data import KIND
from keras_steg.checks.content.trail import RECOVERED_BYTES, Rows, Trail, Window
from keras_steg.formats.events import Note, Stored, Stream

_WINDOW = Window(new_bytes=2**20, new_packets=2**12, kept_bytes=2**12, kept_packets=2)
_WHERE = "the bytes outside the samples and tags"
_FEWEST_NOTED, _FEWEST_RANDOM = 16, 128  # bytes
_TESTED_BYTES = 2**16
_SCORE = 50.0  # no model gives it


def _filled(data: np.ndarray) -> int:
    """How many bytes are not padding, which is one byte repeated."""
    return int(np.count_nonzero(data[1:] != data[:-1]))


@register_check
class Container(Check):
    """Editors leave chunks of their own, and recorders leave padding. Only meaning or randomness is a finding."""

    looks_for = "data outside the samples"

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self._trail = Trail(plans.PLAIN, _WINDOW, context.recovering, by_packet=False)
        self._kept = bytearray()
        self._offset: int | None = None
        self._size = self._filled = 0

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return stream.source is None

    def take_stored(self, stored: Stored) -> None:
        if not stored.outside or not stored.data:
            return
        data = np.frombuffer(stored.data, np.uint8)
        self._trail.add(Rows(data, np.array([len(data)]), np.zeros(1), np.zeros(1, int)))
        if not (filled := _filled(data)):
            return
        self._offset = stored.offset if self._offset is None else self._offset
        self._size += len(data)
        self._filled += filled
        self._kept += stored.data[: (RECOVERED_BYTES if self.context.recovering else _TESTED_BYTES) - len(self._kept)]

    def close(self) -> None:
        self._trail.close()

    def _is_printable(self) -> bool:
        """No sound belongs here, so a text that is too short for the search will do, if it is all that there is."""
        data = np.frombuffer(bytes(self._kept[:_TESTED_BYTES]).strip(b"\0"), np.uint8)
        return any(end - start >= 0.9 * len(data) for start, end, _, _ in text.passages(data, _FEWEST_NOTED))

    def _holds_random_bytes(self) -> bool:
        data = np.frombuffer(bytes(self._kept[:_TESTED_BYTES]), np.uint8)
        chosen = randomness.random_blocks(data)
        blocks = data[: len(chosen) * randomness.BLOCK].reshape(-1, randomness.BLOCK)[chosen]
        # Among the blocks of left-over sound, a few pass by chance.
        return blocks.size >= max(_FEWEST_RANDOM, _filled(data) / 2) and randomness.is_random(blocks.ravel())

    def conclude(self) -> Outcome:
        if self._filled < _FEWEST_NOTED:
            return Outcome()
        where = f"{_WHERE}, from offset {self._offset} on"
        if findings := self._trail.findings(lambda _: ("container", where)):
            whole = (Reading(bytes(self._kept), "bytes", where),) if self.context.recovering else ()
            readings = tuple(reading for finding in findings for reading in finding.readings) + whole
            return Outcome((replace(findings[0], spans=(), size=self._size, readings=readings),))
        if self._is_printable():
            reading = Reading(bytes(self._kept), "text", where)
            return Outcome((Finding("container", _SCORE, (), f"text in {where}", None, self._size, None, (reading,)),))
        if self._holds_random_bytes():
            readings = (Reading(bytes(self._kept), KIND, where),) if self.context.recovering else ()
            detail = f"encrypted or compressed data in {where}"
            return Outcome((Finding("container", _SCORE, (), detail, None, self._size, None, readings),))
        detail = f"{self._size} bytes from offset {self._offset} on are neither samples nor a known tag"
        return Outcome(notes=(Note("unknown-bytes", detail),))
