"""Small tensor operations that the front ends share. All convert to LiteRT's built-in ops."""

import keras
import numpy as np
import tensorflow as tf

serializable = keras.saving.register_keras_serializable(package="keras_steg")


def constant(values: np.ndarray) -> tf.Tensor:
    return tf.constant(values, tf.float32)


def column(x: tf.Tensor) -> tf.Tensor:
    """`x[..., None]`, which LiteRT can't convert where two sizes are free."""
    return tf.expand_dims(x, -1)


def project(x: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    """Multiply the last axis by a fixed matrix."""
    return tf.matmul(x, constant(matrix))


def delayed(x: tf.Tensor, steps: int = 1) -> tf.Tensor:
    """Shift along time. The first value stands in for the unknown past."""
    return tf.concat([x[:, :1]] * steps + [x], 1)[:, :-steps]


def squash(x: tf.Tensor) -> tf.Tensor:
    """Linear near 0 and logarithmic far from it."""
    return tf.math.log(1 + tf.nn.relu(x)) - tf.math.log(1 + tf.nn.relu(-x))


class Dft:
    """A real DFT as matrix products, which every runtime has and which are fast at these sizes.

    A spectrum is the pair of its real and imaginary parts.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.frequencies = 2 * np.pi * np.arange(size // 2 + 1) / size
        self._kernel = np.exp(-1j * np.outer(np.arange(size), self.frequencies))
        counted_twice = np.r_[1, np.full(size // 2 - 1, 2), 1]
        self.inverse_matrix = (self._kernel * counted_twice / size).T  # [bins, time]

    def forward(self, x: tf.Tensor, window: np.ndarray | float = 1.0) -> tuple[tf.Tensor, tf.Tensor]:
        """Of `x` times `window`, padded with zeros."""
        kernel = self._kernel[: x.shape[-1]] * np.reshape(window, (-1, 1))
        return project(x, kernel.real), project(x, kernel.imag)

    def inverse(self, spectrum: tuple[tf.Tensor, tf.Tensor], readout: np.ndarray) -> tf.Tensor:
        """The signal's first samples times `readout`, `[samples, outputs]`."""
        matrix = self.inverse_matrix[:, : len(readout)] @ readout
        return project(spectrum[0], matrix.real) + project(spectrum[1], matrix.imag)


Spectrum = tuple[tf.Tensor, tf.Tensor]


def times(a: Spectrum, b: Spectrum) -> Spectrum:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def times_conjugate(a: Spectrum, b: Spectrum) -> Spectrum:
    return a[0] * b[0] + a[1] * b[1], a[1] * b[0] - a[0] * b[1]


def power(a: Spectrum) -> tf.Tensor:
    return tf.square(a[0]) + tf.square(a[1])
