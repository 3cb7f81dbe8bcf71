"""Finds a few whole packets of embedding in a call that is otherwise clean, such as a line of chat.

Over a whole call, or even half a second, the clean packets around them drown their evidence.
"""

import heapq
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from keras_steg.checks.check import Check, Context, Finding, Outcome, register_check
from keras_steg.checks.model.analysis import Analysis
from keras_steg.checks.model.check import ALERT_MARGIN, has_model
from keras_steg.checks.model.findings import hidden_bytes, label
from keras_steg.checks.model.judgement import Judgement
from keras_steg.checks.model.windows import Window
from keras_steg.checks.spans import union
from keras_steg.codecs import Codec
from keras_steg.formats.events import Stream
from keras_steg.presets.thresholds import Thresholds

CALIBRATED_SECONDS = 10  # the length of stream that `Thresholds.burst` is set for
# About the shortest stretch whose evidence stands out. A coded frame holds far fewer bits than 10 ms of samples.
_BURST_SECONDS = {"samples": 0.06, "frames": 0.2}
# Glitches give stronger bursts than a sample of covers shows, most of all where they spread through a decoder's memory.
LOWEST_THRESHOLD = {"samples": 16.0, "frames": 18.0}
_MOST_KEPT = 256
_STEADY_RATE = 0.3  # from which the model's own finding describes the embedding better
_LEAST_SHARE = 1 / 3  # of the bytes of that finding, for bursts to be more than its chance peaks


class Burst(NamedTuple):
    evidence: float
    start: int  # in steps
    end: int
    packets: tuple[int, int] | None
    column: int  # of its family


def candidates(window: Window, evidence: np.ndarray, codec: Codec) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each shortest run of whole packets that is long enough for a burst; outside a capture, of frames.

    Returns their first frames, the frames after their last, and the sums `[runs, families]` of their `evidence`.
    """
    per_frame = codec.steps_per_frame
    edges = np.arange(len(evidence) + 1)
    if window.packets:
        first, end = window.packets.ends.searchsorted([window.start, window.start + window.received], "right")
        ends = window.packets.ends[first:end] - window.start
        begins_with_a_packet = first == 0 or window.packets.ends[first - 1] == window.start
        edges = np.unique((np.append(ends, [0] * int(begins_with_a_packet)).astype(int) + per_frame // 2) // per_frame)
    lasts = edges.searchsorted(edges + round(_BURST_SECONDS[codec.step_name] / codec.frame_seconds))
    whole = lasts < len(edges)
    firsts, ends = edges[whole], edges[lasts[whole]]
    so_far = np.zeros((len(evidence) + 1, evidence.shape[1]))
    np.cumsum(evidence, 0, out=so_far[1:])
    return firsts, ends, so_far[ends] - so_far[firsts]


def threshold_for(seconds: float, thresholds: Thresholds) -> float:
    """A longer stream has more runs of packets, and a clean run's chance to pass falls exponentially with this."""
    if thresholds.burst is None:
        return math.inf
    return thresholds.burst + thresholds.burst_growth * math.log(max(seconds / CALIBRATED_SECONDS, 1))


class _Strongest:
    """Keeps the strongest bursts that it is shown."""

    def __init__(self, codec: Codec, least: float) -> None:
        self._codec, self._least = codec, least
        self.bursts: list[Burst] = []  # a heap

    def watch(self, window: Window, evidence: np.ndarray) -> None:
        firsts, ends, sums = candidates(window, evidence, self._codec)
        strengths, per_frame = sums.max(1), self._codec.steps_per_frame
        while len(strengths) and strengths[run := strengths.argmax()] >= self._least:
            start, end = (window.start + int(frame) * per_frame for frame in (firsts[run], ends[run]))
            packets = None
            if window.packets:
                first, last = window.packets.at(np.array([start + per_frame // 2, end - 1 - per_frame // 2])).tolist()
                packets = (first, last)
            burst = Burst(float(strengths[run]), start, end, packets, int(sums[run].argmax()))
            (heapq.heappush if len(self.bursts) < _MOST_KEPT else heapq.heappushpop)(self.bursts, burst)
            strengths[(firsts < ends[run]) & (ends > firsts[run])] = -np.inf


def _finding(bursts: list[Burst], family: str, codec: Codec) -> Finding:
    steps = union((burst.start, burst.end) for burst in bursts)  # two windows may have seen the same burst
    spans = np.array(steps) * codec.step_seconds
    seconds = float(np.diff(spans).sum())
    packets = [number for burst in bursts for number in burst.packets or ()]
    count = "a burst" if len(spans) == 1 else f"{len(spans)} bursts"
    return Finding(
        method=None if family == "stego" else family,
        score=round(max(bursts).evidence, 2),
        spans=tuple((start, end) for start, end in spans.round(3).tolist()),
        detail=f"{count} of {label(family)} in all the {codec.step_name} of {1000 * seconds:.0f} ms",
        packets=(min(packets), max(packets)) if packets else None,
        size=hidden_bytes(family, codec, seconds),
        rate=1.0,
    )


@register_check
class BurstCheck(Check):
    """Reads the evidence of the run that `ModelCheck` feeds."""

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self._analysis = context.scorers.analysis(stream)
        self._bursts: list[Burst] = []
        if self._analysis and (least := self._analysis.scorer.detector.thresholds.burst) is not None:
            strongest = _Strongest(self._analysis.scorer.codec, least)
            self._analysis.watchers[strongest.watch] = least
            self._bursts = strongest.bursts

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return has_model(stream)

    def glance(self) -> tuple[Finding, ...]:
        return self._findings(self._analysis, ALERT_MARGIN) if self._analysis else ()

    def conclude(self) -> Outcome:
        return Outcome(self._findings(self._analysis, 1.0) if self._analysis else ())

    def _findings(self, analysis: Analysis, margin: float) -> tuple[Finding, ...]:
        scorer, thresholds = analysis.scorer, analysis.scorer.detector.thresholds
        threshold = margin * threshold_for(analysis.steps * scorer.codec.step_seconds, thresholds)
        passing = [burst for burst in self._bursts if burst.evidence >= threshold]
        if not passing or analysis.failure:
            return ()
        column = max(passing).column
        bursts = [burst for burst in passing if burst.column == column]
        finding = _finding(bursts, scorer.families[column], scorer.codec)
        judgement = Judgement(analysis, thresholds, margin)
        if any(_explains(wider, finding) for wider in judgement.findings) or analysis.suspects.reordered():
            return ()
        return (replace(finding, rate=None) if judgement.findings else finding,)  # a record has one rate


def _explains(wider: Finding, bursts: Finding) -> bool:
    """Whether the bursts are only the peaks of steady embedding that the model has found."""
    if (wider.rate or 0) >= _STEADY_RATE:
        seconds = sum(end - start for start, end in wider.spans)
        return seconds > 1 or bursts.method != wider.method
    return (bursts.size or 0) < _LEAST_SHARE * (wider.size or 0)
