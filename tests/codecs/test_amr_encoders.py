import numpy as np
import pytest
import soxr

from keras_steg.codecs import CODECS
from keras_steg.codecs.amr_common import libraries
from keras_steg.codecs.amr_common.frames import NO_DATA
from keras_steg.codecs.amr_common.steering import LagSteering, SpectrumSteering
from keras_steg.embed import Scheme, embed, extract
from keras_steg.embed.cost import segmental_snr

BOTH = [CODECS["amr"], CODECS["amr-wb"]]
both = pytest.mark.parametrize("codec", BOTH, ids=lambda codec: codec.name)
needs_libraries = pytest.mark.skipif(
    not all(libraries.available(codec.types) for codec in BOTH), reason="needs opencore-amr and vo-amrwbenc"
)


@pytest.fixture
def sentence(speech, codec):
    return soxr.resample(speech[8000:40000] // 2, 8000, codec.sample_rate)


def snr(codec, sentence, frames):
    wanted, played = codec.aligned(sentence, codec.decode(frames))
    return segmental_snr(wanted, played, codec.sample_rate)


@pytest.mark.slow
@needs_libraries
@both
def test_it_sounds_as_good_as_the_library_in_every_mode_and_across_changes(codec, sentence):
    for modes in [*range(codec.types.sid), np.arange(200) // 7 % codec.types.sid]:
        peer = snr(codec, sentence, libraries.encode(codec.types, sentence, modes))
        assert peer > 4
        assert snr(codec, sentence, codec.own_encoder().encode(sentence, modes=modes)) > peer - 0.5, modes


@both
def test_lags_are_steered_in_every_mode_and_around_pauses(codec, sentence):
    random = np.random.default_rng(0)
    modes = np.resize([*range(codec.types.sid), NO_DATA], 20).repeat(10)
    carriers = random.random(200) < 0.8
    bits = random.integers(2, size=(carriers.sum(), 4))
    read = codec.parse(codec.own_encoder().encode(sentence, [LagSteering(carriers, bits)], modes))
    assert np.array_equal(read.frame_type, modes)
    assert np.array_equal(read.lags[carriers & read.speech] % 2, bits[read.speech[carriers]])


@both
@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        np.zeros(3201),
        np.full(3200, -32768),
        np.tile([32767, -32768], 1600),
        np.arange(8000) * 9973 % 65536,
    ],
    ids=["nothing", "silence", "offset", "full-scale", "noise"],
)
def test_any_signal_carries_its_bits(codec, samples):
    scheme = Scheme("qim+pitch+" + {"amr": "geiser", "amr-wb": "pulse"}[codec.name], codec=codec.name)
    bits = np.random.default_rng(0).integers(2, size=9000, dtype=np.uint8)
    embedding = embed(samples.astype(np.int16), scheme, bits)
    assert len(embedding.payload) == codec.steps_for(samples)
    assert np.array_equal(extract(embedding.payload, scheme), bits[: embedding.capacity])


@both
def test_the_spectrum_is_steered_only_in_the_main_mode(codec, sentence):
    with pytest.raises(ValueError, match="can be steered only at 12"):
        codec.own_encoder().encode(sentence, [SpectrumSteering(np.ones(200, bool), np.ones((200, 5)))], modes=0)


@pytest.mark.slow
@needs_libraries
@both
def test_every_encoder_of_a_data_set_gives_valid_frames(codec, sentence):
    paused = np.concatenate([sentence, np.zeros(codec.sample_rate, np.int16), sentence])
    for name in codec.encoders:
        random = np.random.default_rng(0)
        frames = np.stack([codec.draw_encoder([name], False, random)[1](paused) for _ in range(4)])
        assert codec.framing.valid(frames).all()
        by_clip = codec.parse(frames).frame_type
        types = set(by_clip.ravel())
        if name.endswith("mixed"):
            assert len(types) > 4 and NO_DATA in types
        elif name.endswith("any"):
            modes = [set(clip[codec.types.speech(own)]) for clip, own in zip(by_clip, frames, strict=True)]
            assert all(len(own) == 1 for own in modes) and len(set.union(*modes)) > 1
        else:
            assert types == {codec.main_mode}
    assert codec.draw_encoder(["debian"], True, random)[0] == "own"


@pytest.mark.parametrize(
    ("name", "codec", "method", "bits"),
    [
        ("geiser-020", "amr", "geiser", 2),
        ("miao-030", "amr", "miao", 2),
        ("qim-030", "amr", "qim", 1),
        ("pitch-mixed-100", "amr", "pitch", 1),
        ("wb-pitch-030", "amr-wb", "pitch", 1),
        ("wb-qim-030", "amr-wb", "qim", 1),
        ("wb-pulse-030", "amr-wb", "pulse", 1),
    ],
)
def test_extractors_read_what_other_encoders_hid(data, name, codec, method, bits):
    codec = CODECS[codec]
    clip = min((data / "amr-bench" / name).iterdir())
    frames, _ = codec.framing.split(clip.read_bytes().removeprefix(codec.file.signature))
    truth = np.load(data / "amr-bench" / "truth" / f"{name}.npz")["symbols"][: len(frames)]
    carriers = codec.types.speech(frames) & (truth[:, 0] >= 0)
    read = extract(frames[carriers], Scheme(method, codec=codec.name)).reshape(-1, bits)
    assert np.array_equal(read @ 2 ** np.arange(bits)[::-1], truth[carriers].ravel())


@needs_libraries
@both
def test_the_decoder_stays_in_step_through_a_long_tone(codec):
    tone = (25000 * np.sin(2 * np.pi * 1000 * np.arange(8 * codec.sample_rate) / codec.sample_rate)).astype(np.int16)
    assert snr(codec, tone, codec.encode(tone)) > 12  # in AMR-WB, -1 dB without the limit on the pitch gain


@both
def test_the_rules_know_digital_silence_and_tones_from_speech(codec, sentence):
    tone = 8000 * np.sin(2 * np.pi * 400 * np.arange(len(sentence)) / codec.sample_rate)
    windows = np.stack([codec.encode(sound.astype(np.int16)) for sound in (sentence, 0 * sentence, tone)])
    (speech_silent, silence_silent, _), (speech_steady, _, tone_steady) = (
        rule(windows).mean(1) for rule in (codec.rules.silent, codec.rules.steady)
    )
    assert speech_silent < 0.3 and silence_silent > 0.9
    assert speech_steady < 0.3 and tone_steady > 0.8
