"""Accuracy by method, rate and window length."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from keras_steg.data.clips import Clips
from keras_steg.errors import InputError
from keras_steg.presets import config as presets
from keras_steg.presets.detector import Detector


def equal_error_accuracy(cover: np.ndarray, stego: np.ndarray) -> float:
    """In percent, at the threshold where misses and false alarms are most nearly equal."""
    labels = np.arange(len(cover) + len(stego)) >= len(cover)
    false_alarms, hits, _ = roc_curve(labels, np.concatenate([cover, stego]), drop_intermediate=False)
    even = np.abs(false_alarms + hits - 1).argmin()
    return float(50 * (1 - false_alarms[even] + hits[even]))


def load_predictor(preset: str | Path) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
    if presets.ARRAYS not in presets.read_config(presets.preset_folder(preset)).sha256:
        return Detector.from_preset(preset).predict
    from keras_steg.training.preset import load_model

    return load_model(preset).predict


def _row(method: str, rate: float | None, seconds: float, cover: np.ndarray, stego: np.ndarray) -> dict[str, object]:
    recall, specificity = 100 * np.mean(stego > 0), 100 * np.mean(cover <= 0)
    return {
        "method": method, "rate": rate, "seconds": seconds,
        "accuracy": round((recall + specificity) / 2, 1), "recall": round(recall, 1),
        "specificity": round(specificity, 1), "equal_error": round(equal_error_accuracy(cover, stego), 1),
        "windows": len(stego),
    }  # fmt: skip


def evaluate(preset: str | Path, clips: Clips, seconds: Sequence[float], most: int | None = None) -> pd.DataFrame:
    """A row for each method, rate and length, on at most `most` windows of each.

    `accuracy` is the mean of `recall` and `specificity` at a score of 0. The method `all` is an even mix of the others.
    A model of fixed length is measured at that length only.
    """
    config = presets.read_config(presets.preset_folder(preset))
    if config.codec != clips.codec.name:
        raise InputError(f"preset {preset}: is for {config.codec}, and the clips are {clips.codec.name}")
    if missing := [name for name in config.fields if name not in clips.fields]:
        raise InputError(f"preset {preset}: needs fields that the files lack: {' '.join(missing)}")
    predict, rows = load_predictor(preset), []
    clips = clips.where(clips.manifest["content"] == "speech")
    for length in seconds:
        if config.steps not in (None, clips.codec.steps(length)):
            continue
        scores = {}
        for (rate, method), group in clips.manifest.groupby(["rate", "method"], dropna=False):
            windows = clips.where(clips.manifest.index.isin(group.index)).windows(clips.codec.steps(length), most)
            if len(windows):
                scores[method, None if pd.isna(rate) else rate] = predict(windows)["stego"]
        if (cover := scores.pop(("cover", 0), None)) is None:
            continue
        for rate in dict.fromkeys(rate for _, rate in scores):
            sets = {method: stego for (method, own), stego in scores.items() if own == rate}
            if len(sets) > 1:
                sets["all"] = np.concatenate([stego[: min(map(len, sets.values()))] for stego in sets.values()])
            rows += [_row(method, rate, length, cover, stego) for method, stego in sets.items()]
    return pd.DataFrame(rows)
