"""A trained model, ready to score windows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_steg.codecs import CODECS
from keras_steg.errors import InputError
from keras_steg.presets.config import CONVERTED, preset_folder, read_config
from keras_steg.presets.model_input import ModelInput
from keras_steg.presets.runtime import Runtime
from keras_steg.presets.thresholds import Thresholds
from keras_steg.presets.windowing import SHORTEST_SECONDS

BIT_EVIDENCE = "bit_evidence"
DETAILS = ("timeline", "speech", BIT_EVIDENCE)  # outputs for each frame
MATCHING, MATCHING_RATE = "matching", "matching_rate"  # outputs for samples that were moved to either neighbour
_ROW_NUMBERS_IN_A_BATCH = 200_000  # so that they stay in the cache


class Detector:
    """A trained model that scores windows of raw codec payload. It needs no TensorFlow, and threads may share one.

    A score is not a verdict: `keras_steg.scan` also finds the speech, and weighs a whole call against thresholds.

    Args:
        preset: A shipped preset's name, such as `g729` or `pcmu`, or a folder that training or `save_preset` wrote.

    Attributes:
        codec: The `Codec` whose payloads it takes.
        outputs: The names of all that `predict` can return.
        folder, config: Where the preset lies, and what its `config.json` holds.

    Raises:
        InputError: There is no such preset, or it is damaged.

    Example:
        >>> frames = numpy.fromfile("call.g729", numpy.uint8).reshape(-1, 10)
        >>> keras_steg.Detector("g729").predict(frames[None, :100])["stego"].shape  # one window of 1 s
        (1,)
    """

    def __init__(self, preset: str | Path = "g729") -> None:
        self.folder = folder = preset_folder(preset)
        self.config = read_config(folder)
        if CONVERTED not in self.config.sha256:
            raise InputError(f"preset {folder}: {self.config.builder} is an SVM baseline, which can only be evaluated")
        self.codec = CODECS[self.config.codec]
        self.runtime = Runtime((folder / CONVERTED).read_bytes())
        self.model_input = ModelInput.taking(self.runtime.input_dtype, self.codec)
        if missing := set(self.config.outputs) - set(self.runtime.outputs):
            raise InputError(f"preset {folder}: {CONVERTED} lacks the output {min(missing)!r}")
        self.outputs = self.config.outputs

    @classmethod
    def from_preset(cls, preset: str | Path = "g729") -> "Detector":
        """The same as `Detector(preset)`."""
        return cls(preset)

    @property
    def thresholds(self) -> Thresholds:
        """The scores at which a scan flags a stream and a server flags a window, as natural logarithms of odds."""
        if self.config.thresholds is None:
            raise InputError(f"preset {self.folder}: has no thresholds; set them with `keras-steg calibrate`")
        return self.config.thresholds

    def predict(self, windows: np.ndarray, details: bool = False) -> dict[str, np.ndarray]:
        """Score windows of one length, each on its own.

        Args:
            windows: For G.729, uint8 `[batch, frames, 10]`, with 100 frames in a second. For G.711 and G.722, uint8
                `[batch, samples]`, and for 16-bit PCM, int16 `[batch, samples]`, with 8000 of them in a second. For
                AMR, uint8 `[batch, frames, 32]`, or 61 for AMR-WB, with 50 frames in a second: each as a file stores
                it, padded with zeros. A window is at least 0.1 s long.
            details: Whether to add the outputs for each frame.

        Returns:
            float32 arrays by name. Log-odds are natural logarithms, and above 0 where hiding is the likelier.

            stego `[batch]`: Log-odds that the window hides data.
            qim, pitch, pulse, gain or lsb `[batch]`: Log-odds for each family of methods that the model knows.
            rate `[batch]`: The estimated share of frames or samples that carry bits, from 0 to 1.
            matching, matching_rate `[batch]`: In G.711, log-odds that samples were moved up and down, as by
                `lsb-matching` or swaps, and the share that then carry bits. `stego` doesn't include this.
            timeline `[batch, frames, families, rates]`: With `details`, how much likelier each frame is with each
                family at each of `keras_steg.presets.rates.RATES` than without, as a natural logarithm.
            speech `[batch, frames]`: With `details`, log-odds that each frame is speech.
            bit_evidence `[batch, frames, places]`: With `details`, how much likelier each frame is if the bit in each
                of `codec.places.names` was flipped, as a natural logarithm. `stego` doesn't include this.

            Only `stego` is in every model; `outputs` names this one's.

        Raises:
            InputError: The type or shape is wrong, or a window is damaged or encrypted.
        """
        if isinstance(windows, bytes | bytearray):
            shape = ", ".join(["1", "-1", *map(str, self.codec.step_shape)])
            raise InputError(f'expected an array: write numpy.frombuffer(data, "{self.codec.dtype}").reshape({shape})')
        windows = np.asarray(windows)
        self._check(windows)
        names = [name for name in self.outputs if details or name not in DETAILS]
        return self.run(windows, names)

    def run(self, windows: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
        """The named outputs, with no check of the windows: a scan pads them with frames that no encoder makes."""
        if not len(windows):
            return {name: np.zeros(0, np.float32) for name in names}
        whole_frames = windows.shape[1] // self.codec.steps_per_frame * self.codec.steps_per_frame
        in_a_batch, together = self.codec.rules.batch_steps, 1
        if self.model_input.reads_rows:  # `Codec.rows` loops over time, so it is quickest on many windows at once
            in_a_batch, together = _ROW_NUMBERS_IN_A_BATCH // self.codec.row_width, self.codec.rules.weighed_steps
        batch_size, together = (max(steps // whole_frames, 1) for steps in (in_a_batch, together))
        return self.runtime.run(windows[:, :whole_frames], batch_size, list(names), self.model_input.of, together)

    def _check(self, windows: np.ndarray) -> None:
        codec, steps = self.codec, self.config.steps
        if windows.dtype != codec.dtype or windows.ndim < 2 or windows.shape[2:] != codec.step_shape:
            raise InputError(
                f"expected {ModelInput(codec).described()}, received {windows.dtype} {list(windows.shape)}"
            )
        if windows.shape[1] != steps if steps else windows.shape[1] < codec.steps(SHORTEST_SECONDS):
            wanted = f"exactly {steps}" if steps else f"at least {codec.steps(SHORTEST_SECONDS)}"
            raise InputError(f"expected windows of {wanted} frames or samples, received {windows.shape[1]}")
        if (damaged := codec.framing.damaged(windows)).any():
            cause = f"it is damaged, encrypted or not {codec.name}"
            raise InputError(f"window {damaged.argmax()} fails the {codec.framing.check_name} check: {cause}")
