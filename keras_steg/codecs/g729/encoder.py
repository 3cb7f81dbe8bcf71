"""A floating-point G.729 Annex A encoder whose searches can be steered by bits.

Speech, residual and excitation are rounded to whole numbers, as telephones keep them: in pauses
that decides the lags, and covers without it would not look like real traffic.
"""

from dataclasses import dataclass

import numpy as np

from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.analysis_by_synthesis import code_subframes
from keras_steg.codecs.g729.linear_prediction import analyse, high_pass, subframe_filters
from keras_steg.codecs.g729.lsf_quantiser import FREE, quantise
from keras_steg.codecs.g729.open_loop_pitch import open_loop_lags
from keras_steg.codecs.g729.tables import FRAME, LSF_STAGE1, WEIGHTING
from keras_steg.codecs.g729.weighting import prediction_residual, weighted_filters

MAX_PITCH_BITS = 4  # in a frame


@dataclass(frozen=True)
class Tuning:
    """Choices that are an encoder's own, since no decoder depends on them. The defaults are Annex A's."""

    weighting: float = WEIGHTING
    exact_pitch_search: bool = False  # the main body's normalised criterion


ANNEX_A = Tuning()


@dataclass(frozen=True)
class LsfSteering:
    carriers: np.ndarray  # bool [frames]
    bits: np.ndarray  # [carriers, 3]: the colours that L1, L2 and L3 must have
    colours: np.ndarray  # [3, index]


@dataclass(frozen=True)
class PitchSteering:
    carriers: np.ndarray  # bool [frames]
    bits: np.ndarray  # taken in order: a lag's parity, then whether it has a fraction, where it can
    in_fractions: bool


def frame_count(samples: np.ndarray) -> int:
    return -(-len(samples) // FRAME)


def encode(samples: np.ndarray, tuning: Tuning = ANNEX_A) -> np.ndarray:
    """Code int16 samples at 8 kHz as uint8 `[frames, 10]`. Silence completes the last frame."""
    return encode_steered(samples, tuning, None, None)[0]


def encode_steered(
    samples: np.ndarray, tuning: Tuning, lsf: LsfSteering | None, pitch: PitchSteering | None
) -> tuple[np.ndarray, int]:
    """As `encode`; also returns how many bits the pitch search took."""
    if samples.dtype != np.int16 or samples.ndim != 1:
        raise ValueError(f"expected int16 samples of one channel, received {samples.dtype} {samples.shape}")
    count = frame_count(samples)
    pitch = pitch or PitchSteering(np.zeros(count, bool), np.zeros(0), False)
    if len(pitch.carriers) != count or len(pitch.bits) < MAX_PITCH_BITS * pitch.carriers.sum():
        raise ValueError(f"expected {count} carrier flags, and {MAX_PITCH_BITS} bits for each that is set")
    wanted, colours = np.full((count, 3), FREE, np.int8), np.zeros((3, len(LSF_STAGE1)), np.int8)
    if lsf:
        wanted[lsf.carriers], colours[:] = lsf.bits, lsf.colours

    speech = high_pass(np.pad(samples, (0, count * FRAME - len(samples))))
    lsf_indices, frequencies = quantise(analyse(speech), colours, wanted)
    filters = subframe_filters(frequencies)
    residual, weighted = prediction_residual(speech, filters), weighted_filters(filters, tuning.weighting)
    codes, taken = code_subframes(
        residual,
        weighted,
        open_loop_lags(residual, weighted),
        tuning.exact_pitch_search,
        pitch.carriers,
        pitch.bits.astype(np.int8),
        pitch.in_fractions,
    )
    first, second = codes[0::2], codes[1::2]
    parity = layout.PARITY_OF_P1[first[:, :1]]
    return layout.pack(np.hstack([lsf_indices, first[:, :1], parity, first[:, 1:], second])), taken
