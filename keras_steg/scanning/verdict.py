"""The rules that turn a stream's evidence into a verdict."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np

from keras_steg.checks.model import statistics
from keras_steg.checks.model.evidence import Blocks
from keras_steg.checks.model.scoring import Analysis
from keras_steg.codecs.catalogue import FRAMES_PER_SECOND
from keras_steg.presets.config import Thresholds

MAX_LOSS = 0.1
LEAST_ANALYSED_SHARE = 0.6
LEAST_SPEECH_SECONDS = {"stego": 0.3, "clean": 1.5}
_VISIBLE_MARGIN = 2.0  # times the threshold: at the threshold itself, such a rate would be missed half of the time
_SECOND_METHOD_SHARE = 0.15  # of the first's score; below it, one method is only the other's side effect
_JOINED_GAP_SECONDS = 2.0
_SPANS_IN_WORDS = 3


@dataclass(frozen=True)
class Verdict:
    verdict: str
    reason: str
    score: float | None = None
    method: str | None = None
    rate: float | None = None
    spans: list[list[float]] = field(default_factory=list)


def utc(seconds: float) -> str | None:
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    except OverflowError:
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def method_scores(
    blocks: Blocks, methods: tuple[str, ...], clean_rates: dict[str, float], whole: bool = False
) -> list[float]:
    """Of the strongest stretch or, with `whole`, of all blocks together."""
    likelihood = blocks.likelihood.sum(0, keepdims=True) if whole else blocks.likelihood
    return [statistics.score(likelihood[:, n], clean_rates[name]) for n, name in enumerate(methods)]


def _describe(analysis: Analysis, part: Blocks) -> str:
    begin, end = part.starts[0] / FRAMES_PER_SECOND, part.ends[-1] / FRAMES_PER_SECOND
    if analysis.stream.start is None:
        return f"{begin:g} to {end:g} s"
    packets = f"packets {part.packets[:, 0].min()} to {part.packets[:, 1].max()}"
    return f"{begin:g} to {end:g} s (from {utc(analysis.stream.start + begin)}, {packets})"


def _finding(analysis: Analysis, blocks: Blocks, scores: list[float], thresholds: Thresholds) -> Verdict:
    flagged, names, rate = np.zeros(len(blocks), bool), [], None
    for column, (name, score) in enumerate(zip(analysis.scorer.methods, scores, strict=True)):
        if score >= max(thresholds.stream, _SECOND_METHOD_SHARE * max(scores)):
            spans = statistics.spans(blocks.likelihood[:, column], thresholds.clean_rates[name], thresholds.stream)
            names.append(name)
            for span in spans:
                flagged[span.first : span.end] = True
            if score == max(scores) and analysis.scorer.estimates_rate:
                rate = round(statistics.estimated_rate(np.sum([span.likelihood for span in spans], 0)), 2)
    places = np.flatnonzero(flagged)
    gaps = blocks.starts[places[1:]] - blocks.ends[places[:-1]] > _JOINED_GAP_SECONDS * FRAMES_PER_SECOND
    parts = [blocks[part] for part in np.split(places, np.flatnonzero(gaps) + 1)]
    where = ", ".join(_describe(analysis, part) for part in parts[:_SPANS_IN_WORDS])
    more = f" and {len(parts) - _SPANS_IN_WORDS} more" if len(parts) > _SPANS_IN_WORDS else ""
    method = None if names == ["stego"] else "+".join(names)
    times = [[int(part.starts[0]) / FRAMES_PER_SECOND, int(part.ends[-1]) / FRAMES_PER_SECOND] for part in parts]
    return Verdict(
        "stego", f"signs of {method or 'embedding'} at {where}{more}", round(max(scores), 2), method, rate, times
    )


def _doubt(analysis: Analysis, analysed: float, speech: float) -> str | None:
    """Why finding nothing doesn't make the stream clean."""
    received, lost = (analysis.stream.frames or 0) / FRAMES_PER_SECOND, analysis.stream.lost / FRAMES_PER_SECOND
    if lost > MAX_LOSS * (received + lost):
        return f"heavy loss: {lost / (received + lost):.0%} of the frames are missing or damaged"
    if received < LEAST_SPEECH_SECONDS["clean"]:
        return f"too short: {received:g} s, and a verdict takes {LEAST_SPEECH_SECONDS['clean']:g} s of speech"
    if analysed < LEAST_ANALYSED_SHARE * received:
        return f"too broken up: only {analysed:.1f} of {received:.1f} s could be analysed"
    if speech < LEAST_SPEECH_SECONDS["clean"]:
        return f"too little speech: {speech:.1f} of {received:.1f} s; the rest is silence, noise, tones, fax or music"
    return None


def judge(analysis: Analysis, thresholds: Thresholds) -> Verdict:
    if analysis.failure:
        return Verdict("error", analysis.failure)
    everything, methods = analysis.evidence.blocks(), analysis.scorer.methods
    blocks = everything.near_speech().less(thresholds.allowance)
    speech, score = blocks.speech.sum() / FRAMES_PER_SECOND, None
    if speech >= LEAST_SPEECH_SECONDS["stego"]:
        scores = method_scores(blocks, methods, thresholds.clean_rates)
        if max(scores) >= thresholds.stream:
            return _finding(analysis, blocks, scores, thresholds)
        score = round(max(scores), 2)
    if doubt := _doubt(analysis, everything.frames.sum() / FRAMES_PER_SECOND, speech):
        return Verdict("inconclusive", doubt, score)

    shown, margin, allowed = [], _VISIBLE_MARGIN * thresholds.stream, thresholds.allowance * blocks.frames.sum()
    for column, name in enumerate(methods):
        rate = statistics.lowest_visible_rate(
            blocks.likelihood[:, column], thresholds.clean_rates[name], margin, allowed
        )
        label = "embedding" if name == "stego" else name
        if rate is None:
            cause = "noise hides the lowest bit" if name == "lsb" else "too little of the speech holds evidence"
            return Verdict("inconclusive", f"even full-rate {label} can't be ruled out: {cause}", score)
        shown.append(
            f"{label} at a rate of {rate:.0%} or more" if analysis.scorer.estimates_rate else f"sign of {label}"
        )
    seconds = blocks.frames.sum() / FRAMES_PER_SECOND
    return Verdict("clean", f"no {', and no '.join(shown)}, in {seconds:.1f} s of speech and pauses", score)
