"""From samples to line spectral frequencies and back to filters (clauses 3.1 to 3.2.3, 3.2.5, 3.2.6)."""

import numpy as np

from keras_steg.codecs.g729.kernel import copy, dot, inner_kernel, kernel
from keras_steg.codecs.g729.tables import FRAME, LSF_AT_START, ORDER, SAMPLE_RATE

WINDOW_LENGTH = 240
LOOK_AHEAD = 40
HISTORY = WINDOW_LENGTH - FRAME

_WINDOW = np.concatenate(
    [0.54 - 0.46 * np.cos(2 * np.pi * np.arange(200) / 399), np.cos(2 * np.pi * np.arange(40) / 159)]
).astype(np.float32)
_GRID = np.cos(np.linspace(0, np.pi, 64))


@kernel
def high_pass(samples: np.ndarray) -> np.ndarray:
    """Eq. 1, after HISTORY zeros for the first window to look back on."""
    out = np.zeros(HISTORY + len(samples), np.float32)
    x1 = x2 = y1 = y2 = 0.0
    for n in range(len(samples)):
        x = float(samples[n])
        # The tiny offset keeps digital silence from decaying into slow subnormal numbers.
        y = 0.46363718 * (x + x2) - 0.92724705 * x1 - 0.9114024 * y2 + 1e-9 + 1.9059465 * y1
        x2, x1, y2, y1 = x1, x, y1, y
        out[HISTORY + n] = np.rint(y)
    return out


@inner_kernel
def _levinson(correlation: np.ndarray, a: np.ndarray) -> None:
    a[0] = 1.0
    error = correlation[0]
    for i in range(1, ORDER + 1):
        total = 0.0
        for j in range(i):
            total += a[j] * correlation[i - j]
        reflection = -total / error
        for j in range(1, i // 2 + 1):
            low, high = a[j], a[i - j]
            a[j], a[i - j] = low + reflection * high, high + reflection * low
        a[i] = reflection
        error *= 1 - reflection * reflection


@inner_kernel
def _chebyshev(f: np.ndarray, x: float) -> float:
    """Eq. 17."""
    b1, b2 = 1.0, 0.0
    for k in range(1, 5):
        b1, b2 = 2 * x * b1 - b2 + f[k], b1
    return x * b1 - b2 + f[5] / 2


@inner_kernel
def _find_roots(f: np.ndarray, on_grid: np.ndarray, roots: np.ndarray) -> int:
    for point in range(len(_GRID)):
        on_grid[point] = _chebyshev(f, _GRID[point])
    found = 0
    for point in range(len(_GRID) - 1):
        y0, y1 = on_grid[point], on_grid[point + 1]
        if (y0 > 0) != (y1 > 0) and found < len(roots):
            x0, x1 = _GRID[point], _GRID[point + 1]
            for _ in range(2):
                x = (x0 + x1) / 2
                y = _chebyshev(f, x)
                same = (y > 0) == (y0 > 0)
                x0, y0, x1, y1 = (x, y, x1, y1) if same else (x0, y0, x, y)
            roots[found] = np.arccos(x0 - y0 * (x1 - x0) / (y1 - y0))
            found += 1
    return found


@kernel
def analyse(speech: np.ndarray, smoothing_hz: float) -> np.ndarray:
    """The unquantised frequencies of every frame of `high_pass`'s output, `[frames, ORDER]`."""
    lag_window = np.exp(-0.5 * (2 * np.pi * smoothing_hz * np.arange(ORDER + 1) / SAMPLE_RATE) ** 2)  # eq. 6
    lag_window[0] = 1.0001
    lsf = np.empty(((len(speech) - HISTORY) // FRAME, ORDER), np.float32)
    windowed = np.zeros(WINDOW_LENGTH + ORDER, np.float32)
    correlation, a = np.empty(ORDER + 1), np.empty(ORDER + 1)
    symmetric, antisymmetric = np.ones(6), np.ones(6)
    on_grid, odd, even = np.empty(len(_GRID)), np.empty(5), np.empty(5)
    current = LSF_AT_START.copy()
    for frame in range(len(lsf)):
        segment = speech[frame * FRAME :]
        for n in range(WINDOW_LENGTH):
            windowed[n] = np.rint(segment[n] * _WINDOW[n])
        for k in range(ORDER + 1):
            correlation[k] = dot(windowed, windowed[k:], WINDOW_LENGTH) * lag_window[k]
        correlation[0] = max(correlation[0], 1.0)
        _levinson(correlation, a)
        for i in range(5):
            symmetric[i + 1] = a[i + 1] + a[ORDER - i] - symmetric[i]
            antisymmetric[i + 1] = a[i + 1] - a[ORDER - i] + antisymmetric[i]
        # Where roots are too close for the grid, the last frame's stand in.
        if _find_roots(symmetric, on_grid, odd) + _find_roots(antisymmetric, on_grid, even) == ORDER:
            for i in range(5):
                current[2 * i], current[2 * i + 1] = odd[i], even[i]
        copy(current, lsf[frame], ORDER)
    return lsf


@inner_kernel
def _expand(cosines: np.ndarray, first: int, f: np.ndarray) -> None:
    """The first half of the product in eq. 13 or 14, after one leading zero."""
    f[0], f[1] = 0.0, 1.0
    for i in range(2, 7):
        q = cosines[first + 2 * (i - 2)]
        f[i] = 2 * (f[i - 2] - q * f[i - 1])
        for j in range(i - 1, 1, -1):
            f[j] += f[j - 2] - 2 * q * f[j - 1]


@kernel
def subframe_filters(lsf: np.ndarray) -> np.ndarray:
    """A(z) of each subframe, `[2 * frames, ORDER + 1]`; a first subframe lies halfway between two frames."""
    filters = np.ones((2 * len(lsf), ORDER + 1), np.float32)
    cosines, current = np.empty(ORDER), np.cos(LSF_AT_START)
    f1, f2 = np.empty(7), np.empty(7)
    for subframe in range(len(filters)):
        for i in range(ORDER):
            previous = current[i]
            if subframe % 2 == 0:
                current[i] = np.cos(lsf[subframe // 2, i])
            cosines[i] = (previous + current[i]) / 2
        _expand(cosines, 0, f1)
        _expand(cosines, 1, f2)
        for i in range(1, 6):
            total, difference = f1[i + 1] + f1[i], f2[i + 1] - f2[i]
            filters[subframe, i] = (total + difference) / 2
            filters[subframe, ORDER + 1 - i] = (total - difference) / 2
    return filters
