import inspect
import warnings
from functools import cache

import keras
import numpy as np
import pytest

from keras_steg import InputError, models
from keras_steg.codecs import G729
from keras_steg.codecs.g729 import layout
from keras_steg.data import Clips, Recipe, build_dataset, make_dataset
from keras_steg.presets.model_input import ModelInput
from keras_steg.training import architecture
from keras_steg.training.adapting import possible_codecs
from keras_steg.training.losses import choose_losses
from keras_steg.training.outputs import pooled_families
from keras_steg.training.preset import load_model

KERAS_MODELS = [
    name
    for name, entry in models.ARCHITECTURES.items()
    if inspect.signature(entry.build).return_annotation is keras.Model
]


@pytest.fixture(scope="module")
def clips_of(corpus, dataset, tmp_path_factory):
    @cache
    def clips(codec):
        if codec is G729:
            return Clips.from_dataset(dataset)
        folder = tmp_path_factory.mktemp(codec.name)
        build_dataset([corpus / "talker1"], folder, Recipe(codec.name, rates=(0.5,)), workers=1)
        return Clips.from_dataset(folder)

    return clips


def scores(model, windows):
    return model(windows)["stego"].numpy()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments"), [*((name, {}) for name in KERAS_MODELS), ("bilstm_cnn", {"codec": "pcmu"})]
)
def test_contract(name, arguments, clips_of):
    """Payloads in, log-odds out; either way of fitting; the same from its architecture; only declared fields count."""
    keras.utils.set_random_seed(0)
    model = models.ARCHITECTURES[name].build(**arguments)
    codec = possible_codecs(model)[0]
    clips, taken = clips_of(codec), ModelInput.taking(model.input.dtype, codec)
    seconds = 1 if model.input.shape[1] else 0.1
    windows, labels = taken.of(clips.windows(codec.steps(seconds), 7)), np.array([0, 1, 1, 0, 1, 1, 1])
    start = scores(model, windows)

    losses, _ = choose_losses(model, clips)
    model.compile("adam", losses, run_eagerly=True)  # tracing would take longer than these few steps
    batches = make_dataset(clips, seconds, 4, list(losses), families=pooled_families(model), rows=taken.reads_rows)
    assert np.isfinite(model.fit(batches, steps_per_epoch=1, shuffle=False, verbose=0).history["loss"]).all()
    before = scores(model, windows)

    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True), metrics=["accuracy"], run_eagerly=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Gradients do not exist")
        assert "accuracy" in model.fit(windows, labels, verbose=0).history
    after = scores(model, windows)
    assert after.shape == (7,) and not np.array_equal(start, before) and not np.array_equal(before, after)
    results = model.evaluate(windows, labels, return_dict=True, verbose=0)
    assert results["accuracy"] == pytest.approx(np.mean((after > 0) == labels))

    copy = architecture.from_json(architecture.to_json(model))
    copy.set_weights(model.get_weights())
    assert np.allclose(scores(copy, windows), after, atol=1e-5)
    if codec is G729:
        declared = np.isin(layout.FIELDS, models.ARCHITECTURES[name].fields_read(arguments, codec))
        assert np.array_equal(scores(model, layout.pack(layout.unpack(windows) * declared)), after)


@pytest.mark.slow
def test_zero_padding_changes_no_score(frames):
    model, window = load_model("g729"), frames[None, :130]
    assert np.allclose(scores(model, np.pad(window, ((0, 0), (0, 200), (0, 0)))), scores(model, window), atol=1e-3)


def test_a_model_of_levels_refuses_a_codec_without_them():
    with pytest.raises(InputError, match="g722 lacks: try bit_net"):
        models.build_residual_net("g722")
