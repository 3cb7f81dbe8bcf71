"""Repeats the encoder's pitch search on the rebuilt excitation.

The encoder picks the lag at which the past excitation best matches its target (eq. A.7). We don't have the target, but
the excitation was chosen to come near it, and stands in for it. Where a lag was forced, the pulses make up for the
poor match, so they resemble the past at the lag that the encoder would have picked. The features therefore say how
much better than the coded lag each of nine rivals matches: six neighbouring lags, and the lag's three fractions.
"""

import numpy as np
from keras import ops

from keras_steg.codecs.g729.tables import INTERPOLATION_REACH, INTERPOLATION_TAPS, SUBFRAME
from keras_steg.layers.backend import Tensor, gather
from keras_steg.layers.g729.excitation import Subframes, one_lag_ago, rebuild
from keras_steg.layers.g729.weighting import weighting_spectrum
from keras_steg.layers.tensors import Dft, Spectrum, constant, power, project, squash, times, times_conjugate

_DFT = Dft(64)  # holds a subframe with the interpolation's reach on both sides
_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])  # as differences from the coded lag
_PLUS_1_AND_2 = slice(3, 5)  # of the neighbours
_IS_FRACTION = np.arange(len(_NEIGHBOURS) + 3) >= len(_NEIGHBOURS)  # of each rival
_TINY = 1e-3  # keeps silence away from a division by zero


def _rival_readout() -> np.ndarray:
    """`[21, rivals]`: from the matches at every whole lag within reach to those of the rivals.

    A neighbour's match is given less that of the coded whole lag. A fraction's is interpolated, as its vector is.
    """
    whole_lags = np.eye(2 * INTERPOLATION_REACH + 1)
    neighbours = whole_lags[INTERPOLATION_REACH - _NEIGHBOURS] - whole_lags[INTERPOLATION_REACH]
    return np.vstack([neighbours, INTERPOLATION_TAPS]).T


def _search(signal: Tensor, weighting: Spectrum, past: Spectrum) -> tuple[Tensor, Tensor]:
    """Each rival's match with the weighted `signal` as the target, and that target's energy."""
    one_subframe = np.eye(SUBFRAME)  # the encoder cuts its filters' output off there
    target = _DFT.inverse(times(_DFT.forward(signal), weighting), one_subframe)
    backward_filtered = _DFT.inverse(times_conjugate(_DFT.forward(target), weighting), one_subframe)
    matches = _DFT.inverse(times_conjugate(past, _DFT.forward(backward_filtered)), _rival_readout())
    return matches, ops.sum(ops.square(target), -1, keepdims=True) + _TINY


def _lagged_energies(lagged: Tensor, weighting: Spectrum) -> tuple[Tensor, Tensor]:
    """The weighted energy of the vector at the coded lag, and of its difference from each rival's vector.

    Both are sums over the power spectrum (Parseval). Taking away a copy that is shifted by d samples multiplies the
    power at the frequency w by |1 - exp(-iwd)|² = 2 - 2 cos(wd). Each fraction counts as a shift of a third.
    """
    spectrum = power(_DFT.forward(lagged)) * power(weighting)
    summing = _DFT.inverse_matrix[:, :1].real
    shifts = [*_NEIGHBOURS, 1 / 3, 1 / 3, 1 / 3]
    differencing = 2 - 2 * np.cos(np.outer(_DFT.frequencies, shifts))
    return project(spectrum, summing) + _TINY, project(spectrum, differencing * summing) + _TINY


def search_features(subframes: Subframes, lsf: Tensor) -> list[Tensor]:
    """25 numbers for each subframe, in several tensors. The constants only bring them near the range from -1 to 1."""
    excitation = rebuild(subframes)
    weighting = weighting_spectrum(lsf, _DFT)
    around_lag = one_lag_ago(excitation, subframes.lag)
    past = _DFT.forward(around_lag)
    matches, energy = _search(excitation, weighting, past)
    pulse_matches, pulse_energy = _search(subframes.innovation, weighting, past)
    at_lag = around_lag[..., INTERPOLATION_REACH:-INTERPOLATION_REACH]
    lagged_energy, difference_energies = _lagged_energies(at_lag, weighting)

    # Pulses that knew nothing of a rival would give it a lead with this standard deviation: the root of their energy
    # for each sample, times the energy of the difference between the two vectors.
    over_deviation = ops.rsqrt(difference_energies) * ops.rsqrt(pulse_energy / SUBFRAME)
    coded_fraction = gather(constant(np.eye(len(_IS_FRACTION))[_IS_FRACTION]), subframes.fraction + 1)

    def compared(matches: Tensor, target_energy: Tensor) -> list[Tensor]:
        own = ops.sum(matches * coded_fraction, -1, keepdims=True)
        leads = matches - own * constant(_IS_FRACTION)
        correlation = own * ops.rsqrt(target_energy) * ops.rsqrt(lagged_energy)
        return [squash(leads * over_deviation), 2 * squash(correlation)]

    return [
        *compared(matches, energy),
        *compared(pulse_matches, pulse_energy),
        ops.log(difference_energies[..., _PLUS_1_AND_2] / lagged_energy),  # how sharply the match can depend on the lag
        ops.log(pulse_energy / energy) / 2 + 0.5,
        squash(ops.log(lagged_energy / energy)),
        ops.log(energy) / 4 - 3,
    ]
