import keras
import numpy as np
import pytest

from keras_steg import Detector
from keras_steg.codecs import g711
from keras_steg.layers import Neighbours
from keras_steg.training.fusing import fused
from keras_steg.training.preset import load_model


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
