"""Gathers the windows of many streams into batches, and turns their scores into each stream's evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from keras_steg.checks.model.evidence import Evidence
from keras_steg.checks.model.windows import Cutter, Segment, Window
from keras_steg.errors import ScoringError
from keras_steg.formats.events import Audio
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

    def __init__(self, scorer: "Scorer", whole_frames: bool = True) -> None:
        """`whole_frames` is false for codeword text that lacks some fields."""
        self.scorer, self.whole_frames, self.evidence = scorer, whole_frames, Evidence(scorer.methods)
        self.failure: str | None = None  # why some of it couldn't be scored
        self.seconds = 0.0  # that it was given
        self._cutter = Cutter(scorer.windowing, scorer.detector.codec.steps_per_frame)
        self._spare: np.ndarray | None = None  # samples that didn't fill a frame

    def add(self, audio: Audio) -> None:
        codec, payload = self.scorer.detector.codec, audio.payload
        self.seconds += len(payload) * codec.step_seconds
        carried = len(self._spare) if audio.continues and self._spare is not None else 0
        if carried:
            payload = np.concatenate([self._spare, payload])
        frames = len(payload) // codec.steps_per_frame
        payload, self._spare = np.split(payload, [frames * codec.steps_per_frame])
        packets = None
        if audio.packets is not None and audio.packet_ends is not None:
            firsts = np.arange(frames) * codec.steps_per_frame - carried
            packets = audio.packets[np.searchsorted(audio.packet_ends, firsts, "right")]
        segment = Segment((audio.start - carried) // codec.steps_per_frame, payload, packets, audio.continues)
        self.scorer.submit(self, self._cutter.add(segment))

    def finish(self) -> None:
        self.scorer.submit(self, self._cutter.finish())


class Scorer:
    def __init__(self, detector: Detector, predict: Predict | None = None) -> None:
        """`predict` stands in for the detector's own, to score somewhere else."""
        self.detector, self.windowing = detector, detector.config.windowing
        self.methods = detector.config.families or ("stego",)
        self.estimates_rate = "timeline" in detector.outputs
        self._predict = predict or (lambda windows: detector.predict(windows, details=True))
        self._waiting: list[tuple[Analysis, Window]] = []
        self._running: list[tuple[list[tuple[Analysis, Window]], Future]] = []
        self._background = ThreadPoolExecutor(1)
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
            groups[len(window.payload), analysis.whole_frames].append((analysis, window))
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
