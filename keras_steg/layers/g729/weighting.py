"""The encoder's weighting filter, 1/A(z/gamma), as a spectrum, straight from the line spectral frequencies.

Clause 3.2.6 builds A from two polynomials, F1 from the even-numbered frequencies and F2 from the others:

    F(z) = product over its five frequencies w of (1 - 2 cos(w) / z + 1 / z²)
    A(z) = ((1 + 1/z) F1(z) + (1 - 1/z) F2(z)) / 2

Multiplying polynomials takes many small operations. But on the unit circle, at the angle t, each factor is a delay
times the real number 2 cos(t) - 2 cos(w). So F is cheap to sample, six samples fix its six distinct coefficients, and
every step from those samples to the spectrum of A(z/gamma) is linear: one fixed matrix.
"""

import numpy as np
from keras import ops

from keras_steg.codecs.g729.tables import ORDER, WEIGHTING
from keras_steg.layers.backend import Tensor
from keras_steg.layers.g729.excitation import interleave
from keras_steg.layers.tensors import Dft, Spectrum, constant, delayed, power, project

_ANGLES = np.linspace(0, np.pi, ORDER // 2 + 1)  # at which F1 and F2 are sampled


def _samples_to_spectrum(dft: Dft) -> np.ndarray:
    """Complex `[12, bins]`: from the six samples of F1 and the six of F2 to the spectrum of A(z/gamma)."""
    # Without its delay, F is a series of cosines, c0 + c1 cos(t) + ... + c5 cos(5t).
    series = np.linalg.inv(np.cos(np.outer(np.arange(len(_ANGLES)), _ANGLES)))
    # Each cosine is half of two powers of z, so F's coefficients are c5/2, ..., c1/2, c0, c1/2, ..., c5/2.
    f_coefficients = np.hstack([series[:, :0:-1] / 2, series[:, :1], series[:, 1:] / 2])
    a_coefficients = np.vstack(
        [[np.convolve(row, [0.5, sign / 2])[: ORDER + 1] for row in f_coefficients] for sign in (1, -1)]
    )
    delays = np.arange(ORDER + 1)
    return (a_coefficients * WEIGHTING**delays) @ np.exp(-1j * np.outer(delays, dft.frequencies))


def weighting_spectrum(lsf: Tensor, dft: Dft) -> Spectrum:
    """From `[batch, frames, 10]` to `[batch, subframes, bins]`. A first subframe lies halfway between two frames."""
    cosines = ops.cos(lsf)
    cosines = interleave((delayed(cosines) + cosines) / 2, cosines)

    # The samples of F1 and of F2 lie side by side, and each pair of frequencies gives a factor of each.
    samples = 1.0
    for pair in np.eye(ORDER).reshape(ORDER // 2, 2, ORDER):
        twice_its_cosines = project(cosines, 2 * np.repeat(pair, len(_ANGLES), 0).T)
        samples *= constant(2 * np.tile(np.cos(_ANGLES), 2)) - twice_its_cosines

    matrix = _samples_to_spectrum(dft)
    real, imaginary = project(samples, matrix.real), project(samples, matrix.imag)
    scale = 1 / (power((real, imaginary)) + 1e-6)  # 1/A is the conjugate of A over its power
    return real * scale, -imaginary * scale
