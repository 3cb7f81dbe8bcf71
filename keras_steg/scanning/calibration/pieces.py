"""Runs clean streams through a model, and cuts their evidence into pieces as long as a short call."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from keras_steg.checks import bursts
from keras_steg.checks.matching import stretches
from keras_steg.checks.model.analysis import Analysis
from keras_steg.checks.model.evidence import BLOCK_SECONDS, Part
from keras_steg.checks.model.scoring import Scorer
from keras_steg.checks.model.windows import Window
from keras_steg.formats.events import Audio
from keras_steg.presets.detector import MATCHING

PIECE_SECONDS = bursts.CALIBRATED_SECONDS


@dataclass(frozen=True)
class CleanStream:
    """Audio that hides nothing.

    Attributes:
        talker: Streams of one talker are not independent.
        segments: Payloads of the codec, with a gap between each and the next.
        whole_frames: False for codeword text that lacks some fields.
    """

    talker: str
    segments: Sequence[np.ndarray]
    whole_frames: bool = True


@dataclass(frozen=True)
class Piece:
    talker: str
    speech: Part
    background: Part
    spoken_seconds: float
    burst: float | None  # the strongest evidence for one, if the model gives any
    matching: float | None = None  # its score, if the model has that output


def analyse(scorer: Scorer, stream: CleanStream, analysis: Analysis | None = None) -> Analysis:
    """Complete once the scorer has been flushed."""
    analysis, start = analysis or Analysis(scorer, stream.whole_frames), 0
    for segment in stream.segments:
        analysis.take(Audio(0, start, segment))
        start += len(segment)
    analysis.close()
    return analysis


def _watched(scorer: Scorer, stream: CleanStream) -> tuple[Analysis, list[tuple[float, float]]]:
    """The list gets the time and the evidence of each window's strongest burst."""
    analysis, peaks = Analysis(scorer, stream.whole_frames), []

    def watch(window: Window, evidence: np.ndarray) -> None:
        _, _, sums = bursts.candidates(window, evidence, scorer.codec)
        if sums.size:
            peaks.append(((window.start + window.counted[0]) * scorer.codec.step_seconds, float(sums.max())))

    analysis.watchers[watch] = -np.inf
    return analyse(scorer, stream, analysis), peaks


def cut_into_pieces(scorer: Scorer, streams: Iterable[CleanStream]) -> list[Piece]:
    """A short call is where a false alarm is likeliest, so long streams count as several."""
    runs = [(stream.talker, *_watched(scorer, stream)) for stream in streams]
    scorer.flush()
    pieces = []
    for talker, analysis, peaks in runs:
        if not len(blocks := analysis.evidence.blocks()):
            continue
        times, strengths = np.array(sorted(peaks)).reshape(-1, 2).T
        count = max(round(len(blocks) * BLOCK_SECONDS / PIECE_SECONDS), 1)
        for chosen in np.array_split(np.arange(len(blocks)), count):
            piece = blocks[chosen]
            speech, background = piece.parts()
            inside = strengths[slice(*times.searchsorted([piece.starts[0], piece.ends[-1]]))]
            moved = stretches(piece.matching_in_speech()).scores.max() if MATCHING in scorer.detector.outputs else None
            burst = max(inside, default=None)
            pieces.append(Piece(talker, speech, background, piece.spoken_seconds(speech), burst, moved))
    return pieces
