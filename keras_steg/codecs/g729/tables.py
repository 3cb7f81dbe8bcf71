"""The codec's constants, shared by the encoder and the Keras front end."""

import json
from importlib.resources import files

import numpy as np

_STORED = json.loads(files(__package__).joinpath("tables.json").read_text())


def _table(name: str) -> np.ndarray:
    return (np.array(_STORED[name]["values"]) / _STORED[name]["scale"]).astype(np.float32)


SAMPLE_RATE = 8000
FRAME = 80
SUBFRAME = 40
ORDER = 10
MIN_LAG = 20
MAX_LAG = 143
MAX_FRACTIONAL_LAG = 84  # in the first subframe
INTERPOLATION_REACH = 10
WEIGHTING = 0.75  # gamma of eq. A.1

LSF_STAGE1 = _table("lsf_stage1")  # [L1, coefficient], radians
LSF_STAGE2 = _table("lsf_stage2")  # L2 picks columns 0 to 4, L3 the others
LSF_CODEBOOKS = (LSF_STAGE1, LSF_STAGE2[:, :5], LSF_STAGE2[:, 5:])
LSF_PREDICTOR = _table("lsf_predictor")  # [L0, frames back - 1, coefficient]
LSF_PREDICTOR_REST = _table("lsf_predictor_rest")  # the current frame's share, [L0, coefficient]
LSF_AT_START = (np.arange(1, ORDER + 1) * np.pi / (ORDER + 1)).astype(np.float32)
LSF_LIMITS = (0.005, 3.135)
LSF_MIN_GAP = 0.0391

GAIN_A = _table("gain_a")  # [GA, (pitch gain, correction of the pulse gain)]
GAIN_B = _table("gain_b")
ENERGY_PREDICTOR = np.array([0.68, 0.58, 0.34, 0.19], np.float32)
MEAN_ENERGY_DB = 30.0
SHARPENING_LIMITS = (0.2, 0.8)


def _interpolation_taps() -> np.ndarray:
    """Eq. 40 as one filter per fraction -1, 0, 1, over the samples from `lag + reach` to `lag - reach` back."""
    b30 = _table("pitch_interpolation")
    offsets = np.arange(-INTERPOLATION_REACH, INTERPOLATION_REACH + 1)
    thirds = np.abs(3 * offsets + np.array([[-1], [0], [1]]))
    return b30[np.minimum(thirds, len(b30) - 1)]


INTERPOLATION_TAPS = _interpolation_taps()
