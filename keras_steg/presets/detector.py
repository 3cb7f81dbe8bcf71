"""A trained model, ready to score windows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_steg.codecs import CODECS
from keras_steg.errors import InputError
from keras_steg.presets.config import CONVERTED, preset_folder, read_config
from keras_steg.presets.runtime import Runtime
from keras_steg.presets.thresholds import Thresholds
from keras_steg.presets.windowing import SHORTEST_SECONDS

DETAILS = ("timeline", "speech")  # outputs for each frame
_STEPS_IN_A_BATCH = {"frames": 6400, "samples": 32_000}  # so that it stays in the cache


class Detector:
    def __init__(self, folder: Path) -> None:
        self.folder, self.config = folder, read_config(folder)
        if CONVERTED not in self.config.sha256:
            raise InputError(f"preset {folder}: {self.config.builder} is an SVM baseline, which can only be evaluated")
        self.codec = CODECS[self.config.codec]
        self._runtime = Runtime((folder / CONVERTED).read_bytes())
        if missing := set(self.config.outputs) - set(self._runtime.outputs):
            raise InputError(f"preset {folder}: {CONVERTED} lacks the output {min(missing)!r}")
        self.outputs = self.config.outputs

    @classmethod
    def from_preset(cls, preset: str | Path = "g729") -> "Detector":
        """A shipped preset's name, or a folder that training wrote."""
        return cls(preset_folder(preset))

    @property
    def thresholds(self) -> Thresholds:
        if self.config.thresholds is None:
            raise InputError(f"preset {self.folder}: has no thresholds; set them with `keras-steg calibrate`")
        return self.config.thresholds

    def predict(self, windows: np.ndarray, details: bool = False) -> dict[str, np.ndarray]:
        """Score raw payloads: uint8 `[batch, time, 10]` for G.729, `[batch, samples]` otherwise.

        Returns float32 `[batch]` arrays: `stego` in log-odds and, where the model has them, log-odds
        for each family of methods and the estimated `rate`. `details` adds the outputs for each frame.
        """
        windows = np.asarray(windows)
        self._check(windows)
        names = [name for name in self.outputs if details or name not in DETAILS]
        return self.run(windows, names)

    def run(self, windows: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
        """The named outputs, with no check of the windows: a scan pads them with frames that no encoder makes."""
        if not len(windows):
            return {name: np.zeros(0, np.float32) for name in names}
        whole_frames = windows.shape[1] // self.codec.steps_per_frame * self.codec.steps_per_frame
        batch_size = max(_STEPS_IN_A_BATCH[self.codec.step_name] // whole_frames, 1)
        return self._runtime.run(windows[:, :whole_frames], batch_size, list(names))

    def _check(self, windows: np.ndarray) -> None:
        codec, steps = self.codec, self.config.steps
        if windows.dtype != codec.dtype or windows.ndim < 2 or windows.shape[2:] != codec.step_shape:
            shape = ", ".join(["batch", "time", *map(str, codec.step_shape)])
            raise InputError(f"expected {codec.dtype} [{shape}], received {windows.dtype} {list(windows.shape)}")
        if windows.shape[1] != steps if steps else windows.shape[1] < codec.steps(SHORTEST_SECONDS):
            wanted = f"exactly {steps}" if steps else f"at least {codec.steps(SHORTEST_SECONDS)}"
            raise InputError(f"expected windows of {wanted} frames or samples, received {windows.shape[1]}")
        if (damaged := codec.damaged(windows)).any():
            cause = f"it is damaged, encrypted or not {codec.name}"
            raise InputError(f"window {damaged.argmax()} fails the {codec.check_name} check: {cause}")
