import inspect

import keras
import numpy as np
import pytest

from keras_steg import Detector, models
from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import G729_VARIANTS
from keras_steg.codecs.g729 import layout
from keras_steg.data import Clips, Recipe, build_dataset, make_dataset
from keras_steg.layers import EvidencePooling, LogSpectrogram, Neighbours
from keras_steg.presets.rates import RATES
from keras_steg.training.fusing import fused
from keras_steg.training.losses import choose_losses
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
    model = getattr(models, f"build_{name}")(**arguments)
    clips = Clips.from_dataset(dataset) if len(model.input.shape) == 3 else g711_clips
    windows = clips.windows(clips.codec.steps(1), 3)
    before = scores(model, windows)
    losses, _ = choose_losses(model.output, clips)
    model.compile("adam", losses)
    history = model.fit(make_dataset(clips, 1, 4, list(losses)), steps_per_epoch=2, shuffle=False, verbose=0)
    after = scores(model, windows)
    assert np.isfinite(history.history["loss"]).all() and after.shape == (3,) and not np.array_equal(before, after)

    model.save(tmp_path / "model.keras")
    assert np.allclose(
        scores(keras.saving.load_model(tmp_path / "model.keras", compile=False), windows), after, atol=1e-5
    )
    if model.input.shape[1] is None:
        assert np.isfinite(scores(model, windows[:, : clips.codec.steps(0.1)])).all()
    if windows.ndim == 3:
        declared = np.isin(layout.FIELDS, models.ARCHITECTURES[name].fields)
        assert np.array_equal(scores(model, layout.pack(layout.unpack(windows) * declared)), after)


def test_cmferm_is_two_networks_and_an_or(frames, stego_frames):
    model, windows = load_model("cmferm"), frames[:400].reshape(4, 100, 10)
    cover, stego = model(windows), model(stego_frames[:400].reshape(windows.shape))
    assert np.array_equal(cover["pitch"], stego["pitch"]) and np.all(stego["qim"] > cover["qim"])
    assert np.array_equal(stego["stego"] > 0, (stego["qim"] > 0) | (stego["pitch"] > 0))


@pytest.mark.parametrize(
    ("arguments", "order"),
    [
        ({}, ["Bidirectional", "Conv1D"]),
        ({"use_cnn": False}, ["Bidirectional"]),
        ({"use_lstm": False}, ["Conv1D"]),
        ({"cnn_first": True}, ["Conv1D", "Bidirectional"]),
        ({"bidirectional": False}, ["LSTM", "Conv1D"]),
    ],
)
def test_bilstm_cnn_ablations(arguments, order):
    kinds = dict.fromkeys(type(layer).__name__ for layer in models.build_bilstm_cnn(**arguments).layers)
    assert [kind for kind in kinds if kind in ("Bidirectional", "LSTM", "Conv1D")] == order


@pytest.mark.filterwarnings("ignore:.*(libtensorflow_io|file system plugins)")
def test_the_stft_and_its_masking_against_tensorflow_io(speech):
    tfio = pytest.importorskip("tensorflow_io")
    samples = speech[8000:16000]
    expected = tfio.audio.spectrogram(samples.astype(np.float32), nfft=160, window=160, stride=80).numpy()[:99]
    assert np.allclose(LogSpectrogram("pcm16")(samples[None])[0], np.log(expected**2 + 1) / 2, atol=0.02)

    model = models.build_bilstm_cnn("pcmu", masking=20)
    keras.utils.set_random_seed(0)
    masking, ones = model.get_layer("masking"), np.ones((8, 99, 81), np.float32)
    assert 0.5 < np.mean(masking(ones, training=True)) < 1 == np.mean(masking(ones))
    model.compile("adam", {"stego": keras.losses.BinaryCrossentropy(from_logits=True)})
    assert np.isfinite(model.train_on_batch(g711.encode(samples, "pcmu").reshape(2, -1), {"stego": np.arange(2.0)}))


def test_pooling_finds_the_rate_from_true_likelihood_ratios():
    random = np.random.default_rng(0)
    carries = random.random((1, 5000, 2)) < [0.3, 0]
    evidence = (random.normal(carries) - 0.5).astype(np.float32)
    pooled = EvidencePooling(("qim", "pitch"))(evidence)
    assert float(pooled["rate"][0]) == pytest.approx(0.3, abs=0.03) and pooled["qim"][0] > 50 > 0 > pooled["pitch"][0]
    assert np.allclose(pooled["timeline"], np.log(1 - RATES + RATES * np.exp(pooled["evidence"])[..., None]), atol=1e-4)


def test_variants_are_pooled_apart_and_their_timeline_adds_up_to_the_score():
    evidence = np.random.default_rng(0).normal([0, 0.3, -2], 1, (4, 60, 3)).astype(np.float32)
    joined, apart = (EvidencePooling(names)(evidence) for names in (G729_VARIANTS, ("a", "b", "c")))
    assert np.allclose(joined["pitch"], np.logaddexp(apart["b"], apart["c"]) - np.log(2), atol=1e-3)
    assert np.allclose(joined["stego"], apart["stego"], atol=1e-3)
    from_timeline = np.logaddexp.reduce(np.sum(joined["timeline"], 1), -1) - np.log(len(RATES))
    assert np.allclose(from_timeline, np.stack([joined["qim"], joined["pitch"]], 1), atol=1e-3)


def test_rates_with_few_carriers_weigh_less():
    pooling = EvidencePooling(("qim",), fewest_carriers=10)
    short, long = (pooling(np.zeros((1, steps, 1), np.float32)) for steps in (10, 500))
    assert float(short["rate"][0]) == pytest.approx(np.average(RATES, weights=RATES**2))
    assert float(long["rate"][0]) == pytest.approx(RATES.mean())
    assert float(short["stego"][0]) == pytest.approx(0, abs=1e-5)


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


def test_zero_padding_changes_no_score(frames):
    model, window = load_model("g729"), frames[None, :130]
    assert np.allclose(scores(model, np.pad(window, ((0, 0), (0, 200), (0, 0)))), scores(model, window), atol=1e-3)


@pytest.mark.parametrize("length", [10, 11, 239, 241, 3000])
def test_predict_takes_any_length(frames, length):
    outputs = Detector.from_preset("g729").predict(frames[None, :length])
    assert set(outputs) == {"stego", "qim", "pitch", "rate"}
    assert all(values.shape == (1,) and values.dtype == np.float32 for values in outputs.values())
    assert outputs["stego"][0] < 2
