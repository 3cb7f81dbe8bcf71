"""What users stored with a release must open in every later one. Never write the files in tests/stored again."""

import json
import shutil

import numpy as np
import pytest
from conftest import ROOT

import keras_steg
from keras_steg import Detector
from keras_steg.data import Clips
from keras_steg.data.shards import CARRIER
from keras_steg.embed import METHODS, Method, register_method
from keras_steg.models.migration import build_as_stored, still_accepted
from keras_steg.presets import migration
from keras_steg.presets.config import read_config, write_config
from keras_steg.presets.windowing import Weighting, Windowing
from keras_steg.training.preset import load_model
from keras_steg.training.run import train
from keras_steg.training.settings import Settings

STORED = ROOT / "tests/stored"
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
WEIGHT_COUNTS = {
    "bilstm_cnn": 258754,
    "cmferm": 5784,
    "excitation_net": 153699,
    "fsm": 4169218,
    "lookup_net": 22631,
    "residual_net": 19394,
    "rnn_sm": 36401,
    "rnn_sm_pruned": 31451,
    "sffn": 160963,
}  # by commit 707f6ae


def test_a_data_set_of_format_1():
    clips = Clips.from_dataset(STORED / "dataset-1")
    assert clips.manifest["method"].tolist() == EXPECTED["methods"]
    assert [int(payload.sum()) for payload in clips.payloads()] == EXPECTED["payload_sums"]
    assert (clips.marks & CARRIER > 0).sum() == EXPECTED["carriers"]


@pytest.mark.parametrize(("name", "expected"), [("preset-1", "expected.json"), ("preset-2", "expected-2.json")])
def test_a_preset_of_an_earlier_format(name, expected, write):
    folder, windows = STORED / name, Clips.from_dataset(STORED / "dataset-1").windows(100)
    detector, expected = Detector.from_preset(folder), json.loads((STORED / expected).read_bytes())
    assert detector.thresholds.stream == expected["threshold"]
    for scores in (detector.predict(windows)["stego"], np.asarray(load_model(folder)(windows)["stego"])):
        assert scores.tolist() == pytest.approx(expected["scores"], abs=1e-3)
    assert keras_steg.scan(write("a.g729", windows), preset=folder)[0]["verdict"] in ("stego", "inconclusive")


def test_format_1_is_migrated_with_the_values_of_its_release(tmp_path):
    config = read_config(STORED / "preset-1")
    assert config.outputs == ("stego", "qim", "pitch", "rate", "timeline") and config.families == ("qim", "pitch")
    assert config.windowing == Windowing(200, 20, 10, 10)
    assert config.weighting == Weighting((-12, -8, -1, 1), 0.6, 12.0)
    assert config.arguments["width"] == 2 and config.arguments["fine_codes"] is False
    write_config(folder := shutil.copytree(STORED / "preset-1", tmp_path / "copy"), config)
    assert json.loads((folder / "config.json").read_bytes())["format_version"] == 2
    assert read_config(folder) == config


@pytest.mark.slow
@pytest.mark.parametrize(("builder", "weights"), WEIGHT_COUNTS.items())
def test_each_builder_of_format_1_makes_the_network_that_it_did(builder, weights):
    assert build_as_stored(builder, migration._ARGUMENTS[builder]).count_params() == weights


def test_an_earlier_form_is_fine_tuned_without_the_arguments_that_are_gone():
    stored = migration._ARGUMENTS["residual_net"]
    assert stored.keys() - still_accepted("residual_net", stored).keys() == {"quick", "two_sided", "masks_robbed_bits"}


def test_a_new_family_changes_no_stored_preset(request):
    request.addfinalizer(lambda: METHODS.pop("a-first"))

    @register_method
    class First(Method):
        name, codecs, fields = "a-first", ("g729",), ("L0",)
        read = write = print

    windows = Clips.from_dataset(STORED / "dataset-1").windows(100)
    assert np.asarray(load_model(STORED / "preset-1")(windows)["stego"]).tolist() == pytest.approx(
        EXPECTED["scores"], abs=1e-3
    )
    assert Detector.from_preset(STORED / "preset-1").config.families == ("qim", "pitch")


@pytest.mark.slow
def test_an_svm_baseline_of_format_1_gets_its_families_from_its_arrays(dataset, tmp_path):
    clips = Clips.from_dataset(dataset)
    preset = train(Settings("ensemble", batch_size=20), clips, clips, tmp_path)
    config, stored = read_config(preset), json.loads((preset / "config.json").read_bytes())
    kept = json.loads((STORED / "preset-1/config.json").read_bytes())
    (preset / "config.json").write_text(json.dumps({key: stored[key] for key in kept} | {"format_version": 1}))
    assert read_config(preset).families == config.families == ("qim", "pitch")
    assert read_config(preset).outputs == config.outputs
