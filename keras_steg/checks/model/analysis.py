"""One stream on its way through a model."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from keras_steg.checks.model.evidence import COUNTS, Evidence
from keras_steg.checks.model.reordering import Suspects
from keras_steg.checks.model.repeats import Repeats
from keras_steg.checks.model.tally import Tally
from keras_steg.checks.model.twin_counts import TwinCounts
from keras_steg.checks.model.weighing import Weighed
from keras_steg.checks.model.windows import Cutter, Window
from keras_steg.formats.events import Audio

if TYPE_CHECKING:
    from keras_steg.checks.model.scoring import Scorer

_SUSPICIOUS_FLIPS = 150  # in consecutive frames: those of hidden bits in 40 ms of silence


class Analysis:
    """Cuts the audio into windows for its scorer, and gathers what comes back.

    Attributes:
        steps: How many it was given.
        skipped: How many of them are left out of the evidence, by cause.
        robbed_steps: How many lie in windows with robbed bits.
        flicker_at: The step at which silence first flickers as much as hidden bits would make it.
        failure: Why some windows couldn't be scored.
        watchers: Functions that are also shown each window, with its `burst_evidence` `[frames, families]`. Each has a
            least sum of that evidence, and is spared the windows in which no run of frames reaches it.
        windows_cut: How many it has handed to the scorer.
        windows_scored: Grows whenever there is more to judge.
    """

    def __init__(self, scorer: "Scorer", whole_frames: bool = True) -> None:
        """`whole_frames` is False for codeword text that lacks some fields."""
        self.scorer, self.whole_frames = scorer, whole_frames
        self.evidence = Evidence(scorer.codec, len(scorer.families))
        self.suspects, self.twin_counts = Suspects(scorer.codec), TwinCounts(scorer.codec)
        self._repeats = Repeats(scorer.codec)
        self.steps = self.robbed_steps = self.windows_cut = self.windows_scored = 0
        self.skipped: Counter[str] = Counter()
        self.flicker_at: int | None = None
        self.failure: str | None = None
        self.watchers: dict[Callable[[Window, np.ndarray], None], float] = {}
        self._cutter = Cutter(scorer.codec, scorer.detector.config.windowing, pads=scorer.scores_frames)

    def take(self, audio: Audio) -> None:
        self.steps += len(audio.payload)
        self._submit(self._cutter.add(audio))

    def close(self) -> None:
        self._submit(self._cutter.finish())

    def _submit(self, windows: Iterable[Window]) -> None:
        for window in windows:
            self.windows_cut += 1
            self.scorer.submit(self, window)
        if self._cutter.too_short:
            self.skipped["segments too short for the model"] = self._cutter.too_short

    def receive(self, window: Window, weighed: Weighed, tally: Tally) -> None:
        self.windows_scored += 1
        per_frame, (begin, end) = self.scorer.codec.steps_per_frame, window.counted
        if weighed.robbed:
            self.robbed_steps += end - begin
            if not self.scorer.ignores_robbed_bits:
                self.skipped["robbed bits"] += end - begin
                return
        if weighed.flips.any():
            self._note_flicker(window, weighed.flips, tally.counted_steps)
        if tally.leans:
            repeated = self._repeats.among(window, tally.places[:, 0])
            tally.sums[repeated, COUNTS:] = np.minimum(tally.sums[repeated, COUNTS:], 0)  # it can only speak against
        self.evidence.add(tally.places, tally.sums)
        if self.twin_counts.applies and not weighed.robbed:
            is_noise = ~(weighed.is_speech | weighed.is_monotonous)
            self.twin_counts.add(window, is_noise & (tally.counted_steps == per_frame))
        if self.whole_frames:
            self.suspects.offer(window, tally.gained)
        for watch, least in self.watchers.items():
            if self.scorer.scores_frames and tally.peak >= least:
                watch(window, weighed.burst_evidence[: window.received // per_frame])

    def _note_flicker(self, window: Window, flips: np.ndarray, counted_steps: np.ndarray) -> None:
        flips = flips * (counted_steps > 0)
        if flips.any():
            self.skipped["silence whose lowest bit flickers"] += int(counted_steps[flips > 0].sum())
        run_of_frame = np.cumsum(flips == 0)
        flips_in_run = np.bincount(run_of_frame, flips)
        if self.flicker_at is None and flips_in_run.max() >= _SUSPICIOUS_FLIPS:
            first_frame = int(np.argmax((run_of_frame == flips_in_run.argmax()) & (flips > 0)))
            self.flicker_at = window.start + first_frame * self.scorer.codec.steps_per_frame
