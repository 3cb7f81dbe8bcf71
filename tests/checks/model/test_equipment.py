"""What T1 lines and relays do to a call is noted, and is no finding."""

import shutil
import struct
from dataclasses import replace

import numpy as np
import pytest
from judging import coded, judged

import keras_steg
from keras_steg.checks.model import levels
from keras_steg.codecs import PCMA
from keras_steg.codecs.g729.layout import FIELDS
from keras_steg.embed import Scheme, embed
from keras_steg.formats.files.codewords import format_codewords
from keras_steg.presets.config import SHIPPED, read_config, write_config


def robbed(codes, signalling, phases=(0,)):
    codes = codes.copy()
    for phase in phases:
        codes[phase::6] = codes[phase::6] & 0xFE | np.resize(signalling, len(codes[phase::6]))
    return codes


LINES = {
    "constant": lambda codes: robbed(codes, [1]),
    "alternating": lambda codes: robbed(codes, [0, 1]),
    "changing": lambda codes: robbed(codes, np.repeat([[0, 1, 0, 1], [1, 1, 1, 1]], 33, 0).ravel()),
    "three hops": lambda codes: robbed(codes, [1, 0, 0, 1], (0, 1, 4)),
    "slipping": lambda codes: np.delete(robbed(codes, [0]), np.arange(0, len(codes), 1700)),
}


def kinds(record):
    return [note["kind"] for note in record["notes"]]


@pytest.mark.parametrize("line", LINES)
def test_robbed_bits_are_noted_and_the_other_samples_judged(speech, line):
    cover = coded(speech[:120_000], "pcmu")
    record = judged(LINES[line](cover), "pcmu")
    assert record["verdict"] == "clean" and kinds(record) == ["robbed-bits"]
    hidden_before = LINES[line](embed(cover, Scheme("lsb", 0.4)).payload)
    hidden_after = embed(LINES[line](cover), Scheme("lsb", 0.4)).payload
    assert [judged(call, "pcmu")["verdict"] for call in (hidden_before, hidden_after)] == ["stego"] * 2


def test_a_preset_that_robbed_bits_mislead_skips_them(speech, tmp_path):
    folder = shutil.copytree(SHIPPED / "pcmu", tmp_path / "old")
    config = read_config(folder)
    write_config(folder, replace(config, thresholds=replace(config.thresholds, ignores_robbed_bits=False)))
    record = judged(LINES["constant"](coded(speech[:40_000], "pcmu")), "pcmu", folder)
    assert record["verdict"] == "inconclusive" and record["coverage"]["skipped_because"] == {"robbed bits": 5.0}


def test_other_sounds_are_not_taken_for_robbed_bits(speech):
    random, time = np.random.default_rng(0), np.arange(240_000)
    tones = [3000 * np.sin(np.pi * time / period) + random.normal(0, 20, len(time)) for period in (2, 3, 4, 6, 12)]
    for audio in (speech, speech / 100, 0 * time, random.normal(0, 4, len(time)), *tones):
        assert not levels.robbed(coded(audio, "pcmu").reshape(-1, 8000)).any()


def swapped(frames, share, seed):
    packets = frames.reshape(-1, 2, 10)
    arrival = np.arange(len(packets)) + 1.5 * (np.random.default_rng(seed).random(len(packets)) < share)
    return packets[arrival.argsort()].reshape(-1, 10)


@pytest.mark.parametrize("seed", range(3))
def test_packets_that_were_swapped_and_renumbered(frames, stego_frames, seed):
    record = judged(swapped(frames, 0.25, seed))
    assert record["verdict"] == "inconclusive" and kinds(record) == ["reordered-packets"]
    assert judged(swapped(stego_frames, 0.25, seed))["verdict"] == "stego"


@pytest.mark.parametrize("rate", [0.1, 0.2, 0.4])
def test_embedding_is_not_taken_for_swapped_packets(frames, rate):
    record = judged(embed(frames, Scheme("qim", rate)).payload)
    assert record["verdict"] == "stego" and not record["notes"]


def in_turn(payloads, steps):
    """As from a relay that sends on a packet of each source in turn."""
    packets = [payload.reshape(-1, steps, *payload.shape[1:]) for payload in payloads]
    return np.stack(packets, 1).reshape(-1, *payloads[0].shape[1:])


def test_a_relay_that_mixes_up_sources_of_amr(speech):
    frames = coded(speech[:160_000], "amr")
    record = judged(in_turn([frames[:500], frames[500:]], 1), "amr", packet=1)
    assert record["verdict"] == "inconclusive" and kinds(record) == ["reordered-packets"]


@pytest.mark.slow
@pytest.mark.parametrize("turn", [3, 4, 5, 8, 10])
@pytest.mark.parametrize(("codec", "packet_frames"), [("g729", 2), ("amr", 1)])
def test_sources_that_take_turns_of_several_packets(speech, codec, packet_frames, turn):
    packets = coded(speech[:153_600], codec)
    call = in_turn(np.split(packets, 2), turn * packet_frames)
    assert judged(call, codec, packet=packet_frames)["verdict"] != "stego"


@pytest.mark.parametrize(("sources", "packet_frames"), [(2, 1), (2, 2), (2, 3), (3, 2)])
def test_a_relay_that_mixes_up_sources(frames, stego_frames, sources, packet_frames):
    def mixed(payload):
        call = in_turn([payload[1000 * source :][:600] for source in range(sources)], packet_frames)
        return judged(call, packet=packet_frames)

    record = mixed(frames)
    assert record["verdict"] == "inconclusive" and kinds(record) == ["reordered-packets"]
    assert mixed(stego_frames)["verdict"] == "stego"


def test_codeword_text_is_never_put_down_to_swapped_packets(write, frames):
    call = swapped(embed(frames, Scheme("qim", 0.2)).payload, 0.25, 0)
    assert kinds(judged(call)) == ["reordered-packets"]
    (record,) = keras_steg.scan(write("a.txt", format_codewords(call, len(FIELDS))))
    assert record["verdict"] == "stego" and not record["notes"]


def with_headers(codes, size):
    """As from a relay that plays whole RTP packets as audio."""
    packets = codes[: len(codes) // size * size].reshape(-1, size)
    headers = [struct.pack(">BBHII", 0x80, 8, 500 + n, size * n, 0x3A91C47E) for n in range(len(packets))]
    return np.hstack([np.frombuffer(b"".join(headers), np.uint8).reshape(-1, 12), packets]).ravel()


@pytest.mark.parametrize("codec", ["pcmu", "pcma"])
@pytest.mark.parametrize("size", [80, 160, 240])
def test_a_relay_that_plays_headers_as_audio(speech, codec, size):
    cover = coded(speech[:96_000], codec)
    assert judged(with_headers(cover, size), codec, model_only=True)["verdict"] in ("clean", "inconclusive")
    stego = embed(cover, Scheme("lsb", codec=codec)).payload
    assert judged(with_headers(stego, size), codec, model_only=True)["verdict"] == "stego"


def test_only_headers_are_a_stamp(speech):
    time = np.arange(16_000)
    sounds = [*speech.reshape(-1, 16_000), 0 * time, time % 160 * 50, np.random.default_rng(0).normal(0, 9, 16_000)]
    assert not any(levels.is_stamped(coded(sound, "pcma"), PCMA) for sound in sounds)
    assert levels.is_stamped(with_headers(coded(speech, "pcma"), 160)[5000:21_000], PCMA)


@pytest.mark.parametrize("codec", ["pcmu", "pcma"])
def test_another_codecs_bytes_are_skipped(speech, frames, codec):
    for foreign in (speech[:80_000].view(np.uint8), frames.ravel()):
        record = judged(np.concatenate([coded(speech[:32_000], codec), foreign]), codec, model_only=True)
        assert record["verdict"] == "inconclusive"
        assert record["coverage"]["skipped_because"]["bytes that are no sound"] > len(foreign) / 8000 / 2
