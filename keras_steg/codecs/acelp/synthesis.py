"""The core of an ACELP decoder, in floating point and without its postfilter, for many windows side by side.

Scanning runs it, so it is plain NumPy: each loop goes over time, and each of its steps serves the whole batch.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FULL_SCALE = 32768.0
_TINY = np.float32(1e-6)  # keeps silence away from a division by zero


def sharpen(pulses: np.ndarray, lags: np.ndarray, gains: np.ndarray) -> None:
    """`c[n] += gain * c[n - lag]`, in place, for float32 `[subframes, samples]` and a lag and a gain for each."""
    length = pulses.shape[1]
    rows = np.flatnonzero((lags > 0) & (lags < length))
    echo = pulses[rows]
    for _ in range((length - 1) // lags[rows].min(initial=length)):
        delays = sliding_window_view(np.pad(echo, [(0, 0), (length, 0)]), length, 1)
        echo = gains[rows, None] * delays[np.arange(len(rows)), length - lags[rows]]
        pulses[rows] += echo


def _energy(vectors: np.ndarray) -> np.ndarray:
    return np.vecdot(vectors, vectors)[..., None] + _TINY


def excite(
    lags: np.ndarray,
    taps: np.ndarray,
    pitch_gains: np.ndarray,
    pulses: np.ndarray,
    levels: np.ndarray,
    most_tilt: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """The excitation from a silent past, and the pulses' share of it, each float32 `[batch, subframes, samples]`.

    Args:
        lags: `[batch, subframes]`, in whole samples, and longer than the taps reach.
        taps: `[batch, subframes, 2 * reach + 1]`: the weights of the samples around the lag, the oldest first.
        pitch_gains, levels: `[batch, subframes]`: the factor of the past, and the RMS of the pulses' share.
        pulses: `[batch, subframes, samples]`, sharpened, at any level.
        most_tilt: AMR-WB tilts the pulses, `c[n] -= tilt * c[n - 1]`, by this much after a wholly voiced subframe.
    """
    batch, count, length = pulses.shape
    reach = taps.shape[-1] // 2
    past = int(lags.max(initial=0)) + reach
    signal = np.zeros((batch, past + count * length), np.float32)
    flat, firsts = signal.ravel(), past + signal.shape[1] * np.arange(batch)[:, None]

    # A short lag reads the subframe's own samples. They are first guessed by repeating the past, and then read from
    # that guess. For each lag, these are the places that the guess reads, from the subframe's start:
    every_lag = np.maximum(np.arange(past), 1)[:, None]
    places = np.arange(-reach, length + reach) - every_lag
    repeating = np.where(places < 0, places, places % every_lag - every_lag)
    is_short = lags < length + reach
    starts = firsts + length * np.arange(count)  # of each subframe, in `flat`
    first_read = starts - lags - reach
    runs = sliding_window_view(flat, length + 2 * reach)
    read = np.empty((batch, length + 2 * reach), np.float32)
    around_each = sliding_window_view(read, length, 1)

    innovation = pulses * (levels[..., None] * np.sqrt(length / _energy(pulses)))
    energies, tilt = _energy(innovation), np.zeros((batch, 1), np.float32)
    for subframe in range(count):
        own = signal[:, past + subframe * length : past + (subframe + 1) * length]
        if len(short := is_short[:, subframe].nonzero()[0]):
            guessed = repeating[lags[short, subframe]] + starts[short, subframe, None]
            flat.take(guessed, out=read[: len(short)], mode="clip")
            own[short] = np.einsum("bkn,bk->bn", around_each[: len(short)], taps[short, subframe])
        read[:] = runs[first_read[:, subframe]]
        voiced = np.einsum("bkn,bk->bn", around_each, taps[:, subframe]) * pitch_gains[:, subframe, None]
        added = innovation[:, subframe]
        if most_tilt:
            added[:, 1:] -= tilt * added[:, :-1]
            added *= np.sqrt(energies[:, subframe] / _energy(added))
            tilt = most_tilt / (1 + energies[:, subframe] / _energy(voiced))
        (voiced + added).clip(-FULL_SCALE, FULL_SCALE, out=own)
    return signal[:, past:].reshape(pulses.shape), innovation


def _with_roots(cosines: np.ndarray, start: list[int], length: int) -> np.ndarray:
    """`[length, ...]`: the coefficients of `start` times the product of (1 - 2 c / z + 1 / z²) over `[roots, ...]`."""
    product = np.zeros((2 + length, *cosines.shape[1:]), np.float32)  # two zeros before it spare a case
    product[2 : 2 + len(start)].T[:] = start
    for cosine in cosines:
        product[2:] += product[:-2] - 2 * cosine * product[1:-1]
    return product[2:]


def prediction_filters(cosines: np.ndarray, immittance: bool) -> np.ndarray:
    """`[..., order + 1]`: A(z), from line spectral pairs `[..., order]` or from `immittance` spectral pairs."""
    pairs = np.ascontiguousarray(np.moveaxis(cosines, -1, 0), np.float32)
    length = len(pairs) + 1
    if immittance:  # the last number is no root, but a reflection coefficient
        symmetric = (1 + pairs[-1]) * _with_roots(pairs[0::2], [1], length)
        antisymmetric = (1 - pairs[-1]) * _with_roots(pairs[1:-1:2], [1, 0, -1], length)
    else:
        symmetric = _with_roots(pairs[0::2], [1, 1], length)
        antisymmetric = _with_roots(pairs[1::2], [1, -1], length)
    return np.moveaxis((symmetric + antisymmetric) / 2, 0, -1)


def synthesise(excitation: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Passes `[batch, frames, subframes, samples]` through 1/A(z), given as `[batch, frames, subframes, order + 1]`.

    All frames run side by side, twice: the second time, each starts from where the frame before it ended. What that
    leaves out has been fading for a whole frame.
    """
    batch, frames, subframes, length = excitation.shape
    order = filters.shape[-1] - 1
    inputs = np.ascontiguousarray(excitation.reshape(batch * frames, -1).T)
    oldest_first = np.ascontiguousarray(filters.reshape(-1, subframes, order + 1).transpose(1, 2, 0)[:, :0:-1])
    speech = np.zeros((order + len(inputs), batch * frames), np.float32)
    for _ in range(2):
        speech[:order, 1:] = speech[-order:, :-1]
        speech[:order, ::frames] = 0
        with np.errstate(over="ignore", invalid="ignore"):  # frames that no encoder makes can give an unstable filter
            for n, sample in enumerate(inputs):
                predicted = np.einsum("kf,kf->f", oldest_first[n // length], speech[n : n + order])
                np.subtract(sample, predicted, out=speech[n + order])
        np.fmin(np.fmax(speech, -FULL_SCALE, out=speech), FULL_SCALE, out=speech)
    return speech[order:].T.reshape(excitation.shape)
