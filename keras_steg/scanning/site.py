"""A copy of a preset with thresholds from a site's own clean traffic."""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_steg.atomic import staged
from keras_steg.errors import InputError
from keras_steg.formats.events import Audio, Stream
from keras_steg.presets.card import write_card
from keras_steg.presets.config import CONVERTED, WEIGHTS, Thresholds, write_config
from keras_steg.scanning import calibration
from keras_steg.scanning.inputs import Input
from keras_steg.scanning.scanner import Scanner

_KEPT_BYTES = 256 * 2**20  # of payload, for the thresholds of single windows


def calibrate(
    inputs: Iterable[Input], out: Path, preset: str | Path, false_alarm_rate: float
) -> tuple[Thresholds, list[str]]:
    """Returns the new thresholds, and the streams that the old ones flagged: hidden data there would blunt them."""
    if out.exists():
        raise InputError(f"{out}: exists already")
    kept: dict[int, list[list[np.ndarray]]] = defaultdict(list)
    room = _KEPT_BYTES

    def keep(stream: Stream, audio: Audio) -> None:
        nonlocal room
        if stream.codec == detector.codec.name and not stream.refusal and room > 0:
            if not audio.continues or not kept[stream.id]:
                kept[stream.id].append([])
            kept[stream.id][-1].append(audio.payload)
            room -= audio.payload.nbytes

    scanner = Scanner(preset, on_audio=keep)
    (scorer,) = scanner.scorers.by_codec.values()
    detector, clean, flagged = scorer.detector, [], []
    for result in scanner.results(inputs):
        if result.verdict.verdict == "error":
            raise InputError(f"{result.path}: {result.verdict.reason}")
        if result.analysis and result.analysis.scorer is scorer:
            name = f"{result.path} {result.stream.name or ''}".strip()
            clean.append(calibration.CleanStream(name, result.analysis.evidence.blocks()))
            flagged += [name] * (result.verdict.verdict == "stego")
    if not clean:
        raise InputError(f"the inputs hold no {detector.codec.name} stream; --preset picks the codec")
    thresholds = calibration.stream_thresholds(clean, scorer.methods, false_alarm_rate)
    payloads = [np.concatenate(pieces) for segments in kept.values() for pieces in segments]
    thresholds = replace(thresholds, windows=calibration.window_thresholds(detector, payloads, false_alarm_rate))
    config = replace(detector.config, thresholds=thresholds)
    with staged(out) as draft:
        draft.mkdir()
        for name in (WEIGHTS, CONVERTED):
            shutil.copyfile(detector.folder / name, draft / name)
        write_config(draft, config)
        write_card(draft, config)
    return thresholds, flagged
