import inspect

import keras
import numpy as np
import pytest

from keras_steg import models
from keras_steg.codecs import g711
from keras_steg.codecs.g729 import layout
from keras_steg.data import Clips, Recipe, build_dataset, make_dataset
from keras_steg.training.losses import choose_losses
from keras_steg.training.outputs import pooled_families
from keras_steg.training.preset import load_model

KERAS_MODELS = [
    name
    for name, entry in models.ARCHITECTURES.items()
    if inspect.signature(entry.build).return_annotation is keras.Model
]


@pytest.fixture(scope="module")
def g711_clips(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pcmu")
    build_dataset([corpus], folder, Recipe("pcmu", rates=(0.5,)), workers=1)
    return Clips.from_dataset(folder)


def scores(model, windows):
    return model(windows)["stego"].numpy()


@pytest.mark.parametrize(
    ("name", "arguments"), [*((name, {}) for name in KERAS_MODELS), ("bilstm_cnn", {"codec": "pcmu"})]
)
def test_contract(name, arguments, dataset, g711_clips, tmp_path):
    """Raw payloads in, log-odds out; plain compile and fit; the same after saving; only the declared fields count."""
    keras.utils.set_random_seed(0)
    model = models.ARCHITECTURES[name].build(**arguments)
    clips = Clips.from_dataset(dataset) if len(model.input.shape) == 3 else g711_clips
    windows = clips.windows(clips.codec.steps(1), 3)
    before = scores(model, windows)
    losses, _ = choose_losses(model, clips)
    model.compile("adam", losses)
    batches = make_dataset(clips, 1, 4, list(losses), families=pooled_families(model))
    history = model.fit(batches, steps_per_epoch=2, shuffle=False, verbose=0)
    after = scores(model, windows)
    assert np.isfinite(history.history["loss"]).all() and after.shape == (3,) and not np.array_equal(before, after)

    model.save(tmp_path / "model.keras")
    assert np.allclose(
        scores(keras.saving.load_model(tmp_path / "model.keras", compile=False), windows), after, atol=1e-5
    )
    if model.input.shape[1] is None:
        assert np.isfinite(scores(model, windows[:, : clips.codec.steps(0.1)])).all()
    if windows.ndim == 3:
        declared = np.isin(layout.FIELDS, models.ARCHITECTURES[name].fields or layout.FIELDS)
        assert np.array_equal(scores(model, layout.pack(layout.unpack(windows) * declared)), after)


def test_zero_padding_changes_no_score(frames):
    model, window = load_model("g729"), frames[None, :130]
    assert np.allclose(scores(model, np.pad(window, ((0, 0), (0, 200), (0, 0)))), scores(model, window), atol=1e-3)


@pytest.mark.parametrize("name", KERAS_MODELS)
def test_one_loss_and_one_array_of_labels_give_the_true_accuracy(name, frames, speech):
    keras.utils.set_random_seed(0)
    model = models.ARCHITECTURES[name].build()
    windows = (
        frames[:700].reshape(7, 100, 10)
        if len(model.input.shape) == 3
        else g711.encode(speech[8000:13600], "pcmu").reshape(7, -1)
    )
    labels, loss = np.array([0, 1, 1, 0, 1, 1, 1]), keras.losses.BinaryCrossentropy(from_logits=True)
    model.compile("adam", loss, metrics=["accuracy"], run_eagerly=True)
    before = scores(model, windows)
    assert "accuracy" in model.fit(windows, labels, verbose=0).history
    after = scores(model, windows)
    assert not np.array_equal(before, after)
    results = model.evaluate(windows, labels, batch_size=4, return_dict=True, verbose=0)
    assert results["accuracy"] == pytest.approx(np.mean((after > 0) == labels))
