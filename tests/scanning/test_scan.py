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
from conftest import ROOT, SAMPLES, records
from fixtures.build_captures import CALLEE, START, on_ethernet, packetise, pcap, pcap_records, sip

import keras_steg
from keras_steg.codecs import CODECS
from keras_steg.formats.captures import capture
from keras_steg.presets.config import SHIPPED, read_config, sha256

CAPTURE = SAMPLES / "calls.pcap"
COMMAND = [Path(sys.executable).with_name("keras-steg"), "scan"]
KEYS = "event path stream start packets call codec frames seconds verdict reason score method rate spans"
KEYS += " coverage findings notes source destination ssrc end preset filter strength"


@pytest.fixture
def scan_one(write):
    def scan(payload, codec="g729", **options):
        (record,) = keras_steg.scan(
            write(f"a{CODECS[codec].file.suffixes[0] if codec in CODECS else codec}", payload), **options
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


@pytest.mark.parametrize(("loss", "clean"), [(0.05, "clean"), (0.25, "inconclusive")])
def test_loss(scan_one, frames, stego_frames, loss, clean):
    kept = np.random.default_rng(1).random(len(frames) // 2) > loss

    def verdict(payload):
        return scan_one(pcap(p for p, keep in zip(on_ethernet(packetise(payload)), kept, strict=True) if keep), ".pcap")

    assert verdict(frames)["verdict"] == clean and (clean == "clean" or "heavy loss" in verdict(frames)["reason"])
    assert verdict(stego_frames)["verdict"] == "stego"


def test_rotated_files_are_one_capture(cli, write, frames):
    packets = on_ethernet(packetise(frames))
    pieces = [write(f"part{name}", pcap(packets[at : at + 500])) for name, at in (("10", 1000), ("8", 0), ("9", 500))]
    (record,) = records(cli("scan", "--jsonl", "--join", *pieces)[1])
    assert (record["frames"], record["packets"], record["path"]) == (3000, [1, 1500], str(pieces[1]))


def test_a_finding_can_be_saved_and_extracted(cli, tmp_path):
    for _ in range(2):
        cli("scan", CAPTURE, "--save", tmp_path / "flagged")
    first, second = sorted((tmp_path / "flagged").glob("*.g729"))
    assert "0x0000729b" in first.name and first.read_bytes() == second.read_bytes()
    assert cli("extract", first, tmp_path / "out", "--method", "qim", "--rate", 0.4, "--key", 9)[0] == 0
    assert (tmp_path / "out").read_bytes() == b"The parcel arrives on Tuesday.\n"


def test_text_from_a_capture_stays_text(cli, write, tmp_path, frames, stego_frames):
    invite = (START - 1, sip("INVITE sip:b SIP/2.0", "=cmd()\x1b[2J<script>", media=CALLEE))
    path = write("<img src=x>\x1b[1m\n.pcap", pcap([invite, *on_ethernet(packetise(stego_frames))]))
    _, table, _ = cli("scan", "--verbose", write("a.g729", frames), path, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "\x1b" not in table + page and "<script" not in page and "<img" not in page and "&lt;script&gt;" in page
    assert page.index('<mark class="strong"') < page.index('<mark class="clean"') and page.count("<svg") == 2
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_real_captures_and_files(data):
    found = keras_steg.scan(data / "files", *(data / "captures").glob("*cap"))
    assert {record["verdict"] for record in found} == {"clean", "inconclusive", "unsupported"}
    assert [record["frames"] for record in found if "g729_wireshark_sip" in record["path"]] == [850]


@pytest.mark.slow
def test_a_third_partys_qim(data):
    for record in keras_steg.scan(data / "third-party-qim"):
        assert (record["verdict"] == "stego") == ("stego" in Path(record["path"]).parent.name)
