"""The joint quantiser of the pitch and pulse gains (clause 3.9)."""

import numpy as np

from keras_steg.codecs.g729.kernel import dot, inner_kernel
from keras_steg.codecs.g729.lanes import inner_product
from keras_steg.codecs.g729.tables import ENERGY_PREDICTOR, GAIN_A, GAIN_B, MEAN_ENERGY_DB, SUBFRAME

ERROR_AT_START_DB = -14.0

# All 128 pairs are tried: side by side, that costs less than preselecting 32 of them.
_PITCH_GAINS, _CORRECTIONS = np.ascontiguousarray((GAIN_A[:, None] + GAIN_B).reshape(-1, 2).T)
_CORRECTIONS_DB = 20 * np.log10(_CORRECTIONS)


@inner_kernel
def quantise_gains(
    x: np.ndarray, y: np.ndarray, z: np.ndarray, pulses: np.ndarray, past_errors: np.ndarray, errors: np.ndarray
) -> tuple[int, int, np.float32, np.float32]:
    """GA, GB and the two gains that bring `y` and `z` nearest to `x` (eq. 63). Updates `past_errors`."""
    predicted_db = MEAN_ENERGY_DB + dot(ENERGY_PREDICTOR, past_errors, 4)
    predicted = np.float32(10 ** (predicted_db / 20) / np.sqrt(inner_product(pulses, pulses) / SUBFRAME))
    two = np.float32(2)
    yy, xy = inner_product(y, y), two * inner_product(x, y)
    zz, xz, yz = inner_product(z, z), two * inner_product(x, z), two * inner_product(y, z)
    for pair in range(len(_PITCH_GAINS)):
        pitch, pulse = _PITCH_GAINS[pair], _CORRECTIONS[pair] * predicted
        errors[pair] = pitch * (pitch * yy - xy + pulse * yz) + pulse * (pulse * zz - xz)
    best, least = 0, errors[0]
    for pair in range(len(_PITCH_GAINS)):
        if errors[pair] < least:
            best, least = pair, errors[pair]
    for back in range(3, 0, -1):
        past_errors[back] = past_errors[back - 1]
    past_errors[0] = _CORRECTIONS_DB[best]
    return best // len(GAIN_B), best % len(GAIN_B), _PITCH_GAINS[best], _CORRECTIONS[best] * predicted
