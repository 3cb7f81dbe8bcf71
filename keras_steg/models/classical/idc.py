"""IDC, index distribution characteristics: each codebook's histogram, and the likeliest successor's chance."""

import numpy as np
from scipy import sparse

from keras_steg.models.blocks import LSF_FIELDS
from keras_steg.models.classical.statistics import codeword_family, counts, series, transitions
from keras_steg.models.classical.svm import Features, SvmBaseline
from keras_steg.models.registry import register


def _features(windows: np.ndarray) -> sparse.csr_array:
    parts = []
    for values, size in series(windows, *LSF_FIELDS):
        likeliest = transitions((values, size)).reshape(-1, size).tocsr().max(1).reshape(-1, size)
        parts += [counts(values, size) / values.shape[1], likeliest]
    return sparse.hstack(parts, "csr")


@register("idc", LSF_FIELDS)
def build_idc(codec: str = "g729") -> SvmBaseline:
    return SvmBaseline({codeword_family(codec): Features(_features)})
