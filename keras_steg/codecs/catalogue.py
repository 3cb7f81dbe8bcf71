"""The codecs whose payloads we analyse, and how time maps onto their arrays."""

import math
from dataclasses import dataclass

import numpy as np

FRAMES_PER_SECOND = 100


@dataclass(frozen=True)
class Codec:
    """A payload is an array of steps: frames of G.729, or samples."""

    name: str
    dtype: str
    step_shape: tuple[int, ...]
    steps_per_frame: int  # in 10 ms
    methods: tuple[str, ...]  # the families of embedding that a detector tells apart
    step_name: str = "samples"

    @property
    def step_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize * math.prod(self.step_shape)

    def steps(self, seconds: float) -> int:
        return round(seconds * FRAMES_PER_SECOND) * self.steps_per_frame

    def from_bytes(self, data: bytes | np.ndarray) -> np.ndarray:
        return np.frombuffer(data, self.dtype).reshape(-1, *self.step_shape)


G729 = Codec("g729", "uint8", (10,), 1, ("qim", "pitch"), "frames")
PCMU = Codec("pcmu", "uint8", (), 80, ("lsb",))
PCMA = Codec("pcma", "uint8", (), 80, ("lsb",))
PCM16 = Codec("pcm16", "int16", (), 80, ("lsb",))
# The two ways to hide in lags move the fractions in opposite directions, so a detector does well to weigh them apart.
G729_VARIANTS = (*G729.methods, "pitch-parity")
CODECS = {codec.name: codec for codec in (G729, PCMU, PCMA, PCM16)}
