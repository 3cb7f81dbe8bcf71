"""Samples as stored, each channel alone: resampling, mixing or floats would destroy the lowest bits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from keras_steg.codecs import Codec
from keras_steg.formats.events import Event, Stored, Stream
from keras_steg.formats.files.channel import PIECE_SECONDS, Channel

_MOST_SAMPLES_IN_A_PIECE = 2**21  # of all channels


@dataclass(frozen=True)
class SampleFormat:
    codec: Codec | None  # None for linear samples of 8, 24 or 32 bits
    sample_bytes: int
    channels: int = 1
    rate: int = 8000
    big_endian: bool = False
    unsigned: bool = False

    @property
    def block_bytes(self) -> int:
        """Of one sample of every channel."""
        return self.sample_bytes * self.channels

    @property
    def piece_bytes(self) -> int:
        length = min(PIECE_SECONDS * self.rate, _MOST_SAMPLES_IN_A_PIECE // self.channels)
        per_frame = self.codec.steps_per_frame if self.codec else 1
        return max(length // per_frame, 1) * per_frame * self.block_bytes

    @property
    def refusal(self) -> str | None:
        if not self.codec:
            return f"the models read only 16-bit PCM and G.711, and this is {8 * self.sample_bytes} bit PCM"
        if self.rate != self.codec.clock_rate:
            return f"the models read only {self.codec.clock_rate} Hz, and this is {self.rate} Hz"
        return None

    def samples(self, data: bytes) -> np.ndarray:
        """`[length, channels]` in the codec's type or else int32, without any bytes after the last whole sample."""
        octets = np.frombuffer(data, np.uint8, len(data) // self.block_bytes * self.block_bytes)
        low_byte_first = octets.reshape(-1, self.sample_bytes)[:, :: -1 if self.big_endian else 1]
        if self.codec:
            return np.ascontiguousarray(low_byte_first).view(self.codec.dtype).reshape(-1, self.channels)
        spare_bytes = 4 - self.sample_bytes
        at_full_scale = np.pad(low_byte_first, ((0, 0), (spare_bytes, 0))).view("<i4")
        signed = at_full_scale ^ np.int32(-(2**31)) if self.unsigned else at_full_scale
        return (signed >> 8 * spare_bytes).reshape(-1, self.channels)

    def bytes_of(self, channel: int, data: bytes) -> bytes:
        """One channel's samples, as they are stored."""
        return np.frombuffer(data, f"V{self.sample_bytes}", len(data) // self.sample_bytes)[
            channel :: self.channels
        ].tobytes()

    def as_sound(self, data: bytes) -> np.ndarray:
        """`[length, channels]` from -1 to 1."""
        samples = self.samples(data)
        if self.codec:
            return self.codec.decode(samples) / 2**15
        return samples / 2 ** (8 * self.sample_bytes - 1)

    def new_channels(self, named: bool) -> list[Channel]:
        codec = self.codec.name if self.codec else None
        names = [f"channel {number}" if named else None for number in range(1, self.channels + 1)]
        return [Channel(Stream(codec, name, self.refusal, sample_rate=self.rate)) for name in names]


def read_samples(
    form: SampleFormat, pieces: Iterable[bytes], channels: list[Channel], offset: int = 0
) -> Iterator[Event]:
    """Each piece but the last has `form.piece_bytes`. `offset` is the first one's place in its file."""
    for data in pieces:
        if len(samples := form.samples(data)):
            for channel, its_samples in zip(channels, samples.T, strict=True):
                yield from channel.add_samples(np.ascontiguousarray(its_samples))
        if len(data) % form.block_bytes:
            yield from channels[0].note("cut-off", "the file is cut off in the middle of a sample")
        yield Stored(channels[0].stream_id, offset, data, False, form.sample_bytes, form.channels, form.big_endian)
        for number, channel in enumerate(channels[1:], 1):
            yield Stored(
                channel.stream_id, offset, form.bytes_of(number, data), False, form.sample_bytes, 1, form.big_endian
            )
        offset += len(data)
