"""What the shipped presets make of speech."""

import numpy as np
import pytest
from judging import coded, judged

import keras_steg
from keras_steg.checks.model.scoring import speech_finder
from keras_steg.codecs import CODECS
from keras_steg.codecs.g729.layout import FIELDS
from keras_steg.data.nonspeech import synthesise
from keras_steg.embed import Scheme, embed
from keras_steg.formats.files.codewords import format_codewords

SHIPPED_CODECS = ["g729", "pcmu", "pcma", "pcm16"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "rate", "named"),
    [
        ("qim", 0.2, "qim"),
        ("qim-search", 1, "qim"),
        ("pitch", 0.2, "pitch"),
        ("pitch-parity", 0.5, "pitch"),
        ("qim+pitch", 0.5, "qim+pitch"),
    ],
)
def test_each_g729_method_is_found_and_named(speech, method, rate, named):
    record = judged(embed(speech, Scheme(method, rate, 1)).payload)
    assert (record["verdict"], record["method"]) == ("stego", named)


@pytest.mark.parametrize(("codec", "gain"), [("pcmu", 1), ("pcma", 1), ("pcm16", 1 / 16)])
def test_lsb_is_found_and_its_cover_is_not_flagged(speech, codec, gain):
    cover = coded(gain * speech, codec)
    assert judged(cover, codec)["verdict"] == "clean"
    record = judged(embed(cover, Scheme("lsb", 0.3)).payload, codec)
    assert (record["verdict"], record["method"]) == ("stego", "lsb")


@pytest.mark.parametrize("gain", [1, 1 / 16])
def test_16_bit_samples_are_never_clean_at_the_full_rate(speech, gain):
    cover = coded(gain * speech, "pcm16")
    assert judged(embed(cover, Scheme("lsb")).payload, "pcm16")["verdict"] == "stego"
    assert judged(embed(cover, Scheme("lsb-matching")).payload, "pcm16")["verdict"] != "clean"


@pytest.mark.parametrize("rate", [0.3, 0.6, 1.0])
@pytest.mark.parametrize(("codec", "method"), [("g729", "qim"), ("pcmu", "lsb")])
def test_a_finding_tells_the_rate_and_the_bytes(speech, codec, method, rate):
    embedding = embed(coded(speech[:120_000], codec), Scheme(method, rate, 2))
    (finding,) = judged(embedding.payload, codec)["findings"]
    assert finding["rate"] == pytest.approx(rate, abs=0.12)
    assert finding["bytes"] == pytest.approx(embedding.capacity / 8, rel=0.3)


def test_where_noise_hides_the_lowest_bit(speech):
    record = judged(coded(speech // 2 + np.random.default_rng(0).normal(0, 300, len(speech)), "pcm16"), "pcm16")
    assert record["verdict"] == "inconclusive" and "lsb matching can't be ruled out" in record["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("codec", SHIPPED_CODECS)
def test_what_is_not_speech_is_inconclusive(codec):
    time, random = np.arange(80000) / 8000, np.random.default_rng(0)
    dial_tone = 4000 * (np.sin(2 * np.pi * 350 * time) + np.sin(2 * np.pi * 440 * time))
    for audio in (0 * time, random.normal(0, 0.7, 80000), random.normal(0, 2000, 80000), dial_tone):
        record = judged(coded(audio, codec), codec)
        assert record["verdict"] == "inconclusive" and "too little speech" in record["reason"]
    verdicts = {judged(coded(synthesise(40000, random), codec), codec)["verdict"] for _ in range(20)}
    assert verdicts <= {"inconclusive", "clean"}


@pytest.mark.parametrize(("codec", "method"), [("g729", "qim"), ("g729", "pitch"), ("pcma", "lsb")])
@pytest.mark.slow
def test_ten_seconds_in_ten_minutes(speech, codec, method):
    steps, call = CODECS[codec].steps, np.concatenate([coded(speech, codec)] * 20)
    assert judged(call, codec)["verdict"] == "clean"
    stego = embed(speech, Scheme(method, codec=codec)).payload
    call[steps(307) : steps(317)] = stego[steps(7) : steps(17)]
    (span,) = judged(call, codec)["spans"]
    assert span == pytest.approx([307, 317], abs=1)


@pytest.mark.parametrize(
    ("codec", "method", "segment"),
    [("g729", "qim", 2), ("g729", "qim", 13), ("pcmu", "lsb", 160), ("pcma", "lsb", 166)],
)
def test_segments_of_one_packet_are_analysed(speech, codec, method, segment):
    cover = coded(speech[:80_000], codec)[: segment * (CODECS[codec].steps(10) // segment)]
    record = judged(cover, codec, segment=segment)
    assert record["coverage"]["analysed"] >= 0.95 * record["seconds"]
    assert "too broken up" in record["reason"] if segment == 2 else record["verdict"] == "clean"
    assert judged(embed(cover, Scheme(method)).payload, codec, segment=segment)["verdict"] == "stego"


def test_a_model_of_whole_windows_skips_what_is_too_short_for_it(frames):
    record = judged(frames, preset="cmferm", segment=20)
    assert record["verdict"] == "inconclusive"
    assert record["coverage"]["skipped_because"] == {"segments too short for the model": 30.0}


def test_codeword_text_needs_a_model_that_can_use_it(write, stego_frames):
    path = write("a.txt", format_codewords(stego_frames, 5))
    (record,) = keras_steg.scan(path)
    assert record["verdict"] == "unsupported" and f"needs fields that the file lacks: {FIELDS[0]}" in record["reason"]
    assert keras_steg.scan(path, preset="cmferm")[0]["verdict"] == "stego"


def test_a_papers_model_borrows_the_cheapest_finder_of_speech():
    assert judged(coded(np.zeros(80000), "g729"), preset="cmferm")["verdict"] == "inconclusive"
    assert speech_finder("g729").folder.name == "g729-fast"


@pytest.mark.parametrize("codec", ["pcmu", "pcma"])
def test_a_clean_verdict_rules_out_no_rate_that_it_would_miss(speech, codec):
    stego = embed(coded(np.tile(speech, 2), codec), Scheme("lsb", 0.1, codec=codec)).payload
    assert "no lsb at a rate of 10%" not in judged(stego, codec)["reason"]
