"""Counts of codewords as sparse rows, one for each window. On G.711, the codes stand in for codewords."""

import numpy as np
from scipy import sparse

from keras_steg.codecs import CODECS
from keras_steg.codecs.g729 import layout
from keras_steg.errors import InputError

Series = tuple[np.ndarray, int]  # [windows, time], and how many values it can take


def codeword_family(codec: str) -> str:
    """What statistics of a codec's codewords are trained to find."""
    if CODECS[codec].dtype != "uint8":
        raise InputError(f"the SVM baselines count codewords, which {codec} doesn't have")
    return "qim" if CODECS[codec].fields else "lsb"


def series(windows: np.ndarray, *fields: str) -> list[Series]:
    if windows.ndim == 2:
        return [(windows.astype(np.int32), 256)]
    values = layout.unpack(windows, fields)
    return [(values[..., column], 2 ** layout.FIELD_BITS[field]) for column, field in enumerate(fields)]


def counts(values: np.ndarray, size: int) -> sparse.csr_array:
    rows = np.repeat(np.arange(len(values)), values.shape[1])
    return sparse.coo_array((np.ones(values.size, np.float32), (rows, values.ravel())), (len(values), size)).tocsr()


def conditional(given: Series, then: Series) -> sparse.csr_array:
    """P(then | given), flattened."""
    joint = counts(given[0] * then[1] + then[0], given[1] * then[1]).tocoo()
    joint.data /= counts(*given).toarray()[joint.row, joint.col // then[1]]
    return joint.tocsr()


def transitions(one: Series) -> sparse.csr_array:
    return conditional((one[0][:, :-1], one[1]), (one[0][:, 1:], one[1]))
