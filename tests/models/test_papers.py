import keras
import numpy as np
import pytest

from keras_steg import models
from keras_steg.codecs import CODECS, g711
from keras_steg.codecs.g729 import layout, tables
from keras_steg.embed import Scheme, embed
from keras_steg.errors import InputError
from keras_steg.layers import LogSpectrogram
from keras_steg.models.field_input import FieldsFromBits, bit_places
from keras_steg.training.preset import load_model


def test_cmferm_is_two_networks_and_an_or(frames, stego_frames):
    model, windows = load_model("cmferm"), frames[:400].reshape(4, 100, 10)
    cover, stego = model(windows), model(stego_frames[:400].reshape(windows.shape))
    assert np.array_equal(cover["pitch"], stego["pitch"]) and np.all(stego["qim"] > cover["qim"])
    assert np.array_equal(stego["stego"] > 0, (stego["qim"] > 0) | (stego["pitch"] > 0))


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("reading", ["decoded", "wide", "max_pooling"])
def test_each_reading_of_cmferm_keeps_its_two_networks_apart(reading, frames, stego_frames):
    keras.utils.set_random_seed(0)
    model = models.build_cmferm(embedding=0, **{"decoded": False, "wide": False, reading: True})
    cover, stego = (model(some[:400].reshape(4, 100, 10), training=True) for some in (frames, stego_frames))
    assert np.array_equal(cover["pitch"], stego["pitch"]) and not np.array_equal(cover["qim"], stego["qim"])


def test_the_decoded_reading_of_cmferm_reads_the_codecs_own_vectors_and_lags(frames):
    model = models.build_cmferm(embedding=0, decoded=True)
    parts = keras.Model(model.input, [model.get_layer(name).output for name in ("codebook2", "lags")])
    vectors, lags = (np.asarray(part[0]) for part in parts(frames[None]))
    codebook = tables.LSF_CODEBOOKS[1]
    unscaled = vectors * codebook.std(0) + codebook.mean(0)
    assert np.allclose(unscaled, codebook[layout.unpack(frames, ["L2"])[:, 0]], atol=1e-6)
    assert np.array_equal(lags, layout.lags(frames))
    assert not model.get_layer("codebook2").trainable_weights


@pytest.mark.parametrize("name", [name for name, codec in CODECS.items() if codec.fields])
def test_the_peers_input_stage_reads_the_fields_as_the_codec_does(name):
    codec = CODECS[name]
    frames = np.random.default_rng(0).integers(256, size=(2, 50, codec.step_bytes), dtype=np.uint8)
    assert np.array_equal(FieldsFromBits(bit_places(codec, codec.fields))(frames), codec.unpack(frames, codec.fields))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("csw", {"fields": ["lag1"]}), ("fcem", {"fields": ["lag1"]}), ("eqvs", {"groups": [["lsf1"], ["lag1"]]})],
)
def test_a_peer_takes_another_codec_and_reads_only_its_fields(name, arguments):
    build, amr = models.ARCHITECTURES[name].build, CODECS["amr"]
    with pytest.raises(InputError, match="amr has no field"):
        build("amr")
    keras.utils.set_random_seed(0)
    bits = np.zeros((3, 100, 8 * amr.step_bytes), bool)
    read, unread = bit_places(amr, ["lag1", "lag2"])
    bits[1, :, unread] = bits[2, :, read] = True
    plain, with_unread, with_read = build("amr", **arguments)(np.packbits(bits, -1))["stego"].numpy()
    assert with_unread == pytest.approx(plain, abs=1e-6) and with_read != pytest.approx(plain, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("short", "in_full"),
    [
        ({}, {"decoded": True, "wide": True}),
        ({"embedding": 0}, {"embedding": 0, "decoded": False, "wide": False}),
        ({"decoded": False}, {"embedding": 16, "decoded": False, "wide": False}),
        ({"embedding": 8}, {"embedding": 8, "decoded": False, "wide": False}),
    ],
)
def test_cmferm_is_decoded_and_wide_unless_an_embedding_is_given(short, in_full):
    assert models.build_cmferm(**short).count_params() == models.build_cmferm(**in_full).count_params()


@pytest.mark.parametrize(
    ("name", "fields", "outputs"),
    [("cmferm", {"qim": ["lsf"], "pulse": ["pulses"]}, {"qim", "pulse"}), ("bilstm_cnn", ["lsf", "pulses"], set())],
)
def test_the_papers_models_take_amr_by_its_kinds_of_field(name, fields, outputs):
    build = models.ARCHITECTURES[name].build
    with pytest.raises(InputError, match="`fields`"):
        build(codec="amr")
    model = build(codec="amr", embedding=2, fields=fields)
    assert model.input.shape == (None, None, 32) and set(model.output) == {"stego", *outputs}
    assert sum(isinstance(layer, keras.layers.Embedding) for layer in model.layers) == 5 + 40


def test_the_pairs_that_a_peer_reads_are_the_two_pulses_of_each_track(speech):
    frames = CODECS["amr"].encode(speech[8000:16000])[None]
    model = models.build_bilstm_cnn("amr", embedding=2, fields=["lag", "pulse_pairs"])
    pairs = keras.Model(model.input, model.get_layer("codewords_pulse_pairs_unpack").output)(frames).numpy()
    positions = CODECS["amr"].parse(frames).pulse_positions
    coincide = (positions[..., :5] == positions[..., 5:]).reshape(pairs.shape)
    assert coincide.any() and np.array_equal(pairs // 8 == pairs % 8, coincide)


@pytest.mark.parametrize("arguments", [{"fields": ["L1"]}, {"fields": {"qim": ["L1"]}, "decoded": True}])
def test_cmferm_refuses_fields_that_it_cannot_use(arguments):
    with pytest.raises(InputError, match="`fields`"):
        models.build_cmferm(**arguments)


@pytest.mark.parametrize(
    ("name", "family", "method"), [("pulse_pairs", "pulse", "geiser"), ("pitch_differences", "pitch", "pitch")]
)
def test_the_classical_detectors_for_amr_learn_their_method(name, family, method, speech):
    cover, stego = (embed(speech, Scheme(method, rate, codec="amr")).payload.reshape(30, 50, 32) for rate in (0, 1))
    with pytest.raises(InputError, match="which amr-wb lacks"):
        models.ARCHITECTURES[name].build("amr-wb")
    model = models.ARCHITECTURES[name].build()
    model.fit(family, [cover[:20], stego[:20]], np.repeat([0, 1], 20), seed=0)
    of_cover, of_stego = (model.predict(windows[20:])[family] for windows in (cover, stego))
    assert np.mean(of_stego > of_cover) >= 0.8
