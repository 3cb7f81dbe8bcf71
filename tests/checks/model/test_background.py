"""Music, noise and silence: embedding there is never clean, and innocent sounds are never stego."""

import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from judging import coded, judged, melody, sine

from keras_steg.codecs import CODECS
from keras_steg.data.nonspeech import synthesise
from keras_steg.embed import Scheme, embed
from keras_steg.presets.config import SHIPPED, read_config, write_config
from keras_steg.presets.thresholds import Thresholds

SOUNDS = {
    "music": melody(6, sine),
    "noise": np.convolve(np.random.default_rng(0).normal(0, 50, 48_000), 0.97 ** np.arange(150), "same"),
    "tone": 3000 * sine(np.arange(48_000) * 425 / 8000),
    "silence": np.zeros(48_000),
}


def calls(speech, sound, codec, method, rate=1.0):
    """Five seconds of talk and then the sound: clean, and with embedding in the last five seconds."""
    audio = np.rint(np.concatenate([speech[:40_000], sound])).astype(np.int16)
    cover, stego = coded(audio, codec), embed(audio, Scheme(method, rate, codec=codec)).payload
    start = CODECS[codec].steps(6)
    return cover, np.concatenate([cover[:start], stego[start:]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("codec", "method", "sound"),
    [*product(["g729"], ["qim", "pitch"], SOUNDS), *product(["pcmu", "pcma"], ["lsb"], ["music", "noise", "tone"])],
)
def test_full_rate_embedding_is_found_and_placed(speech, sound, codec, method):
    cover, stego = calls(speech, SOUNDS[sound], codec, method)
    clean, record = judged(cover, codec), judged(stego, codec)
    assert clean["verdict"] == "clean" and "s of music, noise or silence" in clean["reason"]
    assert (record["verdict"], record["method"]) == ("stego", method)
    assert record["spans"] == [pytest.approx([6, 11], abs=0.5)]


@pytest.mark.parametrize("sound", ["music", "silence"])
@pytest.mark.parametrize(("codec", "method"), [("g729", "qim"), ("g729", "pitch"), ("pcmu", "lsb"), ("pcma", "lsb")])
def test_embedding_at_a_middling_rate_is_not_clean(speech, sound, codec, method):
    _, stego = calls(speech, SOUNDS[sound], codec, method, 0.4)
    assert judged(stego, codec)["verdict"] in ("stego", "inconclusive")


@pytest.mark.parametrize("codec", ["pcmu", "pcma", "pcm16"])
def test_a_few_packets_of_bits_in_digital_silence_raise_a_doubt(speech, codec):
    gain = 1 / 16 if codec == "pcm16" else 1  # or its own noise would leave matching in doubt
    call = coded(np.concatenate([gain * speech, np.zeros(16_000)]), codec)
    assert judged(call, codec)["verdict"] == "clean"
    call[248_000:248_480] = embed(call[248_000:248_480], Scheme("lsb")).payload
    record = judged(call, codec)
    assert record["verdict"] == "inconclusive" and "flickers in the silence at 31.0 s" in record["reason"]


def test_a_muted_start_from_another_encoder_is_clean(data):
    paths = sorted((data / "g729-train-covers/annex-a-float").iterdir())
    payloads = [CODECS["g729"].from_bytes(path.read_bytes()) for path in paths]
    muted = [frames for frames in payloads if len(frames) > 900 and CODECS["g729"].rules.silent(frames[20:150]).all()][
        :10
    ]
    assert [judged(frames)["verdict"] for frames in muted] == ["clean"] * 10


@pytest.mark.parametrize("codec", ["pcmu", "pcma"])
@pytest.mark.parametrize("level", [150, 800, 6000])
@pytest.mark.parametrize("wave", [lambda phase: np.sign(phase - 0.5), lambda phase: 2 * phase - 1])
def test_synthetic_music_is_no_finding(speech, codec, level, wave):
    call = coded(np.concatenate([speech[:24_000], melody(8, wave, level, level)]), codec)
    assert judged(call, codec)["verdict"] in ("clean", "inconclusive")


@pytest.mark.parametrize("codec", ["pcmu", "pcma", "pcm16"])
def test_tones_and_an_idle_line_inside_speech_are_no_finding(speech, codec):
    step, call = {"pcmu": 8, "pcma": 16, "pcm16": 1}[codec], speech[:120_000].astype(float)
    call[12_000:24_000] = 4000 * np.sin(np.pi * np.arange(12_000) / 4 + 0.3)
    call[44_000:56_000] = np.arange(12_000) % 160 * 50 - 4000
    call[76_000:88_000] = np.random.default_rng(0).normal(2.5 * step + (codec == "pcma") * 8, 0.4 * step, 12_000)
    assert judged(coded(call, codec), codec)["verdict"] in ("clean", "inconclusive")


@pytest.mark.parametrize("seed", [238, 453, 933, 1010, 1033, 1043, 1063, 1110, 5302, 5507])
def test_sweeps_buzzes_and_tones_that_look_like_pulses_or_gains_are_no_finding(speech, seed):
    sound = coded(synthesise(80_000, np.random.default_rng(seed)), "g729")
    assert judged(np.concatenate([coded(speech[:40_000], "g729"), sound]))["verdict"] in ("clean", "inconclusive")


def test_a_sound_that_is_steady_without_being_a_clear_tone_is_no_finding():
    assert judged(coded(synthesise(64_000, np.random.default_rng(4366)), "g729"))["verdict"] == "inconclusive"


def test_only_a_steady_sound_repeats_its_codewords(frames):
    sounds = [coded(SOUNDS[name], "g729") for name in ("tone", "noise")]
    tone, noise, talk = CODECS["g729"].rules.steady(np.stack([*sounds, frames[:600]])).mean(1)
    assert max(noise, talk) < 0.1 and tone > 0.3


@pytest.mark.parametrize("method", ["pulse", "gain"])
def test_pulses_and_gains_in_noise_are_found(speech, method):
    _, stego = calls(speech, SOUNDS["noise"], "g729", method)
    assert judged(stego)["method"] == method


def test_a_preset_without_thresholds_for_it_only_doubts(speech, tmp_path):
    folder = shutil.copytree(SHIPPED / "g729", tmp_path / "old")
    config = read_config(folder)
    # The speech scores about 1, more or less with the processor, and the music is odd even by a threshold of 12.
    write_config(folder, replace(config, thresholds=Thresholds(8.0, 0.005, dict.fromkeys(config.families, 0.02))))
    cover, stego = calls(speech, SOUNDS["music"], "g729", "qim")
    assert [judged(call, preset=folder)["verdict"] for call in (cover, stego)] == ["clean", "inconclusive"]


@pytest.mark.parametrize("codec", ["pcmu", "pcma"])
def test_loud_white_noise_is_skipped(speech, codec):
    noise = np.random.default_rng(0).normal(0, 7000, 240_000).clip(-32000, 32000)
    record = judged(coded(np.concatenate([speech[:40_000], noise]), codec), codec)
    assert record["verdict"] == "inconclusive" and record["coverage"]["skipped"] > 10


@pytest.mark.parametrize("level", [30, 300, 1500])
def test_noise_that_drowns_the_lowest_bit_is_not_analysed(speech, level):
    _, stego = calls(speech, np.random.default_rng(0).normal(0, level, 48_000), "pcm16", "lsb")
    record = judged(stego, "pcm16")
    assert record["verdict"] == "inconclusive" and record["coverage"]["skipped"] > 4


def test_a_slow_drift_between_two_levels_is_analysed(speech):
    drift = 4 + 3 * sine(np.arange(40_000) * 50 / 8000)
    assert judged(coded(np.concatenate([speech[:40_000], drift]), "pcmu"), "pcmu")["verdict"] == "clean"


@pytest.mark.parametrize(("method", "family"), [("pulse", "pulse"), ("pulse-search", "pulse"), ("gain", "gain")])
def test_pulses_and_gains_are_found_in_speech_and_in_silence(speech, method, family):
    in_speech = embed(speech[:160_000], Scheme(method, 0.6)).payload
    rate_error = 0.3 if method == "pulse-search" else 0.15  # its evidence is faint for this talker
    _, in_silence = calls(speech, SOUNDS["silence"], "g729", method)
    for call, rate in ((in_speech, 0.6), (in_silence, 1)):
        record = judged(call)
        assert (record["verdict"], record["method"]) == ("stego", family)
        assert record["rate"] == pytest.approx(rate, abs=rate_error)


def test_a_clean_verdict_names_the_family_that_its_preset_cannot_see(speech):
    cover = coded(speech, "g729")
    default, fast = judged(cover), judged(cover, preset="g729-fast")
    assert (default["verdict"], fast["verdict"]) == ("clean", "clean")
    assert "no pulse at" in default["reason"] and "can't rule out" not in default["reason"]
    assert "no pulse" not in fast["reason"] and "can't rule out pulse" in fast["reason"]
