"""The shipped presets' scores on a few inputs. They change only when a preset gets new weights."""

import json
from pathlib import Path

import numpy as np
import pytest

from keras_steg import Detector
from keras_steg.presets.config import shipped_presets
from keras_steg.training.preset import load_model

FOLDER = Path(__file__).parent
SCORES = json.loads((FOLDER / "frozen_scores.json").read_bytes())


def windows_for(codec):
    """Two covers of 1 s, and the same with embedding. They are stored, as encoders' rounding differs by processor."""
    with np.load(FOLDER / "frozen_windows.npz") as windows:
        return windows[codec]


@pytest.mark.parametrize("name", shipped_presets())
def test_a_shipped_preset_gives_its_frozen_scores(name):
    detector = Detector.from_preset(name)
    windows = windows_for(detector.codec.name)
    for outputs in (detector.predict(windows), load_model(name)(windows)):
        for output, frozen in SCORES[name].items():
            assert np.asarray(outputs[output]).tolist() == pytest.approx(frozen, rel=2e-3, abs=0.02), output
