"""`scan --save` writes each flagged call whole, as it was captured, and nothing of any other."""

import errno
import gzip
import json
import os
import signal
import subprocess
import sys
import threading
import time
from hashlib import sha256
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import SAMPLES, records
from fixtures import hiding
from fixtures.build_captures import START, pcap, pcap_records, pcapng, udp
from fixtures.build_dialogs import Dialog
from fixtures.build_tunnels import LAYERS, fragments, tcp

from keras_steg.codecs import PCMU, g711
from keras_steg.codecs.g729 import ffmpeg
from keras_steg.formats import sources
from keras_steg.outputs.saving import folder as folder_module
from keras_steg.outputs.saving import spool
from keras_steg.outputs.saving.saver import Saver
from keras_steg.outputs.saving.spool import KEPT_SECONDS

SCAN = [Path(sys.executable).with_name("keras-steg"), "scan"]
RAW_IP = 101
ALICE, BOB = ("192.0.2.1", 20000), ("192.0.2.2", 30000)
MESSAGE = b"Leave the drawings in locker 19 at the station. The money will be there on Monday."


def dialog(name, **changes):
    return Dialog(
        **{"call_id": name, "caller": name, "callee": "desk", "caller_media": ALICE, "callee_media": BOB} | changes
    )


def talk(call, payload, hides=False):
    """The RTP packets of both sides. The callee may hide the message."""

    def padding(number):
        return {"padding": MESSAGE[2 * number : 2 * number + 2]} if hides else {}

    return call.rtp(0, payload), call.rtp(1, payload, padding)


@pytest.fixture
def short(sent):
    return sent[:200]


@pytest.fixture
def calls(short):
    """A guilty call's packets, and a capture's in which an innocent one runs beside it."""
    guilty, other = dialog("guilty"), dialog("other", caller_media=(ALICE[0], 20002), callee_media=(BOB[0], 30002))
    own = guilty.over_udp(START, *talk(guilty, short, hides=True))
    return own, sorted(own + other.over_udp(START + 0.5, *talk(other, short)))


@pytest.fixture
def save(cli, write, tmp_path):
    """Scans a capture, and returns the saved one."""

    def run(capture, *options, name="in.pcap", status=0):
        assert cli("scan", write(name, capture), "--save", tmp_path / "saved", *options)[0] == status
        (saved,) = (tmp_path / "saved").glob("*.pcap*")
        return saved.read_bytes()

    return run


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def test_capture_sound_message_and_manifest(save, tmp_path, speech):
    call, codes = dialog("c", codec="pcmu"), g711.encode(speech[:32_000], "pcmu").reshape(2, -1)
    capture = pcap(call.over_udp(START, call.rtp(0, codes[0]), talk(call, codes[1], hides=True)[1]), RAW_IP)
    assert save(capture) == capture

    folder = tmp_path / "saved"
    samples, rate = soundfile.read(folder / "in_c.wav", dtype="int16")
    assert rate == 8000 and (samples[:-40, 0] == PCMU.decode(codes[0])).all()
    assert (samples[40:, 1] == PCMU.decode(codes[1])).all()  # the callee began 5 ms later
    assert (folder / "in_c-recovered/01.txt").read_bytes() == MESSAGE

    manifest = manifest_of(folder)
    (listed,) = manifest["calls"]
    on_disk = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    del on_disk["manifest.json"]
    hashes = {name: sha256(file.read_bytes()).hexdigest() for name, file in on_disk.items()}
    assert {file["file"]: file["sha256"] for file in listed["files"]} == hashes and len(hashes) == 5
    assert manifest["inputs"] == [{"path": str(tmp_path / "in.pcap"), "sha256": sha256(capture).hexdigest()}]
    assert [record["verdict"] for record in listed["records"]][1:] == ["stego"] and not listed["missing"]
    assert "desk@example.net" in listed["parties"][0] and len(listed["parties"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("form", [{}, {"order": ">", "nano": True}, {"snaplen": 420}], ids=str)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_record_is_as_it_was_stored(save, calls, monkeypatch, form, pack):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 3001)
    own, everything = calls
    assert save(pack(pcap(everything, RAW_IP, **form))) == pcap(own, RAW_IP, **form)


@pytest.mark.parametrize("order", "<>")
def test_pcapng_keeps_its_interfaces_and_sections(save, calls, order):
    def two_sections(packets):
        early, late = [one for one in packets if one[0] < START + 1], [one for one in packets if one[0] >= START + 1]
        signalling = [(time, LAYERS["vlan"][1](data)) for time, data in early if b"SIP/2.0" in data]
        media = [(time, data) for time, data in early if b"SIP/2.0" not in data]
        return pcapng([(1, signalling), (RAW_IP, media)], order) + pcapng([(RAW_IP, late)])

    own, everything = calls
    assert save(two_sections(everything)) == two_sections(own)


@pytest.mark.parametrize("layer", ["vxlan", "erspan-2", "hep"])
def test_tunnels_stay_on(save, calls, layer):
    own, everything = ([(time, LAYERS[layer][1](data)) for time, data in packets] for packets in calls)
    assert save(pcap(everything)) == pcap(own)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gap", "ssrcs"), [(2.5, None), (2.5, (1, 2)), (300, (1, 2))], ids=["new SSRCs", "same SSRCs", "much later"]
)
def test_calls_that_reuse_the_ports(save, short, gap, ssrcs):
    calls = []
    for number, name in enumerate(["before", "guilty", "after"]):
        call, start = dialog(name, ssrcs=ssrcs), START + gap * number
        report = udp(b"\x80\xc8\0\6" + call.ssrc(0).to_bytes(4) + bytes(20), (ALICE[0], 20001), (BOB[0], 30001))
        extras = [(start + 1, report), (start + 2.02, report)]
        calls.append(sorted(call.over_udp(start, *talk(call, short, name == "guilty")) + extras))
    assert save(pcap(sorted(packet for call in calls for packet in call), RAW_IP)) == pcap(calls[1], RAW_IP)


def test_calls_at_one_time_on_one_pair_of_ports(save, short):
    guilty, other = dialog("guilty"), dialog("other")
    own = guilty.over_udp(START + 1, *talk(guilty, short, hides=True))
    assert save(pcap(sorted(own + other.over_udp(START, *talk(other, short))), RAW_IP)) == pcap(own, RAW_IP)


@pytest.mark.parametrize("step", [-1, 1])
def test_another_call_on_the_next_ports_is_not_taken_for_rtcp(save, short, step):
    guilty = dialog("guilty")
    other = dialog("other", caller_media=(ALICE[0], ALICE[1] + step), callee_media=(BOB[0], BOB[1] + step))
    report = udp(
        b"\x80\xc8\0\6" + other.ssrc(0).to_bytes(4) + bytes(20), (ALICE[0], 20001 + step), (BOB[0], 30001 + step)
    )
    own = guilty.over_udp(START, *talk(guilty, short, hides=True))
    everything = [*own, *other.over_udp(START + 0.001, *talk(other, short)), (START + 1, report)]
    assert save(pcap(sorted(everything), RAW_IP)) == pcap(own, RAW_IP)


def test_without_sip_the_way_back_is_found_by_its_ports(save, short):
    def media(name, start):
        call = dialog(name)
        sides = talk(call, short, name == "guilty")
        return sorted(packet for side, own in enumerate(sides) for packet in call.media(side, start, own))

    own = media("guilty", START + 10)
    assert save(pcap(media("before", START) + own + media("after", START + 20), RAW_IP)) == pcap(own, RAW_IP)


def test_fragments_and_a_mirrors_second_copies(save, calls, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 1000)

    def cut(packets):
        pieces = [
            (time, piece)
            for time, data in packets
            for piece in (fragments(data, 96, hash((time, len(data))) % 2**16)[::-1] if len(data) > 120 else [data] * 2)
        ]
        return pcap(pieces, RAW_IP)

    own, everything = calls
    assert save(cut(everything)) == cut(own)


def test_two_calls_on_one_tcp_connection(save, short):
    guilty, other = dialog("guilty"), dialog("other", caller_media=(ALICE[0], 20002), callee_media=(BOB[0], 30002))
    messages = sorted(
        (time, side, text, call is guilty)
        for call, start in ((guilty, START), (other, START + 0.01))
        for time, side, text in call.messages(start, start + 2)
    )
    own, everything = [], []
    for side in (0, 1):
        sent = [(time, text, is_own) for time, sender, text, is_own in messages if sender == side]
        sequences = accumulate((len(text) for _, text, _ in sent), initial=2**32 - 300)
        for (moment, text, is_own), sequence in zip(sent, sequences, strict=False):
            for at in range(0, len(text), 100):  # so that most segments don't hold the Call-ID
                segment = moment + at / 1e6, tcp(text[at : at + 100], sequence + at, *guilty.sip_route(side))
                everything.append(segment)
                own += [segment] * is_own
    for side in (0, 1):
        own += (media := guilty.media(side, START, talk(guilty, short, hides=True)[side]))
        everything += media + other.media(side, START, talk(other, short)[side])
    assert save(pcap(sorted(everything), RAW_IP)) == pcap(sorted(own), RAW_IP)


def test_a_call_across_rotated_files(cli, write, tmp_path, calls):
    own, everything = calls
    pieces = [write(f"{at}.pcap", pcap(everything[at : at + 150], RAW_IP)) for at in range(0, len(everything), 150)]
    cli("scan", "--join", *pieces, "--save", tmp_path / "saved")
    assert (tmp_path / "saved/0_guilty.pcap").read_bytes() == pcap(own, RAW_IP)
    assert len(manifest_of(tmp_path / "saved")["inputs"]) == len(pieces)


def test_a_cut_off_capture_and_a_pipe(save, cli, tmp_path, calls):
    own, everything = calls
    assert save(pcap(everything, RAW_IP)[:-9], status=1) == pcap(own, RAW_IP)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[pcap(everything, RAW_IP)]).start()
    cli("scan", pipe, "--save", tmp_path / "piped")
    assert (tmp_path / "piped/pipe_guilty.pcap").read_bytes() == pcap(own, RAW_IP)


def test_a_pipes_old_packets_are_dropped_and_those_of_a_call_on_hold_are_not(cli, tmp_path, short, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 90_000)
    sizes, add = [], spool.Spool.take_batch

    def add_and_count(self, *arguments):
        add(self, *arguments)
        sizes.append(self._database.execute("SELECT total(length(data)) FROM packets").fetchone()[0])

    monkeypatch.setattr(spool.Spool, "take_batch", add_and_count)
    guilty, starts = dialog("guilty"), START + KEPT_SECONDS * 0.6 * np.arange(4)
    own = [(time, udp(text, *guilty.sip_route(side))) for time, side, text in guilty.messages(START, starts[-1] + 2)]
    for start in starts:
        own += guilty.media(1, start, talk(guilty, short, hides=start == starts[-1])[1])
    other_traffic = udp(bytes(200), ("192.0.2.8", 123), ("192.0.2.9", 123))
    everything = own + [(moment, other_traffic) for moment in np.arange(START + 0.1, START + 3 * KEPT_SECONDS, 0.25)]
    capture = pcap(sorted(everything), RAW_IP)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[capture]).start()
    cli("scan", pipe, "--save", tmp_path / "saved", "--preset", "g729-fast")
    assert (tmp_path / "saved/pipe_guilty.pcap").read_bytes() == pcap(sorted(own), RAW_IP)
    assert max(sizes) < len(capture) / 2


@pytest.mark.slow
def test_a_live_call_is_saved_while_the_capture_goes_on(tmp_path, calls):
    own, everything = calls
    with subprocess.Popen([*SCAN, "--save", tmp_path, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcap([], RAW_IP))
        for at in range(0, len(everything), 50):
            process.stdin.write(pcap_records(everything[at : at + 50]))
            process.stdin.flush()
        deadline = time.monotonic() + 60
        while not (tmp_path / "manifest.json").exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        saved = [file.read_bytes() for file in tmp_path.glob("*.pcap")]
        process.send_signal(signal.SIGINT)
        table = process.stdout.read().decode()
    assert saved == [pcap(own, RAW_IP)] and not list(tmp_path.glob(".*"))
    assert "2 calls: " in table and len(table.split("\n\n")[0].splitlines()) == len(
        ["head", "alert", "guilty", "innocent"]
    )


def test_a_scan_that_is_killed_leaves_nothing_of_a_running_call(tmp_path, short):
    running, guilty = dialog("running", caller_media=(ALICE[0], 20002), callee_media=(BOB[0], 30002)), dialog("guilty")
    packets = running.over_udp(START, *talk(running, short))[:-2] + guilty.over_udp(START, *talk(guilty, short, True))
    command = [*SCAN, "--jsonl", "--save", tmp_path, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcap(sorted(packets), RAW_IP))
        process.stdin.flush()
        next(line for line in process.stdout if json.loads(line)["event"] == "result")
        process.kill()
    left = [file.name for file in tmp_path.rglob("*") if file.is_file() and file.stat().st_size]
    assert [name for name in left if "30000" not in name and name != "payload"] == []  # but the flagged stream


def test_nothing_is_replaced_and_no_name_leaves_the_folder(cli, write, tmp_path, short):
    call = dialog("x", call_id="../../.x\x1b")
    path = write("in.pcap", pcap(call.over_udp(START, *talk(call, short, hides=True)), RAW_IP))
    (folder := tmp_path / "saved").mkdir()
    (folder / "manifest.json").write_text("mine")
    (folder / "in_x.pcap").symlink_to(tmp_path / "nowhere")
    for _ in range(2):
        assert cli("scan", path, "--save", folder)[0] == 0
    assert (folder / "manifest.json").read_text() == "mine" and {*tmp_path.iterdir()} == {path, folder}
    assert {"in_x-2.pcap", "in_x-3.pcap", "in_x-3-recovered", "manifest-2.json", "manifest-3.json"} < {
        file.name for file in folder.iterdir()
    }


def test_the_manifest_says_what_is_missing(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(ffmpeg, "available", lambda: False)
    status, table, _ = cli("scan", SAMPLES / "calls.pcap", "--save", tmp_path)
    (call,) = manifest_of(tmp_path)["calls"]
    assert "ffmpeg" in call["missing"]["sound"] and "key" in call["missing"]["recovered"]
    assert status == 0 and "No WAV for 1 call" in table and not list(tmp_path.glob("*.wav"))


def test_an_audio_file(cli, write, tmp_path, speech):
    path = write("a.wav", hiding.wav(speech[:32_000]) + MESSAGE)
    (record,) = records(cli("scan", "--jsonl", path, "--save", tmp_path / "saved")[1])
    assert record["method"] == "container" and (tmp_path / "saved/a-recovered/01.txt").read_bytes() == MESSAGE
    assert (soundfile.read(tmp_path / "saved/a.wav", dtype="int16")[0] == speech[:32_000]).all()


def test_nothing_flagged_leaves_nothing(cli, write, tmp_path, short):
    call = dialog("c")
    cli("scan", write("in.pcap", pcap(call.over_udp(START, *talk(call, short)), RAW_IP)), "--save", tmp_path / "saved")
    assert not list((tmp_path / "saved").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("source", ["in.pcap", "-"])
@pytest.mark.parametrize("room_in_kib", [64, 400])
def test_a_full_disk_costs_no_verdict_and_leaves_no_drafts(write, tmp_path, speech, source, room_in_kib):
    """A limit on each file's size stops the capture or the spool, or else only the WAV with its long silence."""
    call, codes = dialog("c", codec="pcmu"), g711.encode(speech[:64_000], "pcmu")
    packets = call.over_udp(START, call.rtp(0, codes))[:-2] + call.media(1, START + 20, talk(call, codes, True)[1])
    for number in range(30 * (source == "-")):  # more than SQLite holds in memory
        other = dialog(f"c{number}", codec="pcmu", caller_media=(ALICE[0], 21000 + 2 * number))
        packets += other.media(0, START + 30, other.rtp(0, np.full(80_000, 0xFF, np.uint8)))
    command = ["bash", "-c", f'ulimit -f {room_in_kib}; exec "$@"', "-", *SCAN, source, "--only", "stego"]
    command += ["--save", "saved", "--report", "r.html", "--fail-on-stego"]
    capture = write("in.pcap", pcap(sorted(packets), RAW_IP))
    with capture.open("rb") as piped:
        done = subprocess.run(command, stdin=piped, capture_output=True, text=True, cwd=tmp_path)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 3 and "saved: not all was saved" in message
    assert "stego" in done.stdout and "Hidden data was found" in (tmp_path / "r.html").read_text()
    assert not list((tmp_path / "saved").glob(".*")) and not list((tmp_path / "saved").glob("*.wav"))
    assert "sound" in manifest_of(tmp_path / "saved")["calls"][0]["missing"]


def test_a_disk_that_is_full_from_the_start(cli, write, tmp_path, calls, monkeypatch):
    def no_room(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(folder_module, "TemporaryDirectory", no_room)
    path = write("in.pcap", pcap(calls[1], RAW_IP))
    status, table, errors = cli("scan", path, "--save", tmp_path / "saved", "--fail-on-stego")
    assert status == 3 and "stego" in table and "No space left" in errors and "Saved" not in table


def test_a_capture_that_was_overwritten_gives_nobody_elses_packets(cli, write, tmp_path, calls, monkeypatch):
    path, finish = write("in.pcap", pcap(calls[1], RAW_IP)), Saver.finish

    def overwrite_and_finish(self):
        path.write_bytes(pcap([(moment + 60, data) for moment, data in calls[1]], RAW_IP))
        return finish(self)

    monkeypatch.setattr(Saver, "finish", overwrite_and_finish)
    status, _, errors = cli("scan", path, "--save", tmp_path / "saved")
    assert status == 1 and "has changed" in errors and not list((tmp_path / "saved").glob("*.pcap"))


@pytest.mark.parametrize("same_ports", [False, True])
def test_an_innocent_call_with_the_same_call_id(save, short, same_ports):
    guilty = dialog("guilty", call_id="1", ssrcs=(1, 2))
    other = dialog("other", call_id="1", ssrcs=(3, 4), caller_media=ALICE if same_ports else (ALICE[0], 20002))
    own = guilty.over_udp(START + 5, *talk(guilty, short, hides=True))
    before, after = (other.over_udp(START + seconds, *talk(other, short)) for seconds in (0, 10))
    assert save(pcap(before + own + after, RAW_IP)) == pcap(own, RAW_IP)


def test_rtcp_during_a_long_hold_is_kept(save, short):
    call = dialog("c")
    report = udp(b"\x80\xc9\0\1" + call.ssrc(0).to_bytes(4), (ALICE[0], 20001), (BOB[0], 30001))
    own = [(time, udp(text, *call.sip_route(side))) for time, side, text in call.messages(START, START + 402)]
    own += call.media(0, START, call.rtp(0, short)) + call.media(1, START + 400, talk(call, short, hides=True)[1])
    own = sorted(own + [(START + seconds, report) for seconds in range(5, 400, 5)])
    assert save(pcap(own, RAW_IP)) == pcap(own, RAW_IP)


def test_two_voices_from_one_side_get_a_channel_each(save, tmp_path, speech):
    call, codes = dialog("c", codec="pcmu"), g711.encode(speech[:32_000], "pcmu").reshape(2, -1)
    second = talk(call, codes[1], hides=True)[1]  # with the other SSRC, but sent as the caller's
    save(pcap(sorted(call.over_udp(START, call.rtp(0, codes[0])) + call.media(0, START + 0.001, second)), RAW_IP))
    samples = soundfile.read(tmp_path / "saved/in_c.wav", dtype="int16")[0]
    assert (samples[:-8, 0] == PCMU.decode(codes[0])).all() and (samples[8:, 1] == PCMU.decode(codes[1])).all()


def test_an_audio_file_through_a_pipe(cli, tmp_path, speech):
    os.mkfifo(pipe := tmp_path / "a.wav")
    threading.Thread(target=pipe.write_bytes, args=[hiding.wav(speech[:16_000]) + MESSAGE]).start()
    cli("scan", pipe, "--save", tmp_path / "saved")
    assert (tmp_path / "saved/a-recovered/01.txt").read_bytes() == MESSAGE


def test_a_wrong_clock_makes_no_hours_of_silence(cli, write, tmp_path, short):
    call = dialog("c")
    caller, callee = talk(call, short, hides=True)
    packets = call.over_udp(START, caller)[:-2] + call.media(1, START - 7200, callee)
    cli("scan", write("in.pcap", pcap(packets, RAW_IP)), "--save", tmp_path / "saved")
    assert manifest_of(tmp_path / "saved")["calls"][0]["missing"] == {"sound": "its streams lie over an hour apart"}
