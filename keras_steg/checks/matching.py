"""Finds samples that were moved to either neighbour, as by LSB matching or by steghide's swaps.

The model tells such moves from an innocent bridge's noise window by window. Windows of one call share their talker and
their line, so the score is the mean evidence for 10 s, which a longer call doesn't raise.
"""

import math
from typing import NamedTuple

import numpy as np

from keras_steg.checks.bursts import CALIBRATED_SECONDS
from keras_steg.checks.check import Check, Context, Finding, Outcome, register_check
from keras_steg.checks.model.check import ALERT_MARGIN, has_model
from keras_steg.checks.model.evidence import BLOCK_SECONDS, Blocks
from keras_steg.checks.model.findings import IN_LOWEST_BITS, hidden_bytes
from keras_steg.checks.model.judgement import Judgement
from keras_steg.checks.model.statistics import stretch_starts
from keras_steg.checks.spans import NEAR_SECONDS, union
from keras_steg.formats.events import Stream

_SHORTEST_BLOCKS = round(CALIBRATED_SECONDS / BLOCK_SECONDS)


class Stretches(NamedTuple):
    """Of a stream's blocks. Each array is `[stretches]`."""

    firsts: np.ndarray
    ends: np.ndarray
    scores: np.ndarray


def stretches(evidence: np.ndarray, growth: float = 0.0) -> Stretches:
    """Scores the whole of `evidence`, `[blocks]`, then stretches of half its length, and so on down to 10 s.

    A clean stretch's chance to pass falls by a factor of e for each `growth`. So where n stretches of a length fit in
    the stream, each loses growth·log(n).
    """
    count, so_far = len(evidence), np.concatenate([[0], evidence.cumsum()])
    found, length = [], count
    while True:
        firsts = stretch_starts(count, length)
        means = (so_far[firsts + length] - so_far[firsts]) / max(length / _SHORTEST_BLOCKS, 1)
        found.append((firsts, firsts + length, means - growth * math.log(count / length)))
        if length <= _SHORTEST_BLOCKS:
            return Stretches(*map(np.concatenate, zip(*found, strict=True)))
        length = max(length // 2, _SHORTEST_BLOCKS)


def _finding(blocks: Blocks, evidence: np.ndarray, passing: Stretches) -> Finding:
    """It covers those blocks of the passing stretches that speak for it."""
    inside = np.zeros(len(blocks), bool)
    for first, end in union(zip(passing.firsts.tolist(), passing.ends.tolist(), strict=True)):
        inside[first:end] = True
    moved = blocks[inside & (evidence > 0)]
    spans = union(zip(moved.starts.round(3).tolist(), moved.ends.round(3).tolist(), strict=True), NEAR_SECONDS)
    rate = round(float(moved.carrying.sum() / moved.frames.sum()), 2)
    return Finding(
        method=IN_LOWEST_BITS,
        score=round(float(passing.scores.max()), 2),
        spans=tuple((start, end) for start, end in spans),
        detail=f"signs of lsb matching or swaps in about {rate:.0%} of the samples",
        packets=moved.packet_range(),
        size=hidden_bytes(IN_LOWEST_BITS, blocks.codec, rate * sum(end - start for start, end in spans)),
        rate=rate,
    )


@register_check
class MatchingCheck(Check):
    """Reads the evidence of the run that `ModelCheck` feeds."""

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self._analysis = context.scorers.analysis(stream)
        if self._analysis and self._analysis.scorer.detector.thresholds.matching is not None:
            self.looks_for = "lsb matching in speech"

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return has_model(stream)

    def glance(self) -> tuple[Finding, ...]:
        return self._findings(ALERT_MARGIN)

    def conclude(self) -> Outcome:
        return Outcome(self._findings(1.0))

    def _findings(self, margin: float) -> tuple[Finding, ...]:
        if not (analysis := self._analysis) or analysis.failure:
            return ()
        thresholds = analysis.scorer.detector.thresholds
        if thresholds.matching is None or not len(blocks := analysis.evidence.blocks()):
            return ()
        evidence = blocks.matching_in_speech()
        tried = stretches(evidence, thresholds.matching_growth)
        passes = tried.scores >= margin * thresholds.matching
        if not passes.any() or Judgement(analysis, thresholds, margin).findings:  # replaced bits are moves too
            return ()
        return (_finding(blocks, evidence, Stretches(*(values[passes] for values in tried))),)
