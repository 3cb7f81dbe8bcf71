import keras
import numpy as np
import pytest

from keras_steg import Detector
from keras_steg.codecs import g711
from keras_steg.data import Clips, Recipe, build_dataset
from keras_steg.layers import Neighbours
from keras_steg.training.fusing import fused
from keras_steg.training.preset import load_model
from keras_steg.training.run import train
from keras_steg.training.settings import Settings


@pytest.mark.parametrize("offsets", [(-3, 0, 3), (-1, 0, 1, 2), (-4, 0, 1), (1, 2), (2, 0, -2)])
def test_fusing_changes_no_output(offsets):
    given = keras.Input((None, 3))
    context = Neighbours(offsets)(given)
    model = keras.Model(given, [keras.layers.Dense(4, "relu", bias_initializer="ones")(context), context])
    x = np.random.default_rng(0).normal(size=(2, 9, 3)).astype(np.float32)
    assert all(np.allclose(a, b, atol=1e-5) for a, b in zip(model(x), fused(model)(x), strict=True))


@pytest.mark.parametrize("name", ["g729", "g729-fast", "pcmu"])
def test_a_converted_preset_scores_as_its_keras_model(name, frames, speech):
    windows = (g711.encode(speech[:24000], "pcmu") if name == "pcmu" else frames[:300])[None]
    expected, converted = load_model(name)(windows), Detector.from_preset(name).predict(windows, details=True)
    assert all(np.allclose(values, expected[output], atol=5e-3) for output, values in converted.items())


def test_a_model_of_samples_gives_its_evidence_only_on_request(corpus, tmp_path):
    build_dataset([corpus], tmp_path / "data", Recipe("pcmu", rates=(0.5,)), workers=1)
    clips = Clips.from_dataset(tmp_path / "data")
    settings = Settings("residual_net", {"width": 4}, seconds=(0.1,), batch_size=4, epochs=1, steps_per_epoch=3)
    preset, windows = train(settings, clips, clips, tmp_path / "run", calibration_clips=1), clips.windows(800, 2)
    detector = Detector.from_preset(preset)
    assert set(detector.predict(windows, details=True)) == {"stego", "lsb", "rate", "timeline"}
    evidence = detector.predict(windows, evidence=True)["evidence"]
    assert evidence.any() and np.allclose(evidence, load_model(preset)(windows)["evidence"], atol=1e-4)
