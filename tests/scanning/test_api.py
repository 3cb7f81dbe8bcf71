"""`keras_steg.scan` and `iter_scan` on bytes and file objects, and what `help` shows."""

import gzip
import io
import os
import pkgutil
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from conftest import ROOT, SAMPLES
from fixtures.build_captures import CALLEE, START, on_ethernet, packetise, pcap, pcap_records, sip

import keras_steg
from keras_steg.codecs import PCMU
from keras_steg.formats import sources


class Dribble:
    """Has nothing but `read`, and gives three bytes at a time."""

    def __init__(self, data, failure=None):
        self._file, self._failure = io.BytesIO(data), failure

    def read(self, size):
        data = self._file.read(min(size, 3))
        if not data and self._failure:
            raise self._failure
        return data


@pytest.fixture(scope="module")
def capture(stego_frames):
    return pcap(on_ethernet(packetise(stego_frames[:300])))


def summary(records):
    return [(record["event"], record["verdict"], record["frames"]) for record in records]


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, io.BytesIO, Dribble])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_contents_give_the_records_of_their_file(capture, write, wrap, pack):
    path = write("a.pcap", capture)
    expected = keras_steg.scan(path)
    assert summary(expected) == [("result", "stego", 300)]
    assert keras_steg.scan(wrap(pack(capture)), name=str(path)) == expected


def test_a_file_object_keeps_its_name_and_stays_open():
    with (SAMPLES / "speech.flac").open("rb") as file:
        assert keras_steg.scan(file) == keras_steg.scan(SAMPLES / "speech.flac") and not file.closed
    (record,) = keras_steg.iter_scan(file)
    assert record["verdict"] == "error" and "closed" in record["reason"]


def test_bare_samples_need_a_name(speech):
    data = PCMU.encode(speech[:32_000]).tobytes()
    (unnamed,), (named,) = keras_steg.scan(data), keras_steg.scan(data, name="a.ulaw")
    assert (unnamed["path"], unnamed["verdict"]) == ("<bytes>", "error") and "call.ulaw" in unnamed["reason"]
    assert (named["codec"], named["seconds"]) == ("pcmu", 4)


def test_pieces_are_joined_in_the_order_of_their_times(frames):
    packets = on_ethernet(packetise(frames[:400]))
    late, early, cut = pcap(packets[100:]), io.BytesIO(pcap(packets[:100])), gzip.compress(pcap([]))[:-4]
    joined, failed = keras_steg.scan(late, cut, early, join=True)
    assert (joined["frames"], joined["coverage"]["lost"], failed["verdict"]) == (400, 0, "error")


def test_pieces_may_be_pipes_as_a_shell_names_them(frames):
    packets, pipes = on_ethernet(packetise(frames[:400])), [os.pipe(), os.pipe()]
    for (_, writing), piece in zip(pipes, (packets[100:], packets[:100]), strict=True):
        with os.fdopen(writing, "wb") as file:
            file.write(pcap(piece))
    (joined,) = keras_steg.scan(*(f"/dev/fd/{reading}" for reading, _ in pipes), join=True)
    assert (joined["path"], joined["frames"]) == (f"/dev/fd/{pipes[1][0]}", 400)


@pytest.mark.parametrize(
    ("given", "advice"),
    [(["a.pcap"], r"scan\(\*inputs\)"), (io.StringIO(), '"rb"'), (np.zeros(80), "tobytes"), (3, "received int$")],
)
def test_a_wrong_input_says_what_to_write(given, advice):
    with pytest.raises(TypeError, match=advice):
        keras_steg.iter_scan(given)


def test_a_detector_takes_a_name_and_serves_as_a_preset(capture):
    detector = keras_steg.Detector("g729-fast")
    assert keras_steg.scan(capture, preset=detector) == keras_steg.scan(capture, preset="g729-fast")
    with pytest.raises(keras_steg.InputError, match=r'frombuffer\(data, "uint8"\).reshape\(1, -1, 10\)'):
        detector.predict(bytes(1000))
    with pytest.raises(keras_steg.InputError, match=r"neither a preset \(.*g729-fast"):
        keras_steg.Detector("g-729")


@pytest.mark.slow
def test_a_pipe_gives_its_alert_while_it_is_open(stego_frames):
    invite = (START - 1, sip("INVITE sip:b SIP/2.0", "one", media=CALLEE))
    reading, writing = os.pipe()
    signal.alarm(60)  # rather than hang on a record that never comes
    with os.fdopen(writing, "wb", 0) as sender, os.fdopen(reading, "rb") as pipe:  # closes while the sender is quiet
        records = keras_steg.iter_scan(pipe)
        sender.write(pcap([invite, *on_ethernet(packetise(stego_frames[:200]))]))
        assert summary([next(records)]) == [("alert", "stego", 200)]
        sender.write(pcap_records([(START + 2, sip("BYE sip:b SIP/2.0", "one"))]))
        assert summary([next(records)]) == [("result", "stego", 200)]
        records.close()
    signal.alarm(0)


def test_a_file_that_nobody_else_holds_can_be_live(capture, write):
    records = keras_steg.iter_scan(write("a.pcap", capture).open("rb"), live=True)
    assert summary(records) == [("alert", "stego", 300), ("result", "stego", 300)]


def test_a_closed_iterator_stops_reading():
    before = set(threading.enumerate())
    with open("/dev/zero", "rb") as endless:  # noqa: PTH123
        chunks = sources.pipe_chunks(endless, threading.Event())
        next(chunks)
        (pump,) = set(threading.enumerate()) - before
        chunks.close()
        pump.join(10)
    assert not pump.is_alive()


def test_a_live_input_that_breaks_gives_its_streams_and_an_error(capture):
    records = list(keras_steg.iter_scan(Dribble(capture, ConnectionResetError(104, "reset"))))
    assert [(record["event"], record["verdict"]) for record in records] == [
        ("alert", "stego"), ("result", "stego"), ("result", "error"),
    ]  # fmt: skip
    with pytest.raises(ZeroDivisionError):
        list(keras_steg.iter_scan(Dribble(capture, ZeroDivisionError())))


@pytest.mark.slow
def test_a_record_comes_before_the_other_inputs_are_read(frames):
    files = [io.BytesIO(frames.tobytes()) for _ in range(200)]
    first = next(keras_steg.iter_scan(*files, preset="g729-fast"))
    assert first["frames"] == 3000 and files[-1].tell() == 0


def test_help_shows_every_public_name_without_tensorflow():
    program = "import sys, keras_steg; help(keras_steg); assert not {'tensorflow', 'numba'} & set(sys.modules)"
    shown = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout
    reference = (ROOT / "docs/api.md").read_text()
    for name in keras_steg.__all__:
        assert re.search(rf"^    (class )?{name}\(", shown, re.M) and f"`{name}" in reference, name
        assert getattr(keras_steg, name).__doc__.splitlines()[0] in shown


def test_the_reference_names_what_exists_and_is_documented():
    for path in re.findall(r"`(keras_steg\.[\w.]+)", (ROOT / "docs/api.md").read_text()):
        named = pkgutil.resolve_name(path)
        assert not callable(named) or named.__doc__, path
