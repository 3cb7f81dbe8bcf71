"""Verdicts of the shipped presets, through the command and the function."""

import csv
import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from build_captures import CALLEE, START, on_ethernet, packetise, pcap, pcap_records, sip
from conftest import ROOT, SAMPLES, records
from hypothesis import given
from hypothesis import strategies as st

import keras_steg
from keras_steg.checks.model import statistics
from keras_steg.checks.model.evidence import Blocks
from keras_steg.checks.model.judgement import method_scores
from keras_steg.checks.model.windows import Cutter, Segment, Windowing
from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import CODECS
from keras_steg.codecs.g729.encoder import encode
from keras_steg.data.nonspeech import synthesise
from keras_steg.embed import Scheme, embed
from keras_steg.formats.captures import capture
from keras_steg.formats.files.codewords import format_codewords
from keras_steg.presets.config import SHIPPED, read_config, sha256
from keras_steg.presets.rates import RATES
from keras_steg.scanning.calibration import CleanStream, stream_thresholds

CAPTURE = SAMPLES / "calls.pcap"
COMMAND = [Path(sys.executable).with_name("keras-steg"), "scan"]
KEYS = "event path stream start packets call codec frames seconds verdict reason score method rate spans"
KEYS += " coverage findings notes"


def coded(audio, codec):
    return encode(audio) if codec == "g729" else audio if codec == "pcm16" else g711.encode(audio, codec)


@pytest.fixture
def scan_one(write):
    def scan(payload, codec="g729", **options):
        (record,) = keras_steg.scan(
            write(f"a{CODECS[codec].suffixes[0] if codec in CODECS else codec}", payload), **options
        )
        return record

    return scan


def test_the_readme_shows_the_real_output():
    done = subprocess.run([*COMMAND, "samples/calls.pcap"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.sub(r"\d+\.\d", "", done.stdout) in re.sub(r"\d+\.\d", "", (ROOT / "README.md").read_text())


def test_scanning_and_help_load_no_heavy_library():
    program = (
        "import sys, keras_steg; from keras_steg.cli.main import main; main(['scan', sys.argv[1]]);"
        "assert not {'tensorflow', 'keras', 'numba', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, CAPTURE], check=True, capture_output=True)


def test_the_sample_capture(cli):
    status, output, _ = cli("scan", "--jsonl", CAPTURE)
    clean, stego = records(output)
    assert status == 0 and [clean, stego] == keras_steg.scan(CAPTURE) and list(clean) == KEYS.split()
    assert (clean["verdict"], clean["frames"], clean["spans"], clean["call"]["id"]) == ("clean", 1500, [], "call-1")
    assert re.search(r"no qim at a rate of \d+% or more", clean["reason"])
    assert (stego["verdict"], stego["method"], stego["start"]) == ("stego", "qim", "2023-11-14T22:13:21.200Z")
    assert stego["rate"] == pytest.approx(0.4, abs=0.15) and stego["spans"][0] == pytest.approx([0, 15], abs=1)


def test_bad_inputs_do_not_stop_the_others(cli, write, tmp_path, frames):
    write("empty.g729", b""), write("cut.g729", frames.tobytes()[:-3]), write("cut.pcap", CAPTURE.read_bytes()[:-9])
    (tmp_path / "nothing").mkdir()
    status, output, _ = cli("scan", "--jsonl", tmp_path, tmp_path / "gone", tmp_path / "nothing")
    found = [(Path(record["path"]).name, record["verdict"]) for record in records(output)]
    assert status == 1 and found == [
        ("cut.g729", "clean"), ("cut.pcap", "clean"), ("cut.pcap", "stego"), ("cut.pcap", "error"),
        ("empty.g729", "error"), ("gone", "error"), ("nothing", "error"),
    ]  # fmt: skip
    assert "cut off" in records(output)[0]["reason"]


def test_exit_statuses(cli, write, frames):
    assert cli("scan", "--fail-on-stego", CAPTURE)[0] == 3
    assert cli("scan", "--fail-on-stego", write("a.g729", frames))[0] == 0
    assert cli("scan")[0] == cli("scan", "--csv", "--jsonl", CAPTURE)[0] == 2
    assert "neither a preset" in cli("scan", "--preset", "nonesuch", CAPTURE)[2]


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
def test_each_g729_method_is_found_and_named(scan_one, speech, method, rate, named):
    record = scan_one(embed(speech, Scheme(method, rate, 1)).payload)
    assert (record["verdict"], record["method"]) == ("stego", named)


@pytest.mark.parametrize(("codec", "rate"), [("pcmu", 0.3), ("pcma", 0.3), ("pcm16", 1.0)])
def test_lsb_is_found_and_its_cover_is_not_flagged(scan_one, speech, codec, rate):
    cover = coded(speech, codec)
    assert scan_one(cover, codec)["verdict"] == "clean"
    record = scan_one(embed(cover, Scheme("lsb", rate)).payload, codec)
    assert (record["verdict"], record["method"], record["codec"]) == ("stego", "lsb", codec)


def test_where_noise_hides_the_lowest_bit(scan_one, speech):
    noisy = (speech // 2 + np.random.default_rng(0).normal(0, 300, len(speech))).astype(np.int16)
    record = scan_one(noisy, "pcm16")
    assert record["verdict"] == "inconclusive" and "noise hides the lowest bit" in record["reason"]


@pytest.mark.parametrize("codec", CODECS)
def test_what_is_not_speech_is_inconclusive(scan_one, codec):
    time, random = np.arange(80000) / 8000, np.random.default_rng(0)
    dial_tone = 4000 * (np.sin(2 * np.pi * 350 * time) + np.sin(2 * np.pi * 440 * time))
    for audio in (0 * time, random.normal(0, 0.7, 80000), random.normal(0, 2000, 80000), dial_tone):
        record = scan_one(coded(np.rint(audio).astype(np.int16), codec), codec)
        assert record["verdict"] == "inconclusive" and "too little speech" in record["reason"]
    assert all(scan_one(coded(synthesise(40000, random), codec), codec)["verdict"] != "stego" for _ in range(20))


@pytest.mark.parametrize(("codec", "method"), [("g729", "qim"), ("g729", "pitch"), ("pcma", "lsb")])
def test_ten_seconds_in_ten_minutes(scan_one, speech, codec, method):
    steps, call = CODECS[codec].steps, np.concatenate([coded(speech, codec)] * 20)
    assert scan_one(call, codec)["verdict"] == "clean"
    stego = embed(speech if codec == "g729" else coded(speech, codec), Scheme(method)).payload
    call[steps(307) : steps(317)] = stego[steps(7) : steps(17)]
    (span,) = scan_one(call, codec)["spans"]
    assert span == pytest.approx([307, 317], abs=2)


def test_length_helps_a_low_rate_and_not_a_talkers_bias():
    random = np.random.default_rng(0)

    def score(rate, seconds):
        evidence = random.normal(random.random((2 * seconds, 50, 1)) < rate) - 0.5
        return statistics.score(np.log(1 - RATES + RATES * np.exp(evidence)).sum(1), clean_rate=0.02)

    assert score(0.02, 3600) < 3 and score(0.06, 10) < 3 < score(0.06, 600) < score(0.06, 3600)


def test_calibration_allows_for_a_bias_that_would_grow_with_the_call():
    def blocks(seconds, evidence):
        starts, full = 50 * np.arange(2 * seconds), np.full(2 * seconds, 50)
        likelihood = np.tile(50 * np.log(1 - RATES + RATES * np.exp(evidence)), (2 * seconds, 1, 1))
        return Blocks(starts, starts + 50, full, full, np.zeros((2 * seconds, 2)), likelihood)

    clean = [CleanStream(str(talker), blocks(10, 0.015)) for talker in range(60)]
    thresholds = stream_thresholds(clean, ("lsb",), 0.05)

    def score(evidence):
        return method_scores(blocks(3600, evidence).less(thresholds.allowance), ("lsb",), thresholds.clean_rates)[0]

    assert score(0.015) < thresholds.stream < score(0.1)


@pytest.mark.parametrize("codec", ["pcmu", "pcma", "pcm16"])
def test_tones_and_an_idle_line_inside_speech_are_no_finding(scan_one, speech, codec):
    step, call = {"pcmu": 8, "pcma": 16, "pcm16": 1}[codec], speech[:120_000].copy()
    call[12_000:24_000] = 4000 * np.sin(np.pi * np.arange(12_000) / 4 + 0.3)
    call[44_000:56_000] = np.arange(12_000) % 160 * 50 - 4000
    call[76_000:88_000] = (
        np.random.default_rng(0).normal(2.5 * step + (codec == "pcma") * 8, 0.4 * step, 12_000).round()
    )
    assert scan_one(coded(call, codec), codec)["verdict"] == "clean"


@pytest.mark.parametrize(("loss", "clean"), [(0.05, "clean"), (0.25, "inconclusive")])
def test_loss(scan_one, frames, stego_frames, loss, clean):
    kept = np.random.default_rng(1).random(len(frames) // 2) > loss

    def verdict(payload):
        return scan_one(pcap(p for p, keep in zip(on_ethernet(packetise(payload)), kept, strict=True) if keep), ".pcap")

    assert verdict(frames)["verdict"] == clean and (clean == "clean" or "heavy loss" in verdict(frames)["reason"])
    assert verdict(stego_frames)["verdict"] == "stego"


@given(sizes=st.lists(st.tuples(st.integers(1, 500), st.booleans()), min_size=1, max_size=8))
def test_windows_count_each_frame_once_and_never_cross_a_gap(sizes):
    cutter, windows, runs, at = Cutter(Windowing(200, 40, 10, 10), 1), [], [], 0
    for size, continues in sizes:
        if not (continues and runs):
            runs.append([])
            at += 5
        runs[-1] += range(at, at + size)
        windows += cutter.add(Segment(at, np.arange(at, at + size), np.arange(at, at + size), continues))
        at += size
    windows += cutter.finish()
    counted = [frame for window in windows for frame in window.payload[window.counted]]
    assert counted == [frame for run in runs for frame in (run if len(run) >= 200 else run[: len(run) // 10 * 10])]
    for window in windows:
        assert (np.diff(window.payload) == 1).all() and window.start == window.payload[window.counted][0]
        assert np.array_equal(window.packets, window.payload[window.counted])


def test_codeword_text_needs_a_model_that_can_use_it(scan_one, stego_frames):
    text = format_codewords(stego_frames, 5)
    record = scan_one(text, ".txt")
    assert record["verdict"] == "unsupported" and "needs fields that the file lacks: L0 P0 C1" in record["reason"]
    assert scan_one(text, ".txt", preset="cmferm")["verdict"] == "stego"


def test_a_papers_model_does_not_flag_silence(scan_one):
    assert scan_one(encode(np.zeros(80000, np.int16)), preset="cmferm")["verdict"] == "inconclusive"


def test_rotated_files_are_one_capture(cli, write, frames):
    packets = on_ethernet(packetise(frames))
    pieces = [write(f"part{name}", pcap(packets[at : at + 500])) for name, at in (("10", 1000), ("8", 0), ("9", 500))]
    (record,) = records(cli("scan", "--jsonl", "--join", *pieces)[1])
    assert (record["frames"], record["packets"], record["path"]) == (3000, [1, 1500], str(pieces[1]))


def test_a_finding_can_be_saved_and_extracted(cli, tmp_path):
    for _ in range(2):
        cli("scan", CAPTURE, "--save", tmp_path / "flagged")
    first, second = sorted((tmp_path / "flagged").iterdir())
    assert "0x0000729b" in first.name and first.read_bytes() == second.read_bytes()
    assert cli("extract", first, tmp_path / "out", "--method", "qim", "--rate", 0.4, "--key", 9)[0] == 0
    assert (tmp_path / "out").read_bytes() == b"The parcel arrives on Tuesday.\n"


def test_text_from_a_capture_stays_text(cli, write, tmp_path, frames, stego_frames):
    invite = (START - 1, sip("INVITE sip:b SIP/2.0", "=cmd()\x1b[2J<script>", media=CALLEE))
    path = write("<img src=x>\x1b[1m\n.pcap", pcap([invite, *on_ethernet(packetise(stego_frames))]))
    _, table, _ = cli("scan", write("a.g729", frames), path, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "\x1b" not in table + page and "<script" not in page and "<img" not in page and "&lt;script&gt;" in page
    assert page.index('<mark class="stego"') < page.index('<mark class="clean"') and page.count("<svg") == 2
    assert sha256(path) in page and read_config(SHIPPED / "g729").sha256["model.weights.h5"] in page
    (row,) = csv.DictReader(io.StringIO(cli("scan", "--csv", path)[1]))
    assert row["call_id"] == r"'=cmd()\x1b[2J<script>" and (row["verdict"], row["last_packet"]) == ("stego", "1501")


@pytest.fixture
def live():
    with subprocess.Popen(
        [*COMMAND, "--jsonl", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        signal.alarm(60)  # rather than hang on a line that never comes
        process.stdin.write(pcap([]))
        yield process
        signal.alarm(0)
        process.kill()


def test_live_alerts_endings_and_ctrl_c(live, frames, stego_frames):
    def send_and_read(packets):
        live.stdin.write(pcap_records(packets))
        record = json.loads(live.stdout.readline())
        return record["event"], record["verdict"], record["frames"]

    invite = (START - 1, sip("INVITE sip:b SIP/2.0", "one", media=CALLEE))
    assert send_and_read([invite, *on_ethernet(packetise(stego_frames[:200]))]) == ("alert", "stego", 200)
    assert send_and_read([(START + 2, sip("BYE sip:b SIP/2.0", "one"))]) == ("result", "stego", 200)
    idle = START + 20 + capture.IDLE_SECONDS["live"]
    calls = packetise(frames[:1000], ssrc=1, start=START + 5) + packetise(frames[:500], ssrc=2, start=idle)
    assert send_and_read(on_ethernet(calls)) == ("result", "clean", 1000)
    live.send_signal(signal.SIGINT)
    assert json.loads(live.stdout.readline())["stream"].endswith("0x00000002") and live.wait() == 0


def test_live_alert_for_a_short_spurt_before_silence(live, stego_frames):
    live.stdin.write(pcap_records(on_ethernet(packetise(stego_frames[30:130]))))
    assert json.loads(live.stdout.readline())["event"] == "alert"
    live.stdin.close()
    assert json.loads(live.stdout.readline())["frames"] == 100


def test_calibrate(cli, write, tmp_path, frames, stego_frames):
    clean = [write(f"{n}.g729", np.roll(frames, 333 * n, 0)) for n in range(11)]
    status, _, errors = cli("calibrate", *clean, tmp_path / "site")
    assert status == 1 and "too little audio" in errors and not (tmp_path / "site").exists()
    assert cli("calibrate", *clean, tmp_path / "site", "--false-alarm-rate", "10%")[0] == 0
    assert read_config(tmp_path / "site").thresholds.false_alarm_rate == 0.1
    assert [record["verdict"] for record in keras_steg.scan(CAPTURE, preset=tmp_path / "site")] == ["clean", "stego"]
    assert "exists already" in cli("calibrate", *clean, tmp_path / "site")[2]

    _, _, errors = cli(
        "calibrate", *clean, write("odd.g729", stego_frames[:500]), tmp_path / "odd", "--false-alarm-rate", 0.1
    )
    assert "odd.g729" in errors
    assert read_config(tmp_path / "odd").thresholds.stream > read_config(tmp_path / "site").thresholds.stream


def test_real_captures_and_files(data):
    found = keras_steg.scan(data / "files", *(data / "captures").glob("*cap"))
    assert {record["verdict"] for record in found} == {"clean", "inconclusive", "unsupported"}
    assert [record["frames"] for record in found if "g729_wireshark_sip" in record["path"]] == [850]


def test_a_third_partys_qim(data):
    for record in keras_steg.scan(data / "third-party-qim"):
        assert (record["verdict"] == "stego") == ("stego" in Path(record["path"]).parent.name)
