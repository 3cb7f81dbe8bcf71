"""The rules that turn a model's evidence on a stream into findings, coverage and doubt."""

from dataclasses import replace

import numpy as np

from keras_steg.checks.check import Finding, Outcome
from keras_steg.checks.model import statistics
from keras_steg.checks.model.evidence import Blocks
from keras_steg.checks.model.scoring import Analysis
from keras_steg.codecs.catalogue import FRAMES_PER_SECOND
from keras_steg.presets.thresholds import Thresholds

LEAST_SPEECH_SECONDS = {"stego": 0.3, "clean": 1.5}
_VISIBLE_MARGIN = 2.0  # times the threshold: at the threshold itself, such a rate would be missed half of the time
_SECOND_METHOD_SHARE = 0.15  # of the first's score; below it, one method is only the other's side effect
_JOINED_GAP_SECONDS = 2.0


def method_scores(
    blocks: Blocks, methods: tuple[str, ...], clean_rates: dict[str, float], whole: bool = False
) -> list[float]:
    """Of the strongest stretch or, with `whole`, of all blocks together."""
    likelihood = blocks.likelihood.sum(0, keepdims=True) if whole else blocks.likelihood
    return [statistics.score(likelihood[:, n], clean_rates[name]) for n, name in enumerate(methods)]


def _finding(analysis: Analysis, blocks: Blocks, column: int, score: float, thresholds: Thresholds) -> Finding:
    name, flagged, rate = analysis.scorer.methods[column], np.zeros(len(blocks), bool), None
    spans = statistics.spans(blocks.likelihood[:, column], thresholds.clean_rates[name], thresholds.stream)
    for span in spans:
        flagged[span.first : span.end] = True
    if analysis.scorer.estimates_rate:
        rate = round(statistics.estimated_rate(np.sum([span.likelihood for span in spans], 0)), 2)
    places = np.flatnonzero(flagged)
    gaps = blocks.starts[places[1:]] - blocks.ends[places[:-1]] > _JOINED_GAP_SECONDS * FRAMES_PER_SECOND
    parts = [blocks[part] for part in np.split(places, np.flatnonzero(gaps) + 1)]
    times = tuple((int(part.starts[0]) / FRAMES_PER_SECOND, int(part.ends[-1]) / FRAMES_PER_SECOND) for part in parts)
    first, last = int(blocks.packets[places, 0].min()), int(blocks.packets[places, 1].max())
    method = None if name == "stego" else name
    detail = f"signs of {method or 'embedding'}"
    return Finding(method, score, times, detail, (first, last) if last else None, rate=rate)


def judge(analysis: Analysis, thresholds: Thresholds) -> Outcome:
    preset = analysis.scorer.detector.folder.name
    if analysis.failure:
        return Outcome(failure=analysis.failure, preset=preset)
    everything, methods = analysis.evidence.blocks(), analysis.scorer.methods
    blocks = everything.near_speech().less(thresholds.allowance)
    scored, analysed = everything.frames.sum() / FRAMES_PER_SECOND, blocks.frames.sum() / FRAMES_PER_SECOND
    skipped = {"too short to score": analysis.seconds - scored, "far from speech": scored - analysed}
    outcome = Outcome(analysed=analysed, skipped=skipped, preset=preset)
    speech = blocks.speech.sum() / FRAMES_PER_SECOND
    if speech >= LEAST_SPEECH_SECONDS["stego"]:
        scores = method_scores(blocks, methods, thresholds.clean_rates)
        needed = max(thresholds.stream, _SECOND_METHOD_SHARE * max(scores))
        found = (_finding(analysis, blocks, n, score, thresholds) for n, score in enumerate(scores) if score >= needed)
        outcome = replace(outcome, findings=tuple(found), score=max(scores))
    if outcome.findings:
        return outcome
    if speech < LEAST_SPEECH_SECONDS["clean"]:
        rest = "the rest is silence, noise, tones, fax or music"
        return replace(outcome, doubt=f"too little speech: {speech:.1f} of {analysis.seconds:.1f} s; {rest}")

    shown, margin, allowed = [], _VISIBLE_MARGIN * thresholds.stream, thresholds.allowance * blocks.frames.sum()
    for column, name in enumerate(methods):
        rate = statistics.lowest_visible_rate(
            blocks.likelihood[:, column], thresholds.clean_rates[name], margin, allowed
        )
        label = "embedding" if name == "stego" else name
        if rate is None:
            cause = "noise hides the lowest bit" if name == "lsb" else "too little of the speech holds evidence"
            return replace(outcome, doubt=f"even full-rate {label} can't be ruled out: {cause}")
        shown.append(
            f"{label} at a rate of {rate:.0%} or more" if analysis.scorer.estimates_rate else f"sign of {label}"
        )
    return replace(outcome, ruled_out=f"no {', and no '.join(shown)}")
