import keras
import numpy as np
import pytest
import soundfile

from keras_steg.data import Clips, Recipe, build_dataset
from keras_steg.data.batches import Batches
from keras_steg.errors import InputError
from keras_steg.layers import PitchFeatures
from keras_steg.presets.detector import Detector
from keras_steg.training.caching import CachedBatches, split_model
from keras_steg.training.preset import load_model
from keras_steg.training.run import train
from keras_steg.training.settings import Settings


@pytest.fixture(scope="module")
def clips(tmp_path_factory, speech):
    folder = tmp_path_factory.mktemp("caching")
    (folder / "speech").mkdir()
    soundfile.write(folder / "speech/talker.wav", speech[:48_000], 8000)
    recipe = Recipe(methods=("qim", "gain"), rates=(0.5,), validation_share=0)
    build_dataset([folder / "speech"], folder / "data", recipe, workers=1)
    return Clips.from_dataset(folder / "data")


@pytest.mark.slow
def test_the_two_parts_give_what_the_model_does_and_only_the_second_learns(frames):
    model, windows = load_model("g729"), frames[100:140].reshape(2, 20, 10)
    front, rest = split_model(model)
    assert not front.trainable_weights and len(rest.trainable_weights) == len(model.trainable_weights)
    assert not any(isinstance(layer, PitchFeatures) for layer in rest.layers)
    assert np.allclose(rest(front(windows))["stego"], model(windows)["stego"], atol=1e-5)


def test_a_layer_that_draws_random_numbers_is_not_cached():
    given = keras.Input((3,))
    model = keras.Model(given, keras.layers.Dense(1)(keras.layers.Dropout(0.5)(keras.layers.Rescaling(2)(given))))
    assert [type(layer).__name__ for layer in split_model(model)[0].layers] == ["InputLayer", "Rescaling"]


def test_cached_windows_keep_their_labels_and_their_lengths_take_turns(clips):
    batches = Batches(clips, [0.2, 0.1], 4, "stego", 0.5, seed=0)
    given = keras.Input((None, 10), dtype="uint8")
    cached = CachedBatches(batches, keras.Model(given, keras.ops.cast(given, "int32")), count=6, seed=0)
    labelled = {window.tobytes(): label for number in range(6) for window, label in zip(*batches[number], strict=True)}
    for number in (10, 11):
        (windows,), labels = cached[number]
        assert windows.shape == batches[number][0].shape and labels.mean() == 0.5
        assert [labelled[window.astype(np.uint8).tobytes()] for window in windows] == labels.tolist()


@pytest.mark.slow
def test_a_frozen_start_keeps_its_scores_while_a_new_family_is_learnt(clips, tmp_path, stego_frames):
    small = {"seconds": (0.1,), "batch_size": 4, "epochs": 1, "steps_per_epoch": 3, "cached_batches": 2}
    only_qim = clips.query("method != 'gain'")
    first = train(Settings("lookup_net", **small), only_qim, only_qim, tmp_path / "first")
    growing = Settings("lookup_net", start_from=str(first), freeze=str(first), **small)
    before, grown = (
        Detector(preset).predict(stego_frames[None, :100])
        for preset in (first, train(growing, clips, clips, tmp_path / "grown"))
    )
    assert grown["qim"] == pytest.approx(before["qim"], abs=1e-5) and abs(grown["gain"]) > 1e-4
    with pytest.raises(InputError, match="nothing to train"):
        train(growing, only_qim, only_qim, tmp_path / "same")


def test_outputs_that_cannot_learn_are_not_cached():
    given = keras.Input((3,))
    fixed = keras.layers.Rescaling(2)(given)
    model = keras.Model(given, {"fixed": keras.layers.ReLU()(fixed), "stego": keras.layers.Dense(1)(fixed)})
    front, rest = split_model(model)
    assert list(rest.output) == ["stego"] and len(front.outputs) == 1


def test_large_indices_stay_exact(clips):
    given = keras.Input((None, 10), dtype="uint8")
    front = keras.Model(given, keras.ops.cast(given, "int32") + 100_000)
    (indices,), _ = CachedBatches(Batches(clips, 0.1, 4, "stego", 0.5, seed=0), front, count=1, seed=0)[0]
    assert indices.min() >= 100_000
