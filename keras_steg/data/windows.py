"""The parser behind the pipeline: draws a batch of windows from the bitstream, checks it, and labels it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from keras_steg.codecs.catalogue import G729, G729_VARIANTS
from keras_steg.codecs.g729 import layout
from keras_steg.data.clips import Clips
from keras_steg.data.shards import CARRIER, NOT_SPEECH, SPEECH
from keras_steg.embed import families
from keras_steg.errors import InputError

AUXILIARY = "_aux"  # ends the name of an output that only helps training; `qim_aux` learns the labels of `qim`
EVIDENCE = ("variant_evidence", "evidence")  # outputs and labels for each step, the finer first


def _uses(methods: pd.Series, names: Sequence[str]) -> np.ndarray:
    """`[clips, names]`. A variant that is not among the names counts as its family."""
    rows, distinct = methods.factorize()
    parts = [[part if part in names else families(part)[0] for part in method.split("+")] for method in distinct]
    return np.array([[name in used for name in names] for used in parts], np.float32)[rows]


class WindowParser:
    """Every position in every clip of a class, cover or stego, is as likely as any other."""

    def __init__(self, clips: Clips, steps: int, stego_share: float = 0.5) -> None:
        self.clips, self.steps, self.stego_share = clips, steps, stego_share
        manifest = clips.manifest
        self._offsets, self._rates = manifest["offset"].to_numpy(), manifest["rate"].to_numpy(np.float32)
        self._methods, self._variants = (_uses(manifest["method"], of) for of in (clips.codec.methods, G729_VARIANTS))
        positions = np.maximum(manifest["length"].to_numpy() - steps + 1, 0)
        self._ends = [np.cumsum(positions * (manifest["label"].to_numpy() == label)) for label in (0, 1)]
        self._positions = positions
        for kind, ends in zip(("cover", "stego"), self._ends, strict=True):
            if not ends[-1:].any():
                raise InputError(f"no {kind} clip is as long as a window of {steps / clips.codec.steps(1):g} s")

    def batch(
        self, size: int, random: np.random.Generator, targets: Sequence[str] = ("stego",)
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        labels = np.diff(np.floor(np.arange(size + 1) * self.stego_share))
        rows, starts = np.empty(size, int), np.empty(size, int)
        for label, ends in enumerate(self._ends):
            drawn = random.integers(ends[-1], size=(labels == label).sum())
            row = np.searchsorted(ends, drawn, side="right")
            rows[labels == label] = row
            starts[labels == label] = self._offsets[row] + drawn - ends[row] + self._positions[row]
        places = starts[:, None] + np.arange(self.steps)
        windows = self.clips.payload.take(places, axis=0)
        if self.clips.codec is G729 and not (whole := layout.parity_holds(windows).all(1)).all():
            source = self.clips.manifest["source"].iloc[rows[whole.argmin()]]
            raise InputError(f"{source}: a frame fails its parity check, so the clip is damaged or not G.729")
        return windows, {
            name: self._target(name.removesuffix(AUXILIARY), labels, rows, places).astype(np.float32, copy=False)
            for name in targets
        }

    def _target(self, name: str, labels: np.ndarray, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        codec, marks = self.clips.codec, self.clips.marks
        if name == "stego":
            return labels
        if name in codec.methods:
            return self._methods[rows, codec.methods.index(name)]
        if marks is None or name not in (*EVIDENCE, "speech"):
            raise InputError(f"these clips have no labels for {name!r}")
        if name == "speech":  # 1, 0, or -1 where unknown
            per_frame = marks[places[:, :: codec.steps_per_frame]]
            return np.select([per_frame & SPEECH > 0, per_frame & NOT_SPEECH > 0], [1, 0], -1)
        # The clip's rate for each method, which the loss needs as a prior, signed by whether the step carries bits.
        signs = np.where(marks[places] & CARRIER, np.float32(1), np.float32(-1))
        rates = self._rates[rows, None] * (self._methods if name == "evidence" else self._variants)[rows]
        return np.stack([signs * rate[:, None] for rate in rates.T], -1)
