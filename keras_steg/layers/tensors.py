"""Small tensor operations that the front ends share. All convert to LiteRT's built-in ops."""

import keras
import numpy as np
from keras import ops

from keras_steg.layers.backend import Tensor, exact_matmul, gather

serializable = keras.saving.register_keras_serializable(package="keras_steg")


def constant(values: np.ndarray | float) -> Tensor:
    return ops.convert_to_tensor(np.asarray(values, np.float32))


def indices(values: np.ndarray) -> Tensor:
    return ops.convert_to_tensor(np.asarray(values, np.int32))


def column(x: Tensor) -> Tensor:
    """`x[..., None]`, which LiteRT can't convert where two sizes are free."""
    return ops.expand_dims(x, -1)


def project(x: Tensor, matrix: np.ndarray) -> Tensor:
    """Multiply the last axis by a fixed matrix."""
    return exact_matmul(x, constant(matrix))


def bit_fields(shifted: Tensor, widths: np.ndarray | int) -> Tensor:
    """The lowest bits of each number's whole part. LiteRT divides floats far faster than it does integers."""
    whole, sizes = ops.floor(shifted), 2.0**widths
    return whole - ops.floor(whole * constant(1 / sizes)) * constant(sizes)


def unstack(x: Tensor) -> list[Tensor]:
    """Along the last axis. LiteRT gathers single numbers several times as fast as it slices them."""
    return [gather(x, place, -1) for place in range(x.shape[-1])]


def delayed(x: Tensor, steps: int = 1) -> Tensor:
    """Shift along time. The first value stands in for the unknown past."""
    return ops.concatenate([x[:, :1]] * steps + [x], 1)[:, :-steps]


def squash(x: Tensor) -> Tensor:
    """Linear near 0 and logarithmic far from it."""
    return ops.log(1 + ops.relu(x)) - ops.log(1 + ops.relu(-x))


def log_sum_exp(x: Tensor, axis: int = -1) -> Tensor:
    top = ops.stop_gradient(ops.max(x, axis, keepdims=True))
    return ops.squeeze(top, axis) + ops.log(ops.sum(ops.exp(x - top), axis))


class Dft:
    """A real DFT as matrix products, which every runtime has and which are fast at these sizes.

    A spectrum is the pair of its real and imaginary parts.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.frequencies = 2 * np.pi * np.arange(size // 2 + 1) / size
        self._kernel = np.exp(-1j * np.outer(np.arange(size), self.frequencies))
        counted_twice = np.where(np.arange(size // 2 + 1) * 2 % size, 2, 1)  # all but 0 and half the sample rate
        self.inverse_matrix = (self._kernel * counted_twice / size).T  # [bins, time]

    def forward(self, x: Tensor, window: np.ndarray | float = 1.0) -> tuple[Tensor, Tensor]:
        """Of `x` times `window`, padded with zeros."""
        kernel = self._kernel[: x.shape[-1]] * np.reshape(window, (-1, 1))
        return project(x, kernel.real), project(x, kernel.imag)

    def inverse(self, spectrum: tuple[Tensor, Tensor], readout: np.ndarray) -> Tensor:
        """The signal's first samples times `readout`, `[samples, outputs]`."""
        matrix = self.inverse_matrix[:, : len(readout)] @ readout
        return project(spectrum[0], matrix.real) + project(spectrum[1], matrix.imag)


Spectrum = tuple[Tensor, Tensor]


def times(a: Spectrum, b: Spectrum) -> Spectrum:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def times_conjugate(a: Spectrum, b: Spectrum) -> Spectrum:
    return a[0] * b[0] + a[1] * b[1], a[1] * b[0] - a[0] * b[1]


def power(a: Spectrum) -> Tensor:
    return ops.square(a[0]) + ops.square(a[1])
