"""The streams of large inputs are shared out among processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from conftest import records
from fixtures import build_captures as build

from keras_steg.cli import stream_workers
from keras_steg.cli.stream_workers import scan_in_workers
from keras_steg.errors import InputError
from keras_steg.formats.events import Closed
from keras_steg.outputs.entries import Entry
from keras_steg.scanning.inputs import Reader
from keras_steg.scanning.scanner import Scanner

pytestmark = pytest.mark.slow


@pytest.fixture
def capture(frames, stego_frames):
    """Five calls that overlap and end in another order than they begin. The second hides something."""
    packets = []
    for call, length in enumerate((900, 500, 300, 800, 400)):
        sent = build.packetise((stego_frames if call == 1 else frames)[:length], start=build.START + call, ssrc=call)
        packets += build.on_ethernet(sent, (build.CALLER[0], 20000 + 2 * call))
    return build.pcap(sorted(packets))


@pytest.fixture(autouse=True)
def three_workers_and_small_rounds(monkeypatch):
    monkeypatch.setattr(stream_workers, "process_count", lambda: 3)
    monkeypatch.setattr(stream_workers, "_BYTES_IN_A_SHARE", 5000)


def test_workers_give_the_records_of_one_process_in_the_same_order(cli, write, capture, frames, monkeypatch):
    contents = {"a.pcap": capture, "cut.pcap": capture[:-7], "notes.txt": b"no audio", "z.g729": frames}
    paths = [write(name, content) for name, content in contents.items()]
    alone = cli("scan", "--jsonl", *paths)
    assert {record["verdict"] for record in records(alone[1])} == {"clean", "stego", "error"}

    monkeypatch.setattr(stream_workers, "_FEWEST_BYTES", 0)
    monkeypatch.delattr(Scanner, "_read")  # so that only another process can scan
    assert cli("scan", "--jsonl", *paths) == alone


def test_streams_that_end_after_an_interruption_are_not_clean(write, capture):
    def interrupted_after_two_streams():
        source, ended = next(Reader().inputs([str(write("calls.pcap", capture))])), []

        def events():
            for event in source.events:
                yield event
                ended.extend([event] * isinstance(event, Closed))

        return [replace(source, events=events(), is_interrupted=lambda: len(ended) >= 2)]

    alone = [Entry.of(result).record for result in Scanner().results(interrupted_after_two_streams())]
    assert [record["verdict"] for record in alone] == ["clean", "stego", *["inconclusive"] * 3]
    assert [entry.record for entry in scan_in_workers(interrupted_after_two_streams(), [], False)] == alone


def test_streams_that_are_open_when_reading_fails_get_records(write, capture):
    def failing_after_one_stream():
        source = next(Reader().inputs([str(write("calls.pcap", capture))]))
        events = list(source.events)

        def cut_short():
            ends = [event for event in events if isinstance(event, Closed)]
            yield from (event for event in events if not isinstance(event, Closed) or event is ends[0])
            raise InputError("the disk failed")

        return [replace(source, events=cut_short())]

    alone = [Entry.of(result).record for result in Scanner().results(failing_after_one_stream())]
    assert [record["verdict"] for record in alone] == ["clean", "stego", *["inconclusive"] * 3, "error"]
    assert [entry.record for entry in scan_in_workers(failing_after_one_stream(), [], False)] == alone


def test_a_killed_worker_ends_the_scan_with_an_error(write, capture):
    others = set(multiprocessing.active_children())
    entries = scan_in_workers(Reader().inputs([str(write("calls.pcap", capture))] * 20), [], False)
    next(entries)
    (set(multiprocessing.active_children()) - others).pop().kill()
    with pytest.raises(InputError, match="was killed"):
        list(entries)


@pytest.fixture
def long_scan(write, capture):
    """A command in a process group of its own, once its workers have given a record."""
    program = (
        "import sys; from keras_steg.cli import main, stream_workers as workers; "
        "workers.process_count, workers._FEWEST_BYTES = lambda: 2, 0; sys.exit(main.main())"
    )
    command = [sys.executable, "-uc", program, "scan", "--jsonl", *[write("calls.pcap", capture)] * 1500]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0) as scan:
        for _ in range(2):  # one from each
            scan.stdout.readline()
        yield scan
        scan.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_spares_the_workers(long_scan, number):
    os.killpg(long_scan.pid, number)
    assert "interrupted" in records(long_scan.stdout.read())[-1]["reason"]
    assert b"killed" not in long_scan.stderr.read()


def test_the_workers_end_when_the_scan_is_killed(long_scan):
    long_scan.kill()
    long_scan.communicate(timeout=60)  # waits for every process that holds the pipes
    assert long_scan.returncode == -signal.SIGKILL
