"""Predicts each sample from those on both sides of it, in windows that overlap by half."""

from typing import NamedTuple

import numpy as np
from keras import ops

from keras_steg.layers.backend import Tensor
from keras_steg.layers.samples.prediction import SplitDft, mirrored, smoothed_powers
from keras_steg.layers.samples.signals import hann
from keras_steg.layers.tensors import project


class Prediction(NamedTuple):
    """The first two are `[batch, samples]`.

    Attributes:
        residual: How far a sample is from its prediction, in standard deviations.
        sharpness: One over that deviation.
        spectrum: `[batch, windows, hop + 1]`: the power in each window, with the even bins first. The first window
            is centred on the first sample.
        floor: `[batch, windows, 1]`: the power that rounding to the codec's levels adds at every frequency.
    """

    residual: Tensor
    sharpness: Tensor
    spectrum: Tensor
    floor: Tensor


def _in_hops(values: Tensor, hop: int) -> Tensor:
    """`[batch, hops, hop]`, without the values past the last whole hop."""
    batch, length = ops.shape(values)
    return ops.reshape(values[:, : length // hop * hop], [batch, -1, hop])


def _window_means(values: Tensor, hop: int) -> Tensor:
    """`[batch, windows, 1]`: the mean in each of a prediction's windows, weighted as its power is."""
    batch, weights = ops.shape(values)[0], np.square(hann(2 * hop)) / np.square(hann(2 * hop)).sum()
    hops = _in_hops(ops.concatenate([values, values[:, -hop // 2 :]], 1), hop)
    as_first, as_second = (project(hops, half[:, None]) for half in np.split(weights, 2))
    ends = ops.concatenate([as_second[:, :1], as_first], 1), ops.concatenate([as_second, as_first[:, -1:]], 1)
    return ops.reshape(ends[0] + ends[1], [batch, -1, 1])


def predict_from_both_sides(samples: Tensor, rounding_power: Tensor, hop: int) -> Prediction:
    """The best two-sided predictor divides by the spectrum, here estimated in windows of twice `hop` samples.

    The inverse transform of one over the spectrum is that predictor's filter. Its first tap is one over the variance
    of the prediction's error. An estimated spectrum has chance dips that the filter would trust, so the mean of the
    samples' `rounding_power` is added to it.

    There must be a whole number of half hops.
    """
    batch, length = ops.shape(samples)
    taper = hann(2 * hop) / np.linalg.norm(hann(2 * hop))
    dft, halves = SplitDft(taper), _in_hops(mirrored(samples, hop + hop // 2)[:, hop // 2 :], hop)
    spectra, floor = dft.forward(halves[:, :-1], halves[:, 1:]), _window_means(rounding_power, hop)
    powers = smoothed_powers(spectra, floor)
    first, second, own_tap = dft.divided(spectra, powers)

    # Each run of `hop` samples is the first half of one window, and the second half of the one before.
    filtered = first[:, 1:] + second[:, :-1]
    own_taps = ops.concatenate([own_tap[:, 1:], own_tap[:, :-1]], -1)
    sharpness = ops.sqrt(project(own_taps, hop * np.square(taper).reshape(2, hop)))
    residual, sharpness = (ops.reshape(x, [batch, -1])[:, :length] for x in (hop * filtered / sharpness, sharpness))
    return Prediction(residual, sharpness, ops.concatenate(powers, -1), floor)
