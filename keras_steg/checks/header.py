"""Data in RTP's own fields: the padding, the extension, the CSRC list, the SSRC, the marker and the timestamp."""

import numpy as np

from keras_steg.checks.check import Context, Finding, Outcome, register_check
from keras_steg.checks.content import plans
from keras_steg.checks.content.field_watch import FieldWatch
from keras_steg.checks.content.header_fields import Values, variable_fields
from keras_steg.checks.content.packet_check import PacketCheck, timestamp_steps, usual
from keras_steg.checks.content.random_data import RandomData
from keras_steg.checks.content.rules import Rule
from keras_steg.checks.content.trail import Trail
from keras_steg.formats.events import Arrived, Stream
from keras_steg.formats.rtp_packets import FIXED_HEADER_BYTES

_MOST_FIELDS = 24  # a call has a handful
_SSRC, _MARKER = "the SSRC", "the marker bit"
_MARKER_BLOCK, _FEWEST_RANDOM_MARKERS = 120, 240  # packets
_MARKER_LAGS = np.arange(1, 33)
_FRAME_TICKS = 80  # the step from one timestamp to the next is a multiple of this
_BUSY_SHARE = 1 / 16  # of packets with a marker, or an odd timestamp, from which on those fields are read


def _is_coin(markers: np.ndarray) -> bool:
    """Whether half of them are set, and none tells anything about those after it. The bounds are 4.4 deviations."""
    agreement = (markers == markers[np.arange(len(markers)) - _MARKER_LAGS[:, None]]).mean(1)
    return bool(abs(markers.mean() - 0.5) < 0.2 and np.abs(agreement - 0.5).max() < 0.2)


def _above_the_grid(ticks: np.ndarray) -> np.ndarray:
    """What was added to multiples of a frame's ticks, whatever their offset: the least that was added is taken as 0."""
    remainders = ticks % _FRAME_TICKS
    seen = np.unique(remainders)
    lowest = seen[np.diff(seen, prepend=seen[-1] - _FRAME_TICKS).argmax()]
    return (remainders - lowest) % _FRAME_TICKS


@register_check
class Header(PacketCheck):
    looks_for = "data in the RTP headers"

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self._fields: dict[str, FieldWatch] = {}
        self._bit_trails: dict[str, Trail] = {}
        self._random_markers: RandomData | None = None

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return stream.source is not None

    def take_batch(self, batch: Arrived) -> None:
        table = batch.packets.table
        if table["header"].max() > FIXED_HEADER_BYTES or table["padding"].max() > 1:
            for values in variable_fields(batch.packets):
                self._watch(values, batch)
        sources = table["ssrc"]
        if _SSRC in self._fields or np.count_nonzero(sources != sources[0]):
            data = sources.astype(">u4").view(np.uint8)
            self._watch(Values(_SSRC, np.arange(len(table)), np.full(len(table), 4), data, fewest=8), batch)
        if len(table) >= 32 or self._bit_trails:
            self._take_markers(batch)
            self._take_timestamps(table)

    def _watch(self, values: Values, batch: Arrived) -> None:
        if len(values.data) and values.name not in self._fields and len(self._fields) < _MOST_FIELDS:
            self._fields[values.name] = FieldWatch(values, self.window, self.context.recovering)
        if len(values.data) and values.name in self._fields:
            rows = self.rows(batch.packets.table[values.packets], values.data, values.sizes)
            in_speech = batch.is_audio[values.packets] & self.carries_speech(batch)
            self._fields[values.name].add(rows, values.may_be_ciphertext, in_speech)

    def _is_read(self, name: str, odd: int | np.integer, count: int) -> bool:
        return name in self._bit_trails or bool(odd > _BUSY_SHARE * count) or self.context.recovering

    def _read(self, name: str, table: np.ndarray, values: np.ndarray) -> None:
        if name not in self._bit_trails:
            plan = plans.ONE_BIT if name == _MARKER else plans.LOW_BITS
            self._bit_trails[name] = Trail(plan, self.window, self.context.recovering, by_packet=True)
        self._bit_trails[name].add(self.rows(table, values.astype(np.uint8), np.ones(len(table), int)))

    def _take_markers(self, batch: Arrived) -> None:
        table = batch.packets.table
        markers = table["marker"]
        if not self._is_read(_MARKER, np.count_nonzero(markers[1:] != markers[:-1]), len(table)):
            return
        self._read(_MARKER, table, markers)
        if len(table) <= _MARKER_BLOCK or not self.carries_speech(batch):  # video marks the end of each picture
            return
        # A marker after a pause, or on a key press, has its usual meaning.
        steps = timestamp_steps(table)
        steady = table[1:][(steps == usual(steps)) & batch.is_audio[1:] & batch.is_audio[:-1]]
        for block in np.array_split(steady, max(len(steady) // _MARKER_BLOCK, 1)):
            if len(block) >= _MARKER_BLOCK and _is_coin(block["marker"]):
                self._random_markers = self._random_markers or RandomData(self.context.recovering)
                self._random_markers.add(self.rows(block, np.packbits(block["marker"]), np.zeros(len(block))))

    def _take_timestamps(self, table: np.ndarray) -> None:
        """Clocks jitter, so only meaning counts here."""
        steps = timestamp_steps(table)
        if not self._is_read("the timestamp", np.count_nonzero(steps % _FRAME_TICKS), len(table)):
            return
        self._read("the timestamp", table, table["timestamp"])
        if len(steps):
            elapsed = np.append(0, steps.cumsum())
            self._read("what was added to the timestamp", table, _above_the_grid(elapsed))
            self._read("what was added to the timestamp's step", table[1:], _above_the_grid(steps))

    def close(self) -> None:
        super().close()
        for field in self._fields.values():
            field.close()
        for trail in self._bit_trails.values():
            trail.close()

    def _bit_findings(self, name: str) -> list[Finding]:
        def describe(rule: Rule) -> tuple[str, str]:
            return "header", name if name == _MARKER else f"{rule.describe_bits()} of {name}"

        return self._bit_trails[name].findings(describe) if name in self._bit_trails else []

    def conclude(self) -> Outcome:
        findings = [finding for field in self._fields.values() for finding in field.findings(self.is_plain)]
        if readable := self._bit_findings(_MARKER):
            findings += readable
        elif self._random_markers and self._random_markers.count >= _FEWEST_RANDOM_MARKERS:
            findings.append(self._random_markers.finding("header", _MARKER, "which should mark the end of a pause"))
        in_timestamps = [found for name in self._bit_trails if name != _MARKER for found in self._bit_findings(name)]
        if in_timestamps:  # its readings often agree
            findings.append(max(in_timestamps, key=lambda finding: finding.size or 0))
        return Outcome(tuple(findings))
