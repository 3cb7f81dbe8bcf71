"""Sets a preset's thresholds on clean streams."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from keras_steg.checks.model.evidence import BLOCK_SECONDS, Blocks
from keras_steg.checks.model.judgement import LEAST_SPEECH_SECONDS, method_scores
from keras_steg.checks.model.scoring import Analysis, Scorer
from keras_steg.codecs.catalogue import FRAMES_PER_SECOND
from keras_steg.errors import InputError
from keras_steg.formats.events import Audio
from keras_steg.presets.config import Thresholds
from keras_steg.presets.detector import Detector
from keras_steg.presets.rates import RATES

DEFAULT_FALSE_ALARM_RATE = 0.005
PIECE_SECONDS = 10
_WINDOW_SECONDS = (0.1, 0.3, 1.0, 3.0, 8.0)
_MOST_WINDOWS = 4000
_CONFIDENCE, _RESAMPLINGS = 0.95, 400
_LOWEST_THRESHOLD = 3.0
_ALLOWANCES = (0.0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
_ALLOWANCE_MARGIN = 2  # a site where every call is noisy has more bias than a mix of conditions shows
_TALKER_SECONDS = 30  # of speech, below which a talker's apparent rate is mostly chance


@dataclass(frozen=True)
class CleanStream:
    talker: str  # streams of one talker are not independent
    blocks: Blocks


def analyse(scorer: Scorer, payloads: Iterable[np.ndarray], whole_frames: bool = True) -> list[Analysis]:
    """Scores each payload as a stream of its own."""
    analyses = []
    for payload in payloads:
        analyses.append(analysis := Analysis(scorer, whole_frames))
        analysis.add(Audio(0, 0, payload))
        analysis.finish()
    scorer.flush()
    return analyses


def _clean_rates(streams: list[CleanStream], methods: tuple[str, ...]) -> dict[str, float]:
    """For each method, the lowest rate of the grid that no talker's best fit exceeds."""
    by_talker = defaultdict(list)
    for stream in streams:
        by_talker[stream.talker].append(stream.blocks)
    highest = np.zeros(len(methods), int)
    for parts in by_talker.values():
        if sum(blocks.speech.sum() for blocks in parts) >= _TALKER_SECONDS * FRAMES_PER_SECOND:
            highest = np.maximum(highest, np.sum([blocks.likelihood.sum(0) for blocks in parts], 0).argmax(-1))
    return dict(zip(methods, RATES[np.minimum(highest, len(RATES) - 2)].tolist(), strict=True))


def _pieces(blocks: Blocks) -> Iterator[Blocks]:
    count = max(round(len(blocks) * BLOCK_SECONDS / PIECE_SECONDS), 1)
    for chosen in np.array_split(np.arange(len(blocks)), count):
        if blocks.speech[chosen].sum() >= LEAST_SPEECH_SECONDS["stego"] * FRAMES_PER_SECOND:
            yield blocks[chosen]


def _safe_quantile(scores: list[list[float]], false_alarm_rate: float) -> float:
    """A threshold that holds the rate in nearly all resamplings of the talkers."""
    random = np.random.default_rng(0)
    draws = (
        np.concatenate([scores[n] for n in random.integers(len(scores), size=len(scores))]) for _ in range(_RESAMPLINGS)
    )
    return float(np.quantile([np.quantile(draw, 1 - false_alarm_rate, method="higher") for draw in draws], _CONFIDENCE))


def stream_thresholds(
    streams: list[CleanStream], methods: tuple[str, ...], false_alarm_rate: float, settle: bool = False
) -> Thresholds:
    """Long streams count as ten-second pieces: a short call is where a false alarm is likeliest.

    Too few pieces are an error or, with `settle`, give a cautious threshold and the rate that they can show.
    """
    if not 0 < false_alarm_rate < 1:
        raise InputError(f"the false-alarm rate must be between 0 and 1, not {false_alarm_rate}")
    streams = [CleanStream(stream.talker, stream.blocks.near_speech()) for stream in streams]
    clean_rates, pieces = _clean_rates(streams, methods), defaultdict(list)
    for stream in streams:
        for piece in _pieces(stream.blocks):
            pieces[stream.talker].append(piece)
    # No alarm in n trials puts the rate under 3/n, with 95 % confidence.
    count, needed = sum(map(len, pieces.values())), int(np.ceil(3 / false_alarm_rate))
    if count < needed and not settle:
        minutes = needed * PIECE_SECONDS / 60
        raise InputError(
            f"too little audio to show a false-alarm rate of {100 * false_alarm_rate:g} %: that takes {needed} "
            f"pieces of up to {PIECE_SECONDS} s with speech (about {minutes:.0f} minutes), and there are {count}"
        )
    if count >= needed:
        lowest, shown = _LOWEST_THRESHOLD, false_alarm_rate
    else:
        lowest, shown = -np.log(false_alarm_rate), round(3 / max(count, 3), 4)

    def limit(allowance: float, whole: bool) -> float:
        scores = [
            [max(method_scores(piece.less(allowance), methods, clean_rates, whole)) for piece in of_talker]
            for of_talker in pieces.values()
        ]
        return max([lowest, *([_safe_quantile(scores, false_alarm_rate)] if count >= needed else map(max, scores))])

    # What a whole clean piece scores beyond chance would grow with the call, so it must be allowed for.
    allowance = next((tried for tried in _ALLOWANCES if limit(tried, whole=True) <= lowest), _ALLOWANCES[-1])
    threshold = round(float(limit(allowance, whole=False)) + 0.01, 2)
    measured_on = {"pieces": count, "talkers": len(pieces)}
    return Thresholds(threshold, shown, clean_rates, {}, measured_on, _ALLOWANCE_MARGIN * allowance)


def window_thresholds(detector: Detector, payloads: list[np.ndarray], false_alarm_rate: float) -> dict[str, float]:
    """On `predict`'s score for one window, at several lengths."""
    codec, thresholds = detector.codec, {}
    for steps in [detector.config.steps] if detector.config.steps else map(codec.steps, _WINDOW_SECONDS):
        windows = [payload[at : at + steps] for payload in payloads for at in range(0, len(payload) - steps + 1, steps)]
        if windows:
            enough = max(_MOST_WINDOWS * codec.steps(1) // max(steps, codec.steps(1)), int(3 / false_alarm_rate))
            scores = detector.predict(np.stack(windows[:: max(len(windows) // enough, 1)]))["stego"]
            threshold = np.quantile(scores, 1 - false_alarm_rate, method="higher") + 0.01
            thresholds[f"{steps / codec.steps(1):g}"] = round(max(float(threshold), 0.0), 2)
    return thresholds
