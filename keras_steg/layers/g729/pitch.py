"""Repeats the encoder's pitch search on the rebuilt excitation.

Where a lag was forced, the pulses make up for it, and the correlation leans towards the lag that was wanted.
"""

import keras
import numpy as np
from keras import ops

from keras_steg.codecs.g729 import tables
from keras_steg.codecs.g729.tables import INTERPOLATION_REACH, SUBFRAME
from keras_steg.layers.backend import Tensor, gather, least
from keras_steg.layers.g729.excitation import Subframes, decode_subframes, interleave, one_lag_ago, rebuild
from keras_steg.layers.tensors import (
    Dft,
    Spectrum,
    column,
    constant,
    delayed,
    power,
    project,
    serializable,
    squash,
    times,
    times_conjugate,
)

_DFT = Dft(64)
_OFFSETS = np.array([-3, -2, -1, 1, 2, 3])
_SHIFTS = np.eye(2 * INTERPOLATION_REACH + 1)
# From correlations at every integer lag in reach: six neighbours less the lag itself, then the three fractions.
_RIVALS = np.vstack(
    [_SHIFTS[INTERPOLATION_REACH - _OFFSETS] - _SHIFTS[INTERPOLATION_REACH], tables.INTERPOLATION_TAPS]
).T
_TINY = 1e-3
_PIECE, _RUN_IN = 200, 40  # frames


def _weighting_filter(lsf: Tensor) -> Spectrum:
    """1/A(z/gamma) of each subframe. F1 and F2 are sampled at six points, and A is linear in those samples."""
    cosines = ops.cos(lsf)
    cosines = interleave((delayed(cosines) + cosines) / 2, cosines)
    angles = np.linspace(0, np.pi, 6)
    symmetric = np.linalg.inv(np.cos(np.outer(np.arange(6), angles)))  # samples to a series of cosines
    halves = np.hstack([symmetric[:, :0:-1] / 2, symmetric[:, :1], symmetric[:, 1:] / 2])
    coefficients = np.vstack([[np.convolve(row, [0.5, sign / 2])[:11] for row in halves] for sign in (1, -1)])
    response = coefficients * tables.WEIGHTING ** np.arange(11) @ np.exp(-1j * np.outer(range(11), _DFT.frequencies))
    samples = 1.0
    for pair in np.eye(tables.ORDER).reshape(5, 2, -1):
        samples *= constant(2 * np.tile(np.cos(angles), 2)) - project(cosines, 2 * np.repeat(pair, 6, 0).T)
    a = project(samples, response.real), project(samples, response.imag)
    scale = 1 / (power(a) + 1e-6)
    return a[0] * scale, -a[1] * scale


def _search(signal: Tensor, weighting: Spectrum, past: Spectrum) -> tuple[Tensor, Tensor]:
    """Eq. A.7 with `signal`, weighted, as the target: its value for _RIVALS, and the target's energy."""
    within = np.eye(SUBFRAME)
    target = _DFT.inverse(times(_DFT.forward(signal), weighting), within)
    backward = _DFT.inverse(times_conjugate(_DFT.forward(target), weighting), within)
    matches = _DFT.inverse(times_conjugate(past, _DFT.forward(backward)), _RIVALS)
    return matches, ops.sum(ops.square(target), -1, keepdims=True) + _TINY


def _search_features(subframes: Subframes, lsf: Tensor) -> list[Tensor]:
    excitation, weighting = rebuild(subframes), _weighting_filter(lsf)
    reached = one_lag_ago(excitation, subframes.lag)
    past = _DFT.forward(reached)
    whole, energy = _search(excitation, weighting, past)
    pulses, pulse_energy = _search(subframes.innovation, weighting, past)

    # The weighted energy of the lagged vector, and of its difference from each rival: the scale of chance matches.
    lagged = power(_DFT.forward(reached[..., INTERPOLATION_REACH:-INTERPOLATION_REACH])) * power(weighting)
    distances = 2 - 2 * np.cos(np.outer(_DFT.frequencies, [*_OFFSETS, 1 / 3, 1 / 3, 1 / 3]))
    spread = project(lagged, distances * _DFT.inverse_matrix[:, :1].real) + _TINY
    lagged_energy = project(lagged, _DFT.inverse_matrix[:, :1].real) + _TINY
    per_chance = ops.rsqrt(spread) * ops.rsqrt(pulse_energy / SUBFRAME)

    chosen = gather(constant(np.eye(9)[6:]), subframes.fraction + 1)
    features = []
    for matches, scale in ((whole, energy), (pulses, pulse_energy)):
        own = ops.sum(matches * chosen, -1, keepdims=True)
        features.append(squash((matches - own * constant(np.arange(9) >= 6)) * per_chance))
        features.append(2 * squash(own * ops.rsqrt(scale) * ops.rsqrt(lagged_energy)))
    return [
        *features,
        ops.log(spread[..., 3:5] / lagged_energy),
        ops.log(pulse_energy / energy) / 2 + 0.5,
        squash(ops.log(lagged_energy / energy)),
        ops.log(energy) / 4 - 3,
    ]


def _lag_features(subframes: Subframes) -> list[Tensor]:
    lag, fraction = (column(ops.cast(x, "float32")) for x in (subframes.lag, subframes.fraction))
    change = lag - delayed(lag)
    return [
        2 * ops.log(lag / 55),
        ops.clip(lag - tables.MAX_FRACTIONAL_LAG, 0.0, 1.0),
        fraction,
        ops.abs(fraction) - 0.5,
        squash(change + (fraction - delayed(fraction)) / 3) / 2,
        ops.relu(1 - ops.abs(ops.abs(change) - constant(np.arange(3)))),
    ]


@serializable
class PitchFeatures(keras.layers.Layer):
    """The fields and the frequencies to 66 features of a frame's lags, and 8 of its gains and its place."""

    def call(self, fields: Tensor, lsf: Tensor) -> tuple[Tensor, Tensor]:
        # The excitation needs a loop over time, so a long window is cut into overlapping pieces that run side by side.
        batch, length = ops.shape(fields)[0], ops.shape(fields)[1]
        piece_of = ops.maximum(ops.arange(length) - _RUN_IN, 0) // _PIECE
        count = -(least(_RUN_IN - length, -1) // _PIECE)  # rounded up, and at least one
        starts = _PIECE * ops.arange(count)
        places = ops.minimum(column(starts) + ops.arange(least(length, _RUN_IN + _PIECE)), length - 1)

        def cut(x: Tensor) -> Tensor:
            return ops.reshape(gather(x, places, axis=1), [-1, ops.shape(places)[1], x.shape[-1]])

        def join(x: Tensor) -> Tensor:
            return gather(ops.reshape(x, [batch, -1, x.shape[-1]]), ops.arange(length) + _RUN_IN * piece_of, axis=1)

        lags, gains = self._features(cut(fields), cut(lsf))
        return join(lags), join(gains)

    def compute_output_shape(self, fields_shape: tuple, lsf_shape: tuple) -> tuple[tuple, tuple]:
        return (*fields_shape[:2], 66), (*fields_shape[:2], 8)

    @staticmethod
    def _features(fields: Tensor, lsf: Tensor) -> tuple[Tensor, Tensor]:
        subframes = decode_subframes(fields)
        lags = ops.concatenate(_search_features(subframes, lsf) + _lag_features(subframes), -1)
        gains = ops.stack([3 * subframes.pitch_gain - 2, subframes.correction_db / 6, subframes.energy_db / 15 - 2], -1)
        lags, gains = (ops.reshape(x, [ops.shape(x)[0], -1, 2 * x.shape[-1]]) for x in (lags, gains))
        # A piece starts with no decoder state, so its first frames deserve less trust.
        age = ops.ones_like(gains[..., :1]) + column(ops.cast(ops.arange(ops.shape(gains)[1]), "float32"))
        return lags, ops.concatenate([gains, 2 * ops.exp(age * constant(np.array([-1 / 3, -1 / 15])))], -1)
