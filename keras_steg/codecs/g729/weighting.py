"""The prediction residual and the perceptual weighting (clause A.3.3)."""

import numpy as np

from keras_steg.codecs.g729.kernel import kernel
from keras_steg.codecs.g729.lanes import weighted_sum
from keras_steg.codecs.g729.linear_prediction import HISTORY, LOOK_AHEAD
from keras_steg.codecs.g729.tables import ORDER, SUBFRAME


@kernel
def prediction_residual(speech: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Eq. A.3 on `high_pass`'s output. The coded signal runs LOOK_AHEAD samples behind the input."""
    residual = np.zeros(len(filters) * SUBFRAME, np.float32)
    for subframe in range(len(filters)):
        start = subframe * SUBFRAME
        weighted_sum(filters[subframe], ORDER + 1, speech[HISTORY - LOOK_AHEAD + start :], -1, residual[start:])
    return np.rint(residual)


def weighted_filters(filters: np.ndarray, gamma: float) -> np.ndarray:
    """A(z/gamma)."""
    return filters * (gamma ** np.arange(ORDER + 1)).astype(np.float32)
