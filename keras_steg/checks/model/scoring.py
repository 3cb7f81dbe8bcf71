"""Gathers the windows of many streams into batches, and turns their scores into each stream's evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from keras_steg.checks.model.evidence import Evidence
from keras_steg.checks.model.windows import Cutter, Window, Windowing
from keras_steg.codecs.g729.layout import FIELDS
from keras_steg.errors import ScoringError
from keras_steg.formats.stream import Stream
from keras_steg.presets.config import shipped_presets
from keras_steg.presets.detector import Detector
from keras_steg.presets.rates import RATES

_WINDOWS_AT_A_TIME = 512
_WINDOW_ODDS_LIMIT = 12.0
# Steady sounds repeat one frame's chance evidence, so a frame's weight rises with its logit of being speech:
# none for what clearly isn't, a part for pauses, and all for speech.
_SPEECH_LOGITS, _PAUSE_WEIGHTS = (-12, -8, -1, 1), {"frames": 0.6, "samples": 0.3}

Predict = Callable[[np.ndarray], dict[str, np.ndarray]]


class Analysis:
    """One stream on its way through a Scorer."""

    def __init__(self, stream: Stream, scorer: "Scorer") -> None:
        self.stream, self.scorer, self.evidence = stream, scorer, Evidence(scorer.methods)
        self.failure: str | None = None  # why some of it couldn't be scored
        self._cutter = Cutter(scorer.windowing, scorer.detector.codec.steps_per_frame)

    def take_segments(self) -> None:
        segments, self.stream.segments = self.stream.segments, []
        for segment in segments:
            self.scorer.submit(self, self._cutter.add(segment))
        if self.stream.ended:
            self.scorer.submit(self, self._cutter.finish())


class Scorer:
    def __init__(self, detector: Detector, predict: Predict | None = None) -> None:
        """`predict` stands in for the detector's own, to score somewhere else."""
        self.detector, self.windowing = detector, Windowing.of(detector)
        self.methods = tuple(name for name in detector.codec.methods if name in detector.outputs) or ("stego",)
        self.estimates_rate = "timeline" in detector.outputs
        self._predict = predict or (lambda windows: detector.predict(windows, details=True))
        self._waiting: list[tuple[Analysis, Window]] = []
        self._running: list[tuple[list[tuple[Analysis, Window]], Future]] = []
        self._background = ThreadPoolExecutor(1)
        self.changed: set[Analysis] = set()  # for the caller to clear
        # A model that can't tell speech from tones borrows that from the codec's default.
        borrows = "speech" not in detector.outputs and detector.codec.name in shipped_presets()
        self._speech_finder = Detector.from_preset(detector.codec.name) if borrows else None

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def submit(self, analysis: Analysis, windows: Iterable[Window]) -> None:
        for window in windows:
            self._waiting.append((analysis, window))
            if len(self._waiting) >= _WINDOWS_AT_A_TIME:
                self._hand_over()

    def flush(self) -> None:
        while self.busy:
            self._hand_over()

    def _hand_over(self) -> None:
        """The waiting windows are scored in the background while more are read, and the ones before are collected."""
        groups = defaultdict(list)
        for analysis, window in self._waiting:
            groups[len(window.payload), analysis.stream.fields == FIELDS].append((analysis, window))
        earlier, self._waiting = self._running, []
        self._running = [
            (group, self._background.submit(self._score, np.stack([window.payload for _, window in group]), whole))
            for (_, whole), group in groups.items()
        ]
        for group, scored in earlier:
            try:
                timelines, speech = scored.result()
            except ScoringError as error:
                for analysis, _ in group:
                    analysis.failure = str(error)
                continue
            for row, (analysis, window) in enumerate(group):
                counted = row, window.counted
                logits = None if speech is None else speech[counted]
                analysis.evidence.add(window.start, timelines[counted], logits, window.packets)
                self.changed.add(analysis)

    def _score(self, windows: np.ndarray, whole_frames: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """The weighted timelines, and the logits of speech where there are any."""
        outputs = self._predict(windows)
        if self._speech_finder and whole_frames:
            outputs["speech"] = self._speech_finder.predict(windows, details=True)["speech"]
        timelines = self._timelines(outputs, windows.shape[1] // self.detector.codec.steps_per_frame)
        if "speech" not in outputs:
            return timelines, None
        pause = _PAUSE_WEIGHTS[self.detector.codec.step_name]
        weights = np.interp(outputs["speech"], _SPEECH_LOGITS, (0, pause, pause, 1)).astype(np.float32)
        return timelines * weights[..., None, None], outputs["speech"]

    def _timelines(self, outputs: dict[str, np.ndarray], frames: int) -> np.ndarray:
        if self.estimates_rate:
            return outputs["timeline"]
        # With one score for a whole window, a "rate" is the share of windows that carry something.
        odds = np.exp(
            np.stack([outputs[name] for name in self.methods], 1).clip(-_WINDOW_ODDS_LIMIT, _WINDOW_ODDS_LIMIT)
        )
        per_frame = np.log(1 - RATES + RATES * odds[..., None]) / frames
        return np.broadcast_to(per_frame[:, None], (len(odds), frames, *per_frame.shape[1:]))
