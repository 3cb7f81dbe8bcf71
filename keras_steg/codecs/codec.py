"""What the rest of the package may ask of a codec, and the registry of codecs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from keras_steg.errors import InputError

SPEECH_RATE = 8000  # samples a second, of what encoders take and decoders give
Encoder = Callable[..., np.ndarray]  # called as `Codec.encode` is


class Depacketised(NamedTuple):
    """The audio in a run of RTP payloads."""

    payload: np.ndarray  # the steps of all packets, end to end
    counts: np.ndarray  # int `[packets]`: how many of those steps each packet gave
    malformed: np.ndarray  # bool `[packets]`: its size or layout is one that this codec never sends


class Stretch(NamedTuple):
    """Consecutive steps that are all in one codec."""

    codec: str
    start: int  # in steps
    payload: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Codec:
    """One way to code speech. A payload is an array of steps: coded frames, or samples.

    A new codec is an instance of this class, or of a subclass that overrides its rules, passed to `register_codec`.

    Attributes:
        name: As records, presets and commands give it.
        dtype: NumPy's name for the numbers in a step.
        step_shape: `()` for a sample, `(bytes,)` for a frame. Frames of several sizes are padded to the largest.
        steps_per_frame: 1 for coded frames. For samples, how many of them share one piece of a model's evidence.
        frame_seconds: How long a frame lasts.
        clock_rate: Ticks of the RTP timestamp in a second.
        rtp_names: The encoding names that SDP gives it, in lower case.
        payload_type: Its static RTP payload type, if it has one.
        sdp_parameters: For the `a=fmtp` line of a call that we write.
        sid_bytes: The size of the silence descriptor that may end a payload, or 0 if there is none.
        suffixes: Of files that hold bare payloads. The first is the one that we write.
        fields: The names of a frame's bit fields.
        chance_valid: The share of random frames that `valid` accepts.
        check_name: What messages call the test that `valid` makes.
        always_valid: Whether every real frame passes `valid`, so that one that fails is certainly damaged.
    """

    name: str
    dtype: str = "uint8"
    step_shape: tuple[int, ...] = ()
    steps_per_frame: int = 1
    frame_seconds: float = 0.01
    clock_rate: int = 8000
    rtp_names: tuple[str, ...] = ()
    payload_type: int | None = None
    sdp_parameters: str = ""
    sid_bytes: int = 0
    suffixes: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    chance_valid: float = 1.0
    always_valid: bool = True
    check_name: str = "validity"

    @property
    def step_name(self) -> str:
        return "frames" if self.step_shape else "samples"

    @property
    def step_bytes(self) -> int:
        return np.dtype(self.dtype).itemsize * math.prod(self.step_shape)

    @property
    def step_seconds(self) -> float:
        return self.frame_seconds / self.steps_per_frame

    def steps(self, seconds: float) -> int:
        """How many steps the nearest whole number of frames has."""
        return round(seconds / self.frame_seconds) * self.steps_per_frame

    def steps_for(self, speech: np.ndarray) -> int:
        """How many steps `encode` gives for that speech."""
        return -(-len(speech) // round(self.step_seconds * SPEECH_RATE))

    def fits(self, array: np.ndarray) -> bool:
        """Whether it has the type and shape of a payload."""
        return array.dtype == self.dtype and array.ndim > 0 and array.shape[1:] == self.step_shape

    def encode(self, speech: np.ndarray, *steering: object) -> np.ndarray:
        """int16 samples at 8 kHz to `[steps, *step_shape]`. `steering` is what methods' `steer` returned."""
        raise InputError(f"there is no encoder for {self.name}")

    def decode(self, payload: np.ndarray) -> np.ndarray:
        """`[steps, *step_shape]` to int16 samples at 8 kHz."""
        raise InputError(f"there is no decoder for {self.name}")

    def aligned(self, speech: np.ndarray, played: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The encoder's input and the decoder's output, with the delay and filters allowed for that are no loss."""
        return speech, played

    def draw_encoder(self, allowed: Sequence[str], steered: bool, random: np.random.Generator) -> tuple[str, Encoder]:
        """For a clip of a data set: one of the `allowed` encoders with its name. If `steered`, one that can be."""
        return self.name, self.encode

    def from_bytes(self, data: bytes | np.ndarray) -> np.ndarray:
        """Whole steps as stored, to `[steps, *step_shape]`."""
        return np.frombuffer(data, self.dtype).reshape(-1, *self.step_shape)

    def packetise(self, steps: np.ndarray) -> bytes:
        """The RTP payload that holds these steps. A codec that overrides `depacketise` overrides this too."""
        return steps.tobytes()

    def depacketise(self, data: np.ndarray, sizes: np.ndarray) -> Depacketised:
        """Splits RTP payloads, given as uint8 end to end and their `sizes` in bytes, into steps.

        Here a payload is whole steps and then perhaps a silence descriptor. A codec with frames of several sizes, or
        with a header in its payloads, overrides this.
        """
        counts, spare = np.divmod(sizes, self.step_bytes)
        if spare.any():
            lengths = np.stack([sizes - spare, spare], 1).ravel()
            data = data[np.tile([True, False], len(sizes)).repeat(lengths)]
        return Depacketised(self.from_bytes(data), counts, (spare != 0) & (spare != self.sid_bytes))

    def valid(self, frames: np.ndarray, arrays: Any = np) -> np.ndarray:
        """bool `[...]`: which of the frames, `[..., numbers in a frame]`, can be this codec's in the clear.

        `arrays` is NumPy or, in a served graph, TensorFlow's copy of it.
        """
        return arrays.ones_like(frames[..., 0], bool)

    def damaged(self, windows: np.ndarray) -> np.ndarray:
        """bool `[batch]`: which of the windows, `[batch, steps, *step_shape]`, hold a frame that no encoder makes."""
        if not (self.always_valid and self.step_shape):
            return np.zeros(len(windows), bool)
        return np.logical_not(self.valid(windows).all(1))

    def silent(self, frames: np.ndarray, arrays: Any = np) -> np.ndarray:
        """bool `[...]`: which of the coded frames, `[..., bytes]`, are what encoders make of digital silence.

        With no signal to follow, each encoder fills the other fields in its own way, which can mislead a model.
        """
        return arrays.zeros_like(frames[..., 0], bool)

    def steady(self, windows: np.ndarray) -> np.ndarray:
        """bool `[windows, frames]`: which coded frames repeat the spectrum of a recent one, as those of a tone do."""
        return np.zeros(windows.shape[:2], bool)

    def roughness(self, runs: np.ndarray) -> np.ndarray:
        """`[runs]`: how unlikely it is that the coded frames of each run, `[runs, frames, bytes]`, were sent in that
        order. It is a negative log-likelihood, up to a constant. A codec that can't tell gives zeros.
        """
        return np.zeros(len(runs))

    def unpack(self, frames: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """Integers `[..., names]`: the values of some of its `fields`."""
        raise InputError(f"{self.name} has no fields")

    def ranks(self, samples: np.ndarray) -> np.ndarray:
        """Stored samples as int32 that count the levels from the lowest to the highest, with 0 at silence.

        Flipping a bit of a rank, other than its sign, flips the same bit of the stored sample.
        """
        return samples.astype(np.int32)

    def from_ranks(self, ranks: np.ndarray) -> np.ndarray:
        """Undoes `ranks`. One beyond the lowest or highest level gives that level."""
        limits = np.iinfo(self.dtype)
        return ranks.clip(limits.min, limits.max).astype(self.dtype)

    def identify(self, payload: np.ndarray) -> list[Stretch]:
        """What a payload that is labelled as this codec really holds. The stretches cover it, in order."""
        return [Stretch(self.name, 0, payload)]


CODECS: dict[str, Codec] = {}
_AnyCodec = TypeVar("_AnyCodec", bound=Codec)


def register_codec(codec: _AnyCodec) -> _AnyCodec:
    """Makes a codec known, under its name, to the readers, the embedders and training."""
    CODECS[codec.name] = codec
    return codec


def codec_of_suffix(suffix: str) -> Codec | None:
    """The codec of a headerless file whose name ends so, such as `.ulaw`, in any letter case."""
    return next((codec for codec in CODECS.values() if suffix.lower() in codec.suffixes), None)
