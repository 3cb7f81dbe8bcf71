"""Text, files and IP packets in the bits of the audio, where there should be only sound."""

import numpy as np

from keras_steg.checks.check import Check, Context, Outcome, register_check
from keras_steg.checks.content import plans
from keras_steg.checks.content.packet_check import PacketCheck
from keras_steg.checks.content.rules import Carrier, Rule
from keras_steg.checks.content.search import Plan
from keras_steg.checks.content.trail import Rows, Trail, Window
from keras_steg.codecs import CODECS
from keras_steg.formats.events import Arrived, Stored, Stream

_LOOKS_FOR = "readable data in the audio"
_FEW_PACKETS = 25
_FILE_WINDOW = Window(new_bytes=2**20, new_packets=2**20, kept_bytes=2**16, kept_packets=2**16)
_BLOCK_BYTES = 256  # of a file: the grain of a finding's times


def _method(rule: Rule) -> str:
    return "payload" if rule.bits == 8 else "lsb"


@register_check
class MeaningInPayloads(PacketCheck):
    looks_for = _LOOKS_FOR

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self._trails: dict[str, Trail] = {}

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return stream.source is not None

    def take_batch(self, batch: Arrived) -> None:
        if not self.carries_speech(batch):
            return
        # Comfort noise and DTMF come between the audio's packets, and would break up a message in either.
        if batch.is_audio.all():
            parts = {"the payloads": batch.packets}
        else:
            parts = {"the payloads": batch.packets[batch.is_audio]}
            parts["the packets between the audio, such as comfort noise"] = batch.packets[~batch.is_audio]
        for name, packets in parts.items():
            if len(packets):
                if name not in self._trails:
                    self._trails[name] = Trail(self._plan, self.window, self.context.recovering, by_packet=True)
                self._trails[name].add(self.rows(packets.table, packets.payload_bytes(), packets.table["captured"]))

    def _plan(self, carrier: Carrier, window: int) -> Plan:
        if self.context.recovering:
            return plans.PAYLOADS_IN_FULL
        if len(carrier.sizes) < _FEW_PACKETS and not window:
            return plans.BRIEF
        codec = CODECS.get(self.stream.codec or "")
        is_samples = codec is not None and not codec.step_shape
        depth = plans.Depth.of_window(window, thorough=not is_samples)
        return plans.LIKELIEST if depth is plans.Depth.LIKELIEST else plans.PAYLOADS

    def close(self) -> None:
        super().close()
        for trail in self._trails.values():
            trail.close()

    def conclude(self) -> Outcome:
        findings = []
        for name, trail in self._trails.items():
            findings += trail.findings(lambda rule: (_method(rule), f"{rule.describe()}, in {name}"))  # noqa: B023
        return Outcome(tuple(findings))


@register_check
class MeaningInFiles(Check):
    looks_for = _LOOKS_FOR

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self._trail = Trail(self._plan, _FILE_WINDOW, context.recovering, by_packet=False)
        self._layout = Stored(stream.id, 0, b"")
        self._size = 0

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return stream.source is None

    def take_stored(self, stored: Stored) -> None:
        if stored.outside or not stored.data:
            return
        if not self._size:
            self._layout = Stored(0, stored.offset, b"", False, stored.sample_bytes, stored.channels, stored.big_endian)
        starts = np.arange(0, len(stored.data), _BLOCK_BYTES)
        sizes = np.minimum(len(stored.data) - starts, _BLOCK_BYTES)
        codec = CODECS.get(self.stream.codec or "")
        step_seconds = codec.step_seconds if codec and codec.step_shape else 1 / max(self.stream.sample_rate, 1)
        seconds = (self._size + starts) * step_seconds / (stored.sample_bytes * stored.channels)
        self._trail.add(Rows(np.frombuffer(stored.data, np.uint8), sizes, seconds, np.zeros_like(sizes)))
        self._size += len(stored.data)

    def _plan(self, carrier: Carrier, window: int) -> Plan:
        layout, depth = self._layout, plans.Depth.of_window(window, thorough=self.context.recovering)
        return plans.for_samples(layout.sample_bytes, layout.channels, layout.big_endian, depth)

    def close(self) -> None:
        self._trail.close()

    def _touches_own_channel(self, rule: Rule) -> bool:
        """Some tools run through all the channels, so the first one's search does too."""
        size, block = self._layout.sample_bytes, self._layout.sample_bytes * self._layout.channels
        first = rule.offset % block
        return rule.stride % block != 0 or first < size or first + rule.width > block

    def _describe(self, rule: Rule) -> tuple[str, str]:
        size, channels = self._layout.sample_bytes, self._layout.channels
        if not 1 < size <= 4 or rule.width > 1 or rule.stride not in (size, size * channels):
            return _method(rule), f"{rule.describe()}, in the audio"
        # Such a rule is easier to understand in terms of samples.
        byte = rule.offset % size
        plane = rule.plane + 8 * (size - 1 - byte if self._layout.big_endian else byte)
        samples = "each sample" if rule.stride == size else "each sample of this channel"
        return "lsb", f"{rule._replace(plane=plane).describe_bits()} of {samples}"

    def conclude(self) -> Outcome:
        return Outcome(tuple(self._trail.findings(self._describe, self._touches_own_channel)))
