"""Watches the values of one header field for meaning, and for random bytes."""

import numpy as np

from keras_steg.checks.check import Finding
from keras_steg.checks.content import plans, randomness
from keras_steg.checks.content.header_fields import Values
from keras_steg.checks.content.random_data import RandomData
from keras_steg.checks.content.rules import Rule
from keras_steg.checks.content.trail import Rows, Trail, Window

_FEWEST_RANDOM_BYTES = 128
_WIDEST_BY_COLUMN = 16  # bytes; longer values have enough bytes to be tested as they come
_ENOUGH_VALUES = 8  # different ones, to know that a field is no name
_FEWEST_TO_COMPARE = 16  # values, before a byte that never changes is taken for a frame around the data


def _chosen(rows: Rows, chosen: np.ndarray) -> Rows:
    return Rows(rows.data[chosen.repeat(rows.sizes)], *(column[chosen] for column in rows[1:]))


def _repeats(rows: Rows) -> np.ndarray:
    """bool `[values]`: which equal the value before."""
    before = rows.data.take(np.arange(len(rows.data)) - rows.sizes.repeat(rows.sizes), mode="clip")
    repeats = ~np.logical_or.reduceat(rows.data != before, rows.sizes.cumsum() - rows.sizes)
    repeats[1:] &= rows.sizes[1:] == rows.sizes[:-1]
    repeats[0] = False
    return repeats


def _in_columns(rows: Rows, columns: np.ndarray) -> Rows:
    """Of values that all have one size, only the bytes that bool `columns` picks."""
    data = rows.data.reshape(len(rows.sizes), -1)[:, columns].ravel()
    return rows._replace(data=data, sizes=np.full(len(rows.sizes), columns.sum()))


def _random_part(rows: Rows, clock_bytes: int) -> Rows | None:
    width = int(rows.sizes[0])
    if len(rows.sizes) < randomness.BLOCK or width > _WIDEST_BY_COLUMN or np.ptp(rows.sizes):
        return rows if randomness.is_random(rows.data) else None
    passed = randomness.random_blocks(rows.data.reshape(-1, width).T)  # `[columns, blocks]`
    # The top byte of a clock is never random. A single byte might be a checksum.
    needed = min(max(width, 2), clock_bytes + 1)
    if needed > width:
        return None
    blocks = np.lib.stride_tricks.sliding_window_view(passed, needed, axis=0).all(-1).any(0)
    if not blocks.any():
        return None
    chosen = blocks.take(np.arange(len(rows.sizes)) // randomness.BLOCK, mode="clip")
    columns = passed[:, blocks].mean(1) >= 0.5
    part = _in_columns(_chosen(rows, chosen), columns)
    return part if len(part.data) < _FEWEST_RANDOM_BYTES or randomness.is_random(part.data) else None


class FieldWatch:
    def __init__(self, first: Values, window: Window, recovering: bool) -> None:
        self._name, self._fewest, self._clock_bytes = first.name, first.fewest, first.clock_bytes
        self.may_be_ciphertext = False
        self._trail = Trail(plans.FIELD_BYTES, window, recovering, by_packet=True)
        self._random = RandomData(recovering)
        self._different: set[bytes] = set()
        self._count = 0
        self._changing = np.empty(0, bool)  # which of a value's bytes do

    def add(self, rows: Rows, may_be_ciphertext: bool, in_speech: np.ndarray) -> None:
        """bool `in_speech` says which values came with audio. Repair packets and probes may well hold random bytes."""
        self.may_be_ciphertext |= may_be_ciphertext
        self._count += len(rows.sizes)
        repeats = _repeats(rows)
        if 2 * repeats.sum() > len(repeats):  # a level, a name, or who is talking: it stays for a while
            rows = _chosen(rows, ~repeats)
        elif in_speech.any() and (part := _random_part(_chosen(rows, in_speech), self._clock_bytes)) and len(part.data):
            self._random.add(part)
        if len(self._different) < _ENOUGH_VALUES:
            values = np.split(rows.data, rows.sizes[:256].cumsum())[:-1]
            self._different.update(value.tobytes() for value in values)
        if len(rows.sizes) >= _FEWEST_TO_COMPARE and not np.ptp(rows.sizes):
            self._changing = np.ptp(rows.data.reshape(len(rows.sizes), -1), axis=0) > 0
        if (rows.sizes == len(self._changing)).all():
            rows = _in_columns(rows, self._changing)
        if len(rows.data):
            self._trail.add(rows)

    def close(self) -> None:
        self._trail.close()

    def _describe(self, rule: Rule) -> tuple[str, str]:
        return "header", self._name if rule == Rule() else f"{rule.describe('value')}, in {self._name}"

    def findings(self, is_plain: bool) -> list[Finding]:
        """`is_plain` says that the stream is known not to be encrypted."""
        different = len(self._different)
        is_name = different < self._fewest or different < min(self._count, 4)  # a few values, sent again and again
        if not is_name and (found := self._trail.findings(self._describe)):
            return found
        if self._random.size >= _FEWEST_RANDOM_BYTES and (is_plain or not self.may_be_ciphertext):
            return [self._random.finding("header", self._name, "which has no use for them")]
        return []
