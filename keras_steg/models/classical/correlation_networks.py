"""SS-QCCN for QIM and CCN for pitch, which both model how one codeword leads to another, and their ensemble."""

import numpy as np
from scipy import sparse

from keras_steg.models.blocks import CODEWORD_FIELDS, LSF_FIELDS, PITCH_FIELDS
from keras_steg.models.classical.statistics import codeword_family, conditional, series, transitions
from keras_steg.models.classical.svm import Features, SvmBaseline
from keras_steg.models.registry import register


def _lsf_network(windows: np.ndarray) -> sparse.csr_array:
    first, *second_stage = series(windows, *LSF_FIELDS)
    return sparse.hstack([transitions(first), *([conditional(*second_stage)] if second_stage else [])], "csr")


def _pitch_network(windows: np.ndarray) -> sparse.csr_array:
    first, second = series(windows, *PITCH_FIELDS)
    return sparse.hstack([conditional(first, second), transitions(second)], "csr")


_SS_QCCN, _CCN = Features(_lsf_network, 300), Features(_pitch_network, 100)


@register("ss_qccn", LSF_FIELDS)
def build_ss_qccn(codec: str = "g729") -> SvmBaseline:
    return SvmBaseline({codeword_family(codec): _SS_QCCN})


@register("ccn", PITCH_FIELDS)
def build_ccn() -> SvmBaseline:
    return SvmBaseline({"pitch": _CCN})


@register("ensemble", CODEWORD_FIELDS)
def build_ensemble() -> SvmBaseline:
    return SvmBaseline({"qim": _SS_QCCN, "pitch": _CCN})
