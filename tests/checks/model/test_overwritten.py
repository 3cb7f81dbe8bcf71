import re

import numpy as np
import pytest
from judging import coded, judged, melody, sine

from keras_steg.checks.model import overwritten
from keras_steg.codecs import G729
from keras_steg.embed import Scheme, embed
from keras_steg.scanning.calibration.places import place_thresholds

TEXT = b"Meet me at the north gate at nine, and bring the papers that we spoke of. Tell nobody about this call. "


def hidden(cover, *places, rate=1.0, bits=None):
    return embed(cover, Scheme("bits", rate, places=places), bits).payload


def places_ruled_out(record):
    found = re.search(r"in (\d+) of a frame's 79 places", record["reason"])
    return int(found[1]) if found else 0


@pytest.mark.slow
@pytest.mark.parametrize("place", ["L0.0", "L1.3", "L3.3", "P1.6", "C1.4", "S1.0", "GA1.1", "P2.4", "C2.11", "GB2.2"])
def test_one_overwritten_bit_is_found_and_named(frames, place):
    record = judged(hidden(frames[:1500], place))
    assert record["method"] == "bits" and not record["notes"]
    assert f"in {place.partition('.')[0]} " in record["reason"] and f"clearest in {place})" in record["reason"]
    assert record["rate"] >= 0.7


def test_a_finding_tells_the_time_the_rate_and_the_bytes(frames):
    stego = np.concatenate([frames[:800], hidden(frames[800:2400], "GA1.1", "GA2.0", rate=0.6), frames[2400:]])
    (finding,) = judged(stego)["findings"]
    assert "GA1 and GA2" in finding["detail"] and finding["rate"] == pytest.approx(0.6, abs=0.21)
    assert np.ravel(finding["spans"])[[0, -1]] == pytest.approx([8, 24], abs=1.5)
    assert finding["bytes"] == pytest.approx(1600 * 0.6 * 2 / 8, rel=0.4)


@pytest.mark.parametrize("method", ["gain", "pulse", "qim"])
def test_a_named_method_keeps_its_name(frames, method):
    assert judged(embed(frames[:1500], Scheme(method)).payload)["method"] == method


def test_a_method_and_bits_at_other_times_are_both_named(frames, stego_frames):
    stego = np.concatenate([stego_frames[:1000], frames[1000:1500], hidden(frames[1500:], "GA1.1")])
    assert judged(stego)["method"] == "qim+bits"


def test_clean_claims_only_the_places_that_could_have_shown(frames):
    long, short, without = judged(frames), judged(frames[:300]), judged(frames, preset="g729-fast")
    assert {record["verdict"] for record in (long, short, without)} == {"clean"}
    assert 0 == places_ruled_out(without) <= places_ruled_out(short) < 25 < places_ruled_out(long) < 79


def test_a_melody_and_a_loop_are_not_taken_for_overwritten_bits(frames):
    for cover in (np.concatenate([frames[:500], coded(melody(10, sine), "g729")]), np.tile(frames[300:370], (40, 1))):
        assert judged(cover)["verdict"] != "stego"


def test_a_decoder_out_of_step_is_not_taken_for_overwritten_pulses(frames):
    packets = frames.reshape(-1, 2, 10)
    arrival = np.arange(len(packets)) + 1.5 * (np.random.default_rng(0).random(len(packets)) < 0.5)
    assert judged(packets[arrival.argsort()].reshape(-1, 10))["verdict"] != "stego"


def test_a_longer_call_adds_nothing_to_a_score():
    bias = np.full((2000, 3, 2), 0.25, np.float16)
    assert overwritten.scores(bias).tolist() == overwritten.scores(bias[:20]).tolist() == [5] * 3


def test_each_place_has_a_threshold_from_its_own_tail():
    draws = np.random.default_rng(0).exponential([0.1, 2, 5], (5000, 3))
    thresholds = place_thresholds([dict(zip("abc", piece, strict=True)) for piece in draws], 3e-5)
    assert list(thresholds.values()) == pytest.approx(np.log(1e5) * np.array([1, 2, 5]), rel=0.2)


def test_recover_reads_text_from_any_places_that_the_model_suspects(cli, write, frames, tmp_path):
    places = sorted(["L2.4", "C1.7", "GB2.2"], key=G729.places.names.index)
    stego = hidden(frames[:1500], *places, bits=np.unpackbits(np.frombuffer(TEXT, np.uint8)))
    assert cli("recover", write("call.g729", stego), tmp_path / "out")[0] == 0
    assert TEXT in (tmp_path / "out/01.txt").read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_a_score_is_the_best_sum_of_up_to_10_s_anywhere_in_a_long_call(seed):
    of_bits = np.random.default_rng(seed).normal(0.1, 1, (700, 40, 2)).astype(np.float16)
    sums = [of_bits[first:, :, 0][:20].cumsum(0, dtype=float).max(0) for first in range(len(of_bits))]
    assert overwritten.scores(of_bits) == pytest.approx(np.max(sums, 0))
