"""Gathers the windows of many streams into batches for one model, and hands each stream its evidence."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np

from keras_steg.checks.model.analysis import Analysis
from keras_steg.checks.model.tally import Tally, tally
from keras_steg.checks.model.weighing import Weighed, families_of, weigh
from keras_steg.checks.model.windows import Window
from keras_steg.errors import ScoringError
from keras_steg.presets.config import CONVERTED, SHIPPED, read_config, shipped_presets
from keras_steg.presets.detector import Detector

_WINDOWS_AT_A_TIME = 512
_WEIGHED_AT_A_TIME = {"frames": 20_000, "samples": 250_000}  # so that the arrays stay in the cache

Predict = Callable[[np.ndarray], dict[str, np.ndarray]]
_Group = list[tuple[Analysis, Window]]
_Scored = list[tuple[Weighed, Tally]]


def speech_finder(codec: str) -> Detector | None:
    """The smallest shipped model that tells that codec's speech from other sounds."""
    folders = sorted((SHIPPED / name for name in shipped_presets()), key=lambda at: (at / CONVERTED).stat().st_size)
    for folder in folders:
        config = read_config(folder)
        if config.codec == codec and "speech" in config.outputs:
            return Detector(folder)
    return None


class Scorer:
    """Runs one preset. `silence_discounts` and `ignores_robbed_bits` come from its thresholds, or calibration."""

    def __init__(self, detector: Detector, predict: Predict | None = None) -> None:
        """`predict` scores somewhere else, all but the windows with padding, which a server would refuse."""
        self.detector, self.codec, self.families = detector, detector.codec, families_of(detector.config)
        self.scores_frames = "timeline" in detector.outputs
        thresholds = detector.config.thresholds
        self.silence_discounts = thresholds.silence_discounts if thresholds else {}
        self.ignores_robbed_bits = bool(thresholds and thresholds.ignores_robbed_bits)
        self.windows_submitted = self._windows_collected = 0
        self._remote = predict
        self._waiting: _Group = []
        self._running: list[tuple[_Group, Future[_Scored]]] = []
        self._background = ThreadPoolExecutor(2)  # so that one batch is scored while the last is weighed

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    @property
    def windows_scored(self) -> int:
        """About how many, for a progress bar. A local model counts them one small batch at a time."""
        return self._windows_collected if self._remote else self.detector.runtime.windows_run

    def submit(self, analysis: Analysis, window: Window) -> None:
        self.windows_submitted += 1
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
            remote = self._remote is not None and window.received == len(window.payload)
            groups[len(window.payload), analysis.whole_frames, remote].append((analysis, window))
        earlier, self._waiting, self._running = self._running, [], []
        for (_, whole_frames, remote), group in groups.items():
            windows = [window for _, window in group]
            self._running.append((group, self._background.submit(self._score, windows, whole_frames, remote)))
        for group, scored in earlier:
            self._windows_collected += len(group)
            try:
                results = scored.result()
            except ScoringError as error:
                for analysis, _ in group:
                    analysis.failure = str(error)
                continue
            for (analysis, window), result in zip(group, results, strict=True):
                analysis.receive(window, *result)

    @cached_property
    def _speech_finder(self) -> Detector | None:
        return None if "speech" in self.detector.outputs else speech_finder(self.codec.name)

    def _score(self, windows: list[Window], whole_frames: bool, remote: bool) -> _Scored:
        payloads, detector = np.stack([window.payload for window in windows]), self.detector
        outputs = self._remote(payloads) if remote and self._remote else detector.run(payloads, detector.outputs)
        if whole_frames and self._speech_finder:
            outputs |= self._speech_finder.run(payloads, ["speech"])
        results, size = [], max(_WEIGHED_AT_A_TIME[self.codec.step_name] // payloads.shape[1], 1)
        for first in range(0, len(windows), size):
            some = slice(first, first + size)
            their_outputs = {name: values[some] for name, values in outputs.items()}
            weighed = weigh(payloads[some], their_outputs, detector.config, self.codec, self.silence_discounts)
            results += [(weighed[row], one) for row, one in enumerate(tally(windows[some], weighed, self.codec))]
        return results
