"""What users stored with a release must open in every later one. Never write the files in tests/stored again."""

import json

import numpy as np
import pytest
from conftest import ROOT

import keras_steg
from keras_steg import Detector
from keras_steg.data import Clips
from keras_steg.data.shards import CARRIER
from keras_steg.training.preset import load_model

STORED = ROOT / "tests/stored"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


def test_a_data_set_of_format_1():
    clips = Clips.from_dataset(STORED / "dataset-1")
    assert clips.manifest["method"].tolist() == EXPECTED["methods"]
    assert [int(payload.sum()) for payload in clips.payloads()] == EXPECTED["payload_sums"]
    assert (clips.marks & CARRIER > 0).sum() == EXPECTED["carriers"]


def test_a_preset_of_format_1(write):
    folder, windows = STORED / "preset-1", Clips.from_dataset(STORED / "dataset-1").windows(100)
    detector = Detector.from_preset(folder)
    assert detector.thresholds.stream == EXPECTED["threshold"]
    for scores in (detector.predict(windows)["stego"], np.asarray(load_model(folder)(windows)["stego"])):
        assert scores.tolist() == pytest.approx(EXPECTED["scores"], abs=1e-3)
    assert keras_steg.scan(write("a.g729", windows), preset=folder)[0]["verdict"] != "error"
