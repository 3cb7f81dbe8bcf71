"""What judging a codec's audio must know of it, beside its model."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from keras_steg.codecs.part import CodecPart


@dataclass(kw_only=True, eq=False)
class Rules(CodecPart):
    """A codec has `FrameRules` or `SampleRules`, or a subclass of either. docs/scoring.md says how they are used.

    Attributes:
        step_name: What people call its steps.
        window_seconds: For a new preset: a window's length, and the context at its start and at its end.
        pause_weight: For a new preset: how much a pause between words counts as speech.
        batch_steps, weighed_steps: How many steps a model takes at a time, and the weighing; so they stay in the cache.
        warm_up_seconds: After a gap, how long a decoder lacks its memory. Some talkers then look like a low rate.
        burst_seconds: About the shortest stretch of full-rate embedding whose evidence stands out.
        lowest_burst: No threshold for bursts is set lower: glitches give stronger ones than a sample of covers shows.
        least_bend: For each second of background that counts as analysed; see `statistics.bend`.
        reads_rates_low: Whether models read even low rates too low, so that what `clean` promises must be corrected.
        lack_of_evidence: In words, why even full-rate embedding may not show in speech.
        spared_rate: Rates up to this are given up if clean calls would otherwise need a large allowance.
    """

    step_name: ClassVar[str]
    window_seconds: ClassVar[tuple[float, float, float]]
    pause_weight: ClassVar[float]
    batch_steps: ClassVar[int]
    weighed_steps: ClassVar[int]
    warm_up_seconds: ClassVar[float]
    burst_seconds: ClassVar[float]
    lowest_burst: ClassVar[float]
    least_bend: ClassVar[float]
    reads_rates_low: ClassVar[bool]
    lack_of_evidence: ClassVar[str]
    spared_rate: ClassVar[float] = 0.05

    def padded(self, payload: np.ndarray, missing: int) -> np.ndarray:
        """With that many more steps, to fill a window. They are not counted, and mustn't mislead the model."""
        raise NotImplementedError

    def silent(self, frames: np.ndarray, arrays: Any = np) -> np.ndarray:
        """bool `[...]`: which of the frames, `[..., numbers in a frame]`, are what encoders make of digital silence.

        With no signal to follow, each encoder fills the other fields in its own way, which can mislead a model.
        `arrays` is NumPy or, in a served graph, TensorFlow's copy of it.
        """
        return arrays.zeros_like(frames[..., 0], bool)

    def steady(self, windows: np.ndarray) -> np.ndarray:
        """bool `[windows, frames]`: which of `[windows, frames, numbers]` repeat a recent spectrum, as a tone does."""
        return np.zeros(windows.shape[:2], bool)

    def shows(self, family: str, frames: np.ndarray) -> np.ndarray:
        """bool `[...]`: in which of the frames, `[..., numbers in a frame]`, that family of methods can be seen."""
        return np.ones(frames.shape[:-1], bool)


class FrameRules(Rules):
    """For a codec whose step is a frame of parameters.

    Attributes:
        memory_frames: How far the effect of a frame out of place reaches in `roughness`.
    """

    step_name = "frames"
    window_seconds = (4.0, 0.2, 0.1)  # a decoder's state takes some frames to build up
    pause_weight = 0.6
    batch_steps, weighed_steps = 3200, 6400
    warm_up_seconds = 0.06
    burst_seconds, lowest_burst = 0.2, 18.0  # a frame holds few bits, and a glitch spreads through the decoder's memory
    least_bend = 0.0
    reads_rates_low = False
    lack_of_evidence = "too little of the speech holds evidence"
    memory_frames: ClassVar[int] = 6

    def padded(self, payload: np.ndarray, missing: int) -> np.ndarray:
        """With the frame for a pause, or else zeros. A real frame out of place would look like a changed one."""
        pause = self.codec.from_bytes(self.codec.framing.pause.ljust(self.codec.step_bytes, b"\0"))
        return np.concatenate([payload, pause.repeat(missing, 0)])

    def roughness(self, runs: np.ndarray) -> np.ndarray:
        """`[runs]`: how unlikely it is that the frames of each run, `[runs, frames, bytes]`, were sent in that order.

        It is a negative log-likelihood, up to a constant. A codec that can't tell gives zeros.
        """
        return np.zeros(len(runs))


class SampleRules(Rules):
    """For a codec whose step is one number. If that stands for a level, the codec also has a `scale`."""

    step_name = "samples"
    window_seconds = (2.0, 0.05, 0.05)
    pause_weight = 0.3
    batch_steps, weighed_steps = 16_000, 250_000
    warm_up_seconds = 0.0
    burst_seconds, lowest_burst = 0.06, 16.0  # three packets, which hold a line of chat
    least_bend = 5.0  # where noise drowns the lowest bit, a model's bias alone would speak against embedding
    reads_rates_low = True
    lack_of_evidence = "noise hides the lowest bit"

    def padded(self, payload: np.ndarray, missing: int) -> np.ndarray:
        """With the last sample. If that would fill most of the window, they are mirrored, to sound like speech."""
        return np.pad(payload, (0, missing), "symmetric" if missing > len(payload) else "edge")
