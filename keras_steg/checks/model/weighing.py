"""Turns a model's outputs for a batch of windows into evidence for each frame, and says how far to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from keras_steg.checks.model import lowest_bits
from keras_steg.codecs import Codec
from keras_steg.presets.config import PresetConfig
from keras_steg.presets.detector import MATCHING, MATCHING_RATE
from keras_steg.presets.rates import RATES
from keras_steg.presets.windowing import Weighting

_PAUSE_SECONDS = 0.3  # further from speech than this, a frame is only background
# After a gap, a decoder lacks its memory of earlier frames, and some talkers then look like a low rate. So the first
# coded frames of a window count only as background, where no low rate is sought.
_COLD_FRAMES = 6
# No sample of white noise can be predicted, so its evidence is mostly the model's bias, which grows with the level.
_LOUD_JUMP, _SURE = 2000, 3.0  # between 16-bit samples; a frame's log ratio at full rate
# A speech decoder makes faint hiss from sparse pulses, which look like changed bits. So a frame speaks for a burst not
# at all, and fully, when its samples have a deviation of this many levels.
_FAINT_LEVELS = (1, 3)
# Models read a fully used stretch as about this rate, because each changed step also blurs its neighbours.
_BURST_RATE = int(np.searchsorted(RATES, 0.8))
_MOST_MATCHING = 0.04  # for each frame, so that one odd window is no finding
_SHORTEST_FOR_MATCHING = 1.0  # seconds; the tables of a shorter window are mostly chance


@dataclass(frozen=True)
class Weighed:
    """Each array begins with `[windows, frames]`, or with `[frames]` for one window.

    Attributes:
        likelihood: `[..., families, rates]`: log ratios against a cover, which add up over frames.
        burst_evidence: `[..., families]`: the log ratio that the whole frame carries bits.
        is_speech: bool.
        is_monotonous: bool: its samples span only a few levels, or it is a coded frame of a steady sound.
        weight: From 0 to 1: how much of the frame's evidence counts as that of speech. The rest is background.
        flips: See `lowest_bits.flicker`.
        robbed: bool, one for a whole window. See `lowest_bits.robbed`.
        matching_rate: One for a whole window: the model's output, or 0.
        matching: One for a whole window: each frame's share of the log-odds that samples were moved either way.
    """

    likelihood: np.ndarray
    burst_evidence: np.ndarray
    is_speech: np.ndarray
    is_monotonous: np.ndarray
    weight: np.ndarray
    flips: np.ndarray
    robbed: np.ndarray
    matching_rate: np.ndarray
    matching: np.ndarray

    def __getitem__(self, window: int) -> "Weighed":
        return Weighed(*(values[window] for values in vars(self).values()))


def families_of(config: PresetConfig) -> tuple[str, ...]:
    """The columns of the evidence. A model that names no family has one, under the name of its only output."""
    return config.families or ("stego",)


def by_rate(evidence: np.ndarray) -> np.ndarray:
    """From the log ratio e that something carries bits, to `[..., rates]`: that it does so with a chance of r.

    That is log(1 - r + r·exp(e)).
    """
    return np.log(1 - RATES + RATES * np.exp(evidence.astype(float))[..., None]).astype(np.float32)


def _spread_over_frames(outputs: Mapping[str, np.ndarray], config: PresetConfig, frames: int) -> np.ndarray:
    """With one score for a whole window, a "rate" is the share of windows that carry something."""
    limit = config.weighting.odds_limit
    log_odds = np.stack([outputs[name] for name in families_of(config)], 1).clip(-limit, limit)
    return np.repeat(by_rate(log_odds)[:, None] / frames, frames, 1)


def _speech_weights(logits: np.ndarray, is_speech: np.ndarray, weighting: Weighting, codec: Codec) -> np.ndarray:
    reach, frames = round(_PAUSE_SECONDS / codec.frame_seconds), np.arange(logits.shape[1])
    so_far = np.zeros((len(logits), len(frames) + 1), np.int32)
    np.cumsum(is_speech, 1, out=so_far[:, 1:])
    near_speech = so_far.take(frames + reach + 1, 1, mode="clip") > so_far.take(frames - reach, 1, mode="clip")
    weights = np.interp(logits, weighting.speech_logits, (0, weighting.pause, weighting.pause, 1))
    return (weights * near_speech).astype(np.float32)


def _loud_hiss(windows: np.ndarray, likelihood: np.ndarray, codec: Codec) -> np.ndarray:
    """bool `[windows, frames]`: samples that jump far, and of which the model is unsure as it isn't of a loud tone."""
    unsure = np.abs(likelihood[..., -1]).max(-1) < _SURE
    frames = windows.reshape(*unsure.shape, -1)[unsure]
    levels = codec.decode(frames.ravel()).reshape(frames.shape).astype(np.float32)
    unsure[unsure] = np.abs(np.diff(levels)).mean(-1) > _LOUD_JUMP
    return unsure


def weigh(
    windows: np.ndarray,
    outputs: Mapping[str, np.ndarray],
    config: PresetConfig,
    codec: Codec,
    silence_discounts: Mapping[str, float],
) -> Weighed:
    """Without the output `speech`, every frame counts as speech."""
    shape = (len(windows), windows.shape[1] // codec.steps_per_frame)
    scores_frames = "timeline" in outputs
    likelihood = outputs["timeline"].copy() if scores_frames else _spread_over_frames(outputs, config, shape[1])
    flips, robbed = np.zeros(shape, np.int16), np.zeros(len(windows), bool)
    trust = np.ones(shape, np.float32)  # in a frame's evidence for a burst
    if not codec.step_shape:
        ranks = codec.ranks(windows)
        likelihood += lowest_bits.evidence_of_smoothness(ranks, codec)[:, :, None]
        flips, robbed = lowest_bits.flicker(windows, codec), lowest_bits.robbed(windows)
        trust *= np.interp(lowest_bits.deviation(ranks, codec), _FAINT_LEVELS, (0, 1))
    else:
        silent = codec.silent(windows)
        for column, family in enumerate(families_of(config) if scores_frames else ()):
            if discount := silence_discounts.get(family):
                likelihood[silent, column] = by_rate(likelihood[silent, column, -1] - discount)

    is_monotonous = trust < 0.5
    is_speech, weight = np.ones(shape, bool), np.ones(shape, np.float32)
    if "speech" in outputs:
        logits, weighting = outputs["speech"], config.weighting
        is_speech = logits > weighting.speech_logits[-1]
        weight = _speech_weights(logits, is_speech, weighting, codec)
        if not codec.step_shape:
            likelihood[_loud_hiss(windows, likelihood, codec) & ~is_speech] = 0
        # A tone repeats one frame's chance evidence, so it can't speak for a burst.
        trust *= np.interp(logits, weighting.speech_logits[:2], (0, 1))
        if codec.step_shape:
            is_monotonous = (codec.steady(windows) | (trust < 0.5)) & ~silent
    if codec.step_shape and scores_frames:
        weight[:, :_COLD_FRAMES] = 0
    burst_evidence = np.minimum(likelihood[..., _BURST_RATE], likelihood[..., _BURST_RATE] * trust[..., None])
    rate, matching = (outputs.get(name, np.zeros(len(windows), np.float32)) for name in (MATCHING_RATE, MATCHING))
    matching = (matching / shape[1]).clip(-_MOST_MATCHING, _MOST_MATCHING)
    if shape[1] * codec.frame_seconds < _SHORTEST_FOR_MATCHING:
        matching[:] = 0
    return Weighed(likelihood, burst_evidence, is_speech, is_monotonous, weight, flips, robbed, rate, matching)
