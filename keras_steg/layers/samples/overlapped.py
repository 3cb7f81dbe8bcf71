"""Predicts each sample from those on both sides of it, in windows that overlap by half."""

from typing import NamedTuple

import numpy as np
from keras import ops

from keras_steg.layers.backend import Tensor
from keras_steg.layers.samples.prediction import SPECTRUM_FLOOR, mirrored, smoothed_in_time
from keras_steg.layers.samples.signals import hann
from keras_steg.layers.tensors import Dft, power, project


class Prediction(NamedTuple):
    """Each tensor is `[batch, samples]`, apart from the spectrum.

    Attributes:
        residual: How far a sample is from its prediction, in standard deviations.
        sharpness: One over that deviation.
        coupling: How much of an error in a sample shows in the residual of the next one: from -1 to 1.
        spectrum: `[batch, samples / hop + 1, hop + 1]`: the power in each window.
    """

    residual: Tensor
    sharpness: Tensor
    coupling: Tensor
    spectrum: Tensor


def _smoothing(bins: int) -> np.ndarray:
    """A matrix that averages each bin with its neighbours, with weights of 1, 2 and 1."""
    weights = 2 * np.eye(bins) + np.eye(bins, k=1) + np.eye(bins, k=-1)
    return weights / weights.sum(0)


def predict_from_both_sides(samples: Tensor, hop: int) -> Prediction:
    """The best two-sided predictor divides by the spectrum, here estimated in windows of twice `hop` samples.

    The inverse transform of one over the spectrum is that predictor's filter. Its first tap is one over the variance
    of the prediction's error, and its second says how neighbours' errors are coupled.
    """
    batch, dft, taper = ops.shape(samples)[0], Dft(2 * hop), hann(2 * hop) / np.linalg.norm(hann(2 * hop))
    halves = ops.reshape(mirrored(samples, hop), [batch, -1, hop])
    real, imag = dft.forward(ops.concatenate([halves[:, :-1], halves[:, 1:]], -1), taper)
    spectrum = project(smoothed_in_time(power((real, imag))), _smoothing(hop + 1) / 4) + SPECTRUM_FLOOR
    precision = 1 / spectrum

    def overlap_add(values: Tensor, to_window: np.ndarray) -> Tensor:
        """Each run of `hop` samples is the first half of one window, and the second half of the one before."""
        first, second = project(values, to_window[:, :hop]), project(values, to_window[:, hop:])
        return ops.reshape(first[:, 1:] + second[:, :-1], [batch, -1])

    inverse = dft.inverse_matrix * taper * hop
    divided = ops.concatenate([real * precision, imag * precision], -1)
    filtered = overlap_add(divided, np.concatenate([inverse.real, inverse.imag]))
    taps, spread = project(precision, dft.inverse_matrix[:, :2].real), hop * np.square(taper)
    own_tap, next_tap = (overlap_add(taps, np.outer(which, spread)) for which in np.eye(2))
    sharpness = ops.sqrt(own_tap)
    return Prediction(filtered / sharpness, sharpness, next_tap / own_tap, spectrum)
