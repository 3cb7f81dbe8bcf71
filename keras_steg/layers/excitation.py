"""Rebuilds the excitation as a decoder does (clauses 4.1.3 to 4.1.5). Tensors are `[batch, subframes, ...]`."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_steg.codecs.g729 import tables
from keras_steg.codecs.g729.tables import INTERPOLATION_REACH, MAX_LAG, SUBFRAME
from keras_steg.layers.frames import field, look_up_lags
from keras_steg.layers.tensors import column, constant, delayed, project

PAST = MAX_LAG + 1 + INTERPOLATION_REACH
REACHED = SUBFRAME + 2 * INTERPOLATION_REACH  # past samples that a subframe's interpolation reads
# A loop copies its whole output on every turn, so turns are long, and a few of them make a round of an outer loop.
_UNROLLED, _TURNS_IN_A_ROUND = 10, 5

_ALL_LAGS = np.maximum(np.arange(MAX_LAG + 2), 1)[:, None]  # a lag of 0 only pads the loop
_REACH = np.arange(REACHED) - INTERPOLATION_REACH - _ALL_LAGS  # [lag, sample], from the subframe's start
_REPEATING = np.where(_REACH < 0, _REACH, _REACH % _ALL_LAGS - _ALL_LAGS)
_INTERPOLATION = np.hstack(
    [np.stack([np.pad(taps, (n, SUBFRAME - 1 - n)) for n in range(SUBFRAME)], 1) for taps in tables.INTERPOLATION_TAPS]
)  # [REACHED, fraction and sample]


class Subframes(NamedTuple):
    lag: tf.Tensor
    fraction: tf.Tensor
    pitch_gain: tf.Tensor
    correction_db: tf.Tensor
    energy_db: tf.Tensor
    innovation: tf.Tensor  # the pulses times their gain


def interleave(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.stack([first, second], 2), [tf.shape(first)[0], -1, *first.shape[2:]])


def _pulses(code: tf.Tensor, signs: tf.Tensor) -> tf.Tensor:
    """Eq. 45, 61 and 62 as two tables, each for two of the pulses."""
    spikes, sign = np.eye(SUBFRAME), np.array([-1, 1])
    s1, s0, m1, m0 = np.indices((2, 2, 8, 8)).reshape(4, -1)
    lower = sign[s0, None] * spikes[5 * m0] + sign[s1, None] * spikes[5 * m1 + 1]
    s3, s2, m3, shift, m2 = np.indices((2, 2, 8, 2, 8)).reshape(5, -1)
    upper = sign[s2, None] * spikes[5 * m2 + 2] + sign[s3, None] * spikes[5 * m3 + 3 + shift]
    return tf.gather(constant(lower), signs % 4 * 64 + code % 64) + tf.gather(
        constant(upper), signs // 4 * 128 + code // 64
    )


def decode_subframes(fields: tf.Tensor) -> Subframes:
    lags = look_up_lags(fields)
    lag, fraction = interleave(lags[..., 0], lags[..., 1]), interleave(lags[..., 2], lags[..., 3])
    code, signs, ga, gb = (interleave(field(fields, f"{n}1"), field(fields, f"{n}2")) for n in ("C", "S", "GA", "GB"))
    gains = (tables.GAIN_A[:, None] + tables.GAIN_B).reshape(-1, 2)
    pair = ga * len(tables.GAIN_B) + gb
    pitch_gain = tf.gather(constant(gains[:, 0]), pair)
    correction_db = tf.gather(constant(20 * np.log10(gains[:, 1])), pair)
    energy_db = tables.MEAN_ENERGY_DB + correction_db
    for back, share in enumerate(tables.ENERGY_PREDICTOR, 1):
        energy_db += share * delayed(correction_db, back)

    pulses = _pulses(code, signs)
    one_lag_back = np.where(np.arange(SUBFRAME) >= _ALL_LAGS, np.arange(SUBFRAME) - _ALL_LAGS, SUBFRAME)
    echoes = tf.gather(
        tf.pad(pulses, [[0, 0], [0, 0], [0, 1]]), tf.gather(tf.constant(one_lag_back, tf.int32), lag), batch_dims=2
    )
    pulses += column(tf.clip_by_value(delayed(pitch_gain), *tables.SHARPENING_LIMITS)) * echoes
    gain = tf.exp(energy_db * (np.log(10) / 20)) * tf.math.rsqrt(tf.reduce_mean(tf.square(pulses), -1))
    return Subframes(lag, fraction, pitch_gain, correction_db, energy_db, column(gain) * pulses)


def _step(
    past: tf.Tensor, lag: tf.Tensor, fraction: tf.Tensor, pitch_gain: tf.Tensor, innovation: tf.Tensor
) -> tf.Tensor:
    def interpolate(samples: tf.Tensor, reach: np.ndarray) -> tf.Tensor:
        places = tf.gather(tf.constant(PAST + reach, tf.int32), lag)
        vectors = project(tf.gather(samples, places, batch_dims=1), _INTERPOLATION)
        return tf.gather(tf.reshape(vectors, [-1, 3, SUBFRAME]), fraction + 1, batch_dims=1)

    # A short lag reads the subframe's own samples: guess them by repeating the past, then interpolate again.
    vector = interpolate(tf.concat([past, interpolate(past, _REPEATING)], 1), np.minimum(_REACH, SUBFRAME - 1))
    return tf.clip_by_value(column(pitch_gain) * vector + innovation, -32768.0, 32767.0)


def rebuild(subframes: Subframes) -> tf.Tensor:
    """The excitation, from a silent past."""
    batch, count = tf.shape(subframes.lag)[0], tf.shape(subframes.lag)[1]
    in_a_round = tf.minimum((count - 1) // _UNROLLED + 1, _TURNS_IN_A_ROUND)
    turns = ((count - 1) // (in_a_round * _UNROLLED) + 1) * in_a_round

    def by_turn(x: tf.Tensor) -> tf.Tensor:
        rest = list(range(2, x.shape.rank))
        padded = tf.pad(tf.transpose(x, [1, 0, *rest]), [[0, turns * _UNROLLED - count]] + [[0, 0]] * (len(rest) + 1))
        return tf.reshape(padded, [turns, _UNROLLED, batch, *x.shape[2:]])

    inputs = [by_turn(x) for x in (subframes.lag, subframes.fraction, subframes.pitch_gain, subframes.innovation)]

    # LiteRT has no TensorArray for a free batch size, so new samples push old ones out of a buffer that fits them all.
    def turn(number: tf.Tensor, done: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        past, made = done[:, -PAST:], []
        for step in zip(*(tf.unstack(tf.gather(x, number), _UNROLLED) for x in inputs), strict=True):
            made.append(_step(past, *step))
            past = tf.concat([past[:, SUBFRAME:], made[-1]], 1)
        return number + 1, tf.concat([done[:, _UNROLLED * SUBFRAME :], *made], 1)

    def round_(first: tf.Tensor, done: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        samples, end = in_a_round * _UNROLLED * SUBFRAME, first + in_a_round
        _, made = tf.while_loop(lambda number, _: number < end, turn, (first, done[:, -samples:]), shapes)
        return end, tf.concat([done[:, samples:], made], 1)

    start = (0, tf.zeros([batch, turns * _UNROLLED * SUBFRAME]))
    shapes = (tf.TensorShape([]), tf.TensorShape([None, None]))
    _, done = tf.while_loop(lambda number, _: number < turns, round_, start, shapes)
    return tf.reshape(done, [batch, -1, SUBFRAME])[:, :count]


def one_lag_ago(excitation: tf.Tensor, lag: tf.Tensor) -> tf.Tensor:
    """For each subframe, the REACHED samples around its lag."""
    batch, count = tf.shape(lag)[0], tf.shape(lag)[1]
    samples = tf.pad(tf.reshape(excitation, [batch, -1]), [[0, 0], [PAST, 0]])
    places = column(SUBFRAME * tf.range(count) - lag) + tf.range(REACHED) + (PAST - INTERPOLATION_REACH)
    return tf.gather(samples, places, batch_dims=1)
