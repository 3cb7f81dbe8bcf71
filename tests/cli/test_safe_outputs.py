"""No command loses a user's file, and no failure of an output loses a finding."""

import gzip
import json
import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES, records
from fixtures.build_captures import CALLEE, START, on_ethernet, packetise, pcap, sip

from keras_steg.atomic import write_bytes
from keras_steg.codecs import g711
from keras_steg.embed import Scheme, hide_message, keyed_colouring
from keras_steg.scanning.inputs import Reader
from keras_steg.scanning.scanner import Scanner

CAPTURE = SAMPLES / "calls.pcap"
SCAN = [Path(sys.executable).with_name("keras-steg"), "scan"]


@pytest.fixture
def extract(cli, write, frames):
    hidden = write("hidden.g729", hide_message(frames, Scheme("qim"), b"Meet at nine.\n").payload)
    return lambda target, *options: cli("extract", hidden, target, "--method", "qim", *options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("evidence.pcap", CAPTURE.read_bytes()),
        ("evidence.txt", gzip.compress(CAPTURE.read_bytes())),
        ("speech.flac", (SAMPLES / "speech.flac").read_bytes()),
        ("contract.pdf", b"%PDF-1.7\n\xe2\xe3\xcf\xd3"),
        ("call.ulaw", np.random.default_rng(0).bytes(999)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_replaced_only_by_force(extract, write, name, content):
    target = write(name, content)
    status, _, errors = extract(target)
    assert status == 1 and name in errors and "--force" in errors and target.read_bytes() == content
    assert extract(target, "--force")[0] == 0 and target.read_bytes() == b"Meet at nine.\n"


def test_a_command_can_be_run_again(cli, extract, tmp_path):
    for _ in range(2):
        assert extract(tmp_path / "message.txt")[0] == 0
        assert cli("scan", CAPTURE, "--report", tmp_path / "report.html")[0] == 0
        for name, method in (("a.g729", "qim"), ("a.ulaw", "lsb"), ("a.wav", "lsb")):
            assert cli("embed", SAMPLES / "speech.flac", tmp_path / name, "--method", method)[0] == 0


def test_no_input_is_ever_replaced(cli, extract, write, tmp_path):
    capture = write("capture.html", CAPTURE.read_bytes())
    (tmp_path / "link.html").symlink_to(capture)
    for named, report in ((capture, capture), (tmp_path, capture), (capture, tmp_path / "link.html")):
        status, _, errors = cli("scan", named, "--report", report, "--force")
        assert status == 1 and "also an input" in errors
    assert "a capture" in cli("scan", CAPTURE, "--report", capture)[2]
    assert "also an input" in extract(tmp_path / "hidden.g729", "--force")[2]
    assert capture.read_bytes() == CAPTURE.read_bytes()


def test_a_colouring_is_an_input_too(extract, write):
    colours, sizes = keyed_colouring(0), (128, 32, 32)
    rows = (f"L{book + 1},{index},{colours[book, index]}\n" for book in range(3) for index in range(sizes[book]))
    table = write("colours.csv", f"codebook,index,bit\n{''.join(rows)}".encode())
    assert "also an input" in extract(table, "--colouring", table, "--force")[2]


def test_links_modes_and_pipes_survive_a_write(write, tmp_path):
    private = write("private", b"old")
    private.chmod(0o600)
    (tmp_path / "soft").symlink_to(private)
    write_bytes(tmp_path / "soft", b"new")
    assert (tmp_path / "soft").is_symlink() and (private.read_bytes(), private.stat().st_mode & 0o777) == (
        b"new",
        0o600,
    )

    (tmp_path / "hard").hardlink_to(private)
    write_bytes(tmp_path / "hard", b"newer")
    assert private.read_bytes() == b"newer"

    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=write_bytes, args=(pipe, b"piped")).start()
    assert pipe.read_bytes() == b"piped" and stat.S_ISFIFO(pipe.stat().st_mode)


def test_sigterm_saves_what_is_flagged_and_nothing_else(tmp_path, frames, stego_frames):
    calls = sorted(packetise(frames[:500], ssrc=1) + packetise(stego_frames[:500], ssrc=2))
    command = [*SCAN, "--jsonl", "--fail-on-stego", "--save", tmp_path, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(pcap(on_ethernet(calls)))
        assert json.loads(process.stdout.readline())["event"] == "alert"
        process.send_signal(signal.SIGTERM)
        assert [record["verdict"] for record in records(process.stdout.read())] == ["clean", "stego"]
    assert sorted(file.suffix for file in tmp_path.iterdir() if file.suffix != ".wav") == [".g729", ".json", ".pcap"]
    (saved,) = tmp_path.glob("*.g729")
    assert process.returncode == 3 and saved.read_bytes() == stego_frames[:500].tobytes()


@pytest.mark.parametrize("name", ["long.ulaw", "long.g729"])
def test_an_interrupted_file_stops_at_once_and_is_not_clean(write, speech, frames, name):
    payload = frames if name == "long.g729" else g711.encode(speech, "pcmu")
    reader = Reader(progress=lambda done: reader.stop.set())
    results = Scanner("g729-fast").results(reader.inputs([str(write(name, payload.tobytes() * 100))]))
    stream, error = (result.record() for result in results)
    assert (stream["verdict"], stream["seconds"], error["verdict"]) == ("inconclusive", 120, "error")


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize("form", [[], ["--csv"]])
def test_names_that_the_output_cannot_encode(write, sent, encoding, form):
    invite = (START - 1, sip("INVITE sip:b SIP/2.0", "c", "李", CALLEE))
    path = write("дзвінок.pcap", pcap([invite, *on_ethernet(packetise(sent))]))
    done = subprocess.run([*SCAN, *form, path], capture_output=True, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert (done.returncode, done.stderr) == (0, b"") and rb"\u674e" in done.stdout


def test_a_finding_outranks_a_broken_pipe_and_a_failed_report(cli, write, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*SCAN, "--fail-on-stego", "--report", tmp_path / "r.html", CAPTURE], stdout=writing)
    os.close(writing)
    assert done.returncode == 3 and "Hidden data was found" in (tmp_path / "r.html").read_text()

    status, _, errors = cli("scan", "--fail-on-stego", "--report", write("file", b"") / "r.html", CAPTURE)
    assert status == 3 and "file" in errors


def test_paths_that_cannot_be_read_do_not_end_the_scan(cli, write, tmp_path, sent):
    (folder := tmp_path / "folder").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "call.g729").write_bytes(sent.tobytes())
    for name, target in (("linked", elsewhere), ("up", folder), ("broken", tmp_path / "gone"), ("self", "self")):
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    status, output, _ = cli("scan", "--jsonl", "--report", tmp_path / "r.html", "x" * 5000, folder)
    found = {Path(record["path"]).name[:9]: record["verdict"] for record in records(output)}
    assert status == 1 and found == dict.fromkeys(["x" * 9, "broken", "pipe", "self"], "error") | {"call.g729": "clean"}


def test_gzip_on_standard_input():
    done = subprocess.run([*SCAN, "--jsonl", "-"], input=gzip.compress(CAPTURE.read_bytes()), capture_output=True)
    assert [record["verdict"] for record in records(done.stdout) if record["event"] == "result"] == ["clean", "stego"]


def test_every_output_shows_the_sender(cli, write, tmp_path, sent):
    alone = write("alone.pcap", pcap(on_ethernet(packetise(sent))))
    _, table, _ = cli("scan", "--verbose", CAPTURE, alone, "--report", tmp_path / "r.html")
    for text in (table, (tmp_path / "r.html").read_text()):
        assert text.count("sent by the caller") == 2 and text.count("sender unknown") == 1
    assert [row.count(",caller,") for row in cli("scan", "--csv", CAPTURE, alone)[1].splitlines()] == [0, 1, 1, 0]


def test_a_descriptor_that_appends_keeps_what_is_there(write):
    with write("log", b"old ").open("ab") as log:
        write_bytes(Path(f"/dev/fd/{log.fileno()}"), b"new")
        assert Path(log.name).read_bytes() == b"old new"
