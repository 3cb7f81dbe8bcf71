"""How the encoder's loops are compiled, and the signal operations that its stages share."""

import numpy as np
from numba import njit

from keras_steg.codecs.g729.lanes import weighted_sum
from keras_steg.codecs.g729.tables import ORDER, SUBFRAME

kernel = njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
# For functions that allocate nothing: counting references to their array slices would double the encoder's time.
inner_kernel = njit(cache=True, fastmath=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


@inner_kernel
def dot(a: np.ndarray, b: np.ndarray, count: int) -> np.float32:
    total = np.float32(0)
    for n in range(count):
        total += a[n] * b[n]
    return total


@inner_kernel
def copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for n in range(count):
        target[n] = source[n]


@inner_kernel
def all_pole(a: np.ndarray, signal: np.ndarray, out: np.ndarray) -> None:
    """Filter a subframe through 1/A(z). `out` holds ORDER samples of memory, then the result."""
    newest = out[ORDER - 1]
    for n in range(SUBFRAME):
        older = signal[n]
        for i in range(ORDER - 1):
            older -= a[ORDER - i] * out[n + i]
        newest = older - a[1] * newest
        out[ORDER + n] = newest


@inner_kernel
def convolve(signal: np.ndarray, response: np.ndarray, out: np.ndarray) -> None:
    """Zero-state response over a subframe. `response` is SUBFRAME zeros followed by the impulse response."""
    weighted_sum(signal, SUBFRAME, response[SUBFRAME:], -1, out)


@inner_kernel
def filter_backwards(target: np.ndarray, response: np.ndarray, out: np.ndarray) -> None:
    """Correlate the target, which SUBFRAME zeros follow, with the impulse response at every delay (eq. 52)."""
    weighted_sum(response[SUBFRAME:], SUBFRAME, target, 1, out)
