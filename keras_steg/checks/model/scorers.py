"""The models of one scan: a scorer for each codec, loaded when its first stream comes."""

from collections.abc import Callable, Sequence
from pathlib import Path

from keras_steg.checks.model.scoring import Predict, Scorer
from keras_steg.errors import InputError
from keras_steg.presets.config import shipped_presets
from keras_steg.presets.detector import Detector

Presets = str | Path | Sequence[str | Path] | None
Remote = Callable[[Detector], Predict]


class Scorers:
    def __init__(self, preset: Presets = None, remote: Remote | None = None) -> None:
        """Each preset replaces the default for its codec. `remote` gives a detector's scoring function."""
        self._remote = remote
        self.by_codec: dict[str, Scorer] = {}
        for name in [preset] if isinstance(preset, str | Path) else preset or []:
            self._load(name)

    def _load(self, preset: str | Path) -> None:
        detector = Detector.from_preset(preset)
        if detector.codec.name in self.by_codec:
            raise InputError(f"preset {preset}: another one was given for {detector.codec.name}")
        self.by_codec[detector.codec.name] = Scorer(detector, self._remote and self._remote(detector))

    def get(self, codec: str) -> Scorer | None:
        if codec not in self.by_codec and codec in shipped_presets():
            self._load(codec)
        return self.by_codec.get(codec)

    @property
    def busy(self) -> bool:
        """Whether any window still waits for its score."""
        return any(scorer.busy for scorer in self.by_codec.values())

    def flush(self) -> None:
        for scorer in self.by_codec.values():
            scorer.flush()
