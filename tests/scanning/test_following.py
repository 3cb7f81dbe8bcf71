"""`scan --follow` reads a folder as one capture, whatever its writer does, and goes on after a restart."""

import gzip
import json
import sqlite3
import tracemalloc
from contextlib import closing
from itertools import count

import pytest
from conftest import records
from fixtures.build_captures import ETHERNET, START, ethernet, on_ethernet, packetise, pcap, pcapng, udp
from fixtures.build_dialogs import ANN, AS_CAT, PBX, Dialog, Leg
from fixtures.build_srtp import Sender, libsrtp

import keras_steg
from keras_steg.cli.status import StatusLine
from keras_steg.formats.captures.containers import read_packets
from keras_steg.scanning.following.follower import Follower
from keras_steg.scanning.following.state import STATE_NAME, State
from keras_steg.scanning.inputs import Reader

KILLED = 130
BOB = "sip:bob@example.com"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "ring").mkdir()
    return tmp_path / "ring"


@pytest.fixture
def follow(cli, folder, monkeypatch):
    """Takes a step whenever the scan has caught up, and then stops or kills it. No time passes on the wall clock."""
    seconds = count(step=10)
    monkeypatch.setattr("keras_steg.formats.captures.clock.monotonic", lambda: 0.0)
    monkeypatch.setattr("keras_steg.scanning.following.ring.monotonic", lambda: next(seconds))
    monkeypatch.setattr("keras_steg.scanning.following.ring._LOOKING_SHARE", 1)
    monkeypatch.setattr("keras_steg.scanning.following.feed.TICK_SECONDS", 0)

    def run(*steps, kill=False, options=("--jsonl",)):
        steps, counts = list(steps), []

        def on_batch(status):
            follower = status._follower
            counts.append(follower.feed.read["packets"])
            if counts[-4:] != [counts[-1]] * 4:
                return
            counts.clear()
            if steps:
                steps.pop(0)()
            elif kill:
                raise KeyboardInterrupt
            else:
                follower._reader.stop.set()

        monkeypatch.setattr(StatusLine, "print_if_due", on_batch)
        status, output, run.errors = cli("scan", "--follow", folder, "--preset", "g729-fast", *options)
        assert (status == KILLED) == kill
        return [one for one in records(output) if one["event"] == "result"] if "--jsonl" in options else output

    return run


def other_traffic(first, last):
    """It moves the capture's clock on."""
    ends = ("192.0.2.99", 53), ("192.0.2.98", 53)
    return [(START + tick / 5, ethernet(udp(b"?", *ends))) for tick in range(5 * first, 5 * last)]


def call(name, port, start, frames, sender=None):
    dialog = Dialog(name, name, "desk", ("192.0.2.1", port), ("192.0.2.2", port))
    media = dialog.rtp(0, frames)
    if sender:
        dialog.profile, dialog.attributes, media = "RTP/SAVP", sender.line(), list(map(sender.rtp, media))
    return dialog.whole(START + start, media)


def in_pieces(packets, seconds=2):
    packets = sorted(packets)
    numbers = [int((time - START) // seconds) for time, _ in packets]
    return [
        [one for one, own in zip(packets, numbers, strict=True) if own == number] for number in sorted(set(numbers))
    ]


@pytest.fixture
def pieces(sent, stego_frames):
    """Six of 2 s. Ann's clean call is over by the third. Bob's runs from the first to the fifth."""
    return in_pieces(
        call("ann", 2000, 0.5, sent[:200]) + call("bob", 2002, 1, stego_frames[:800]) + other_traffic(0, 12)
    )


def put(folder, pieces, *numbers):
    for number in numbers or range(len(pieces)):
        (folder / f"{number}.pcap").write_bytes(pcap(pieces[number]))


def remove(folder, *numbers):
    for number in numbers:
        (folder / f"{number}.pcap").unlink()


def summary(found):
    """Two seconds may be too few for `clean`."""
    return [
        (one["verdict"].replace("inconclusive", "clean"), one["call"] and one["call"]["party"], one["seconds"])
        for one in found
    ]


ANNS, BOBS, ERROR = ("clean", "sip:ann@example.com", 2), ("stego", BOB, 8), ("error", None, None)


@pytest.mark.parametrize(
    "names",
    [
        ["cap8", "cap9", "cap10", "cap11", "cap12", "cap13"],
        ["23.pcap", "00.pcap", "01.pcap.gz", "02.pcap.gz", "03.pcap", "04.pcap"],
        [f"c_{number:05}_2023111422132{at}.pcapng" for at, number in enumerate([99998, 99999, 0, 1, 1, 2])],
        ["31/2358", "31/2359", "01/0000", "01/0001", "01/0002", "01/0003"],
    ],
    ids=["tcpdump -C", "tcpdump -G -z", "dumpcap", "a folder for each day"],
)
def test_a_call_runs_from_file_to_file_whatever_their_names(follow, folder, pieces, names):
    for name, piece in zip(names, pieces, strict=True):
        data = pcapng([(ETHERNET, piece)]) if name.endswith("ng") else pcap(piece)
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    (folder / "notes.txt").write_text("Ring Bob back."), (folder / "quiet.pcap").write_bytes(pcap([]))
    assert summary(follow()) == [ANNS, BOBS]
    assert "in 6 files" in follow.errors and "1 stego), with 0 running" in follow.errors
    assert "1 file of another kind (such as notes.txt); behind by 0 s" in follow.errors


@pytest.mark.parametrize(
    "form", [pcap, lambda piece: pcapng([(ETHERNET, piece)]), lambda piece: gzip.compress(pcap(piece))]
)
def test_files_that_grow_in_the_middle_of_headers_and_packets(follow, folder, pieces, form):
    def write(number, size):
        return lambda: (folder / str(number)).write_bytes(form(pieces[number])[:size])

    steps = [write(number, size) for number in range(6) for size in (0, 3, 22, 50, 201, 999, None)]
    assert summary(follow(*steps)) == [ANNS, BOBS]


def test_rotated_files_are_compressed_overwritten_and_deleted(follow, folder, pieces):
    def write(name, number, pack=bytes, size=None):
        return lambda: (folder / name).write_bytes(pack(pcap(pieces[number]))[:size])

    steps = [write("a", 0), write("b", 1), write("a.gz", 0, gzip.compress, 900), write("a.gz", 0, gzip.compress)]
    steps += [
        (folder / "a").unlink,
        write("c", 2),
        write("b", 3),
        write("c", 4),
        (folder / "a.gz").unlink,
        write("b", 5),
    ]
    assert summary(follow(*steps)) == [ANNS, BOBS]
    assert f"read {sum(map(len, pieces))} packets" in follow.errors and "file" not in follow.errors.split("left out")[1]


@pytest.mark.slow
@pytest.mark.parametrize("read", range(1, 7))
def test_a_scan_that_is_killed_at_any_file_reports_each_call_once(follow, folder, pieces, read):
    put(folder, pieces[:read])
    before = follow(kill=True)
    put(folder, pieces)
    assert summary(before + follow(kill=True)) == [ANNS, BOBS] and follow(kill=True) == []


def test_a_stop_reports_what_is_known_and_the_restart_all_of_it(follow, folder, pieces):
    put(folder, pieces[:3])
    assert summary(follow()) == [ANNS, ("stego", BOB, 5)]
    put(folder, pieces)
    assert summary(follow()) == [BOBS] and follow() == []


def test_a_call_keeps_its_sender_when_its_invite_is_deleted_during_a_restart(follow, folder, pieces, tmp_path):
    put(folder, pieces[:3])
    follow(kill=True)
    put(folder, pieces), remove(folder, 0, 1, 2)
    assert summary(follow(options=["--jsonl", "--save", tmp_path / "saved"])) == [ERROR, ("stego", BOB, 3)]
    (saved,) = (tmp_path / "saved").glob("*.pcap")
    assert b"INVITE" not in saved.read_bytes()  # evidence holds only what was captured


def test_a_call_on_hold_and_its_transfer_outlast_the_files(follow, folder, sent, stego_frames):
    leg = Leg()
    sip = leg.set_up(1, answer=PBX) + leg.change(30, "UPDATE", None, AS_CAT)
    media = on_ethernet(packetise(stego_frames[:200], start=START + 101), PBX, ANN)
    pieces = in_pieces(sip + media + other_traffic(0, 105), 20)
    put(folder, pieces[:5])
    assert follow(kill=True) == []
    put(folder, pieces), remove(folder, 0, 1, 2, 3)
    assert summary(follow()) == [("stego", "sip:cat@example.net", 2)]


@pytest.mark.parametrize("is_restarted", [False, True])
def test_files_that_were_never_read_are_told_and_blame_nobody(follow, folder, sent, stego_frames, is_restarted):
    """Ann hangs up in them, and Cat takes her ports."""
    pieces = in_pieces(call("ann", 2000, 0.5, sent[:400]) + call("cat", 2000, 5.5, stego_frames[:500]))
    put(folder, pieces[:2])

    def ring_turns():
        remove(folder, 0, 1), put(folder, pieces, 3, 4, 5)

    if is_restarted:
        follow(kill=True), ring_turns()
    found = follow() if is_restarted else follow(ring_turns)
    assert summary(found)[-2:] == [ERROR, ("stego", None, 4.5)] and "1 gap between files" in follow.errors
    assert "missing from 2023-11-14T22:13:23.980Z to 2023-11-14T22:13:26.000Z" in found[-2]["reason"]
    assert all(one["call"] is None for one in follow() if one["verdict"] == "stego")


def test_a_file_that_is_deleted_while_it_waits_is_counted(follow, folder, pieces, monkeypatch):
    put(folder, pieces)
    events = Follower._events
    monkeypatch.setattr(Follower, "_events", lambda follower: (remove(folder, 2), events(follower))[1])
    found = summary(follow())
    assert found == [ANNS, ("stego", BOB, 3), ERROR, ("stego", None, 3)] and "1 file deleted unread" in follow.errors


def test_a_writer_that_was_killed_in_a_packet_and_a_file_without_a_header(follow, folder, pieces):
    put(folder, pieces)
    (folder / "2.pcap").write_bytes(pcap(pieces[2])[:-9]), (folder / "odd.pcap").write_bytes(b"No header at all")
    found = follow()
    reasons = [one["reason"] for one in found if one["verdict"] == "error"]
    assert len(reasons) == 2 and "odd.pcap: its header" in reasons[0] and "2.pcap: the capture is cut off" in reasons[1]
    assert [one["call"]["party"] for one in found if one["verdict"] == "stego"] == [BOB]


def test_a_file_that_comes_late_costs_nothing_of_the_one_that_is_growing(follow, folder, pieces, sent):
    def old_file_comes():
        (folder / "old.pcap").write_bytes(pcap(call("dan", 2004, -500, sent[:200])))

    put(folder, [pieces[0][:90]])
    found = follow(old_file_comes, lambda: put(folder, pieces))
    assert sorted(summary(found)) == [ANNS, ("clean", "sip:dan@example.com", 2), BOBS]


@pytest.mark.skipif(not libsrtp(), reason="libsrtp2 is not installed")
def test_keys_are_read_again_and_never_stored(follow, folder, stego_frames):
    sender = Sender(1)
    whole = call("bob", 2000, 1, stego_frames[:400], sender)
    held = whole[:3] + [(time + 60, packet) for time, packet in whole[3:]]
    pieces = in_pieces(held + other_traffic(0, 70), 9)
    put(folder, pieces[:6])
    follow(kill=True)
    stored = b"".join(path.read_bytes() for path in folder.glob(f"{STATE_NAME}*"))
    assert b"sip:bob@" in stored and sender.base64[:20].encode() not in stored and sender.key[:8] not in stored
    put(folder, pieces)
    assert summary(follow()) == [("stego", BOB, 4)]


def test_a_call_that_was_not_yet_saved_is_saved_after_the_restart(follow, folder, pieces, tmp_path, monkeypatch):
    put(folder, pieces)
    options = ["--jsonl", "--save", tmp_path / "saved"]
    monkeypatch.setattr("keras_steg.outputs.saving.pending._LIVE_WAIT_SECONDS", 1e9)
    assert summary(follow(kill=True, options=options)) == [ANNS, BOBS] and not list(tmp_path.glob("saved/*"))
    assert summary(follow(options=options)) == [BOBS] and follow(options=options) == []
    (saved,) = json.loads((tmp_path / "saved/manifest.json").read_text())["calls"]
    assert summary(keras_steg.scan(tmp_path / "saved" / saved["files"][0]["file"])) == [BOBS]


def test_the_table_shows_each_call_as_it_ends(follow, folder, pieces):
    put(folder, pieces)
    verdicts = [line.split()[0] for line in follow(kill=True, options=[]).splitlines()]
    assert len(verdicts) == 4 and verdicts[-1] == "stego" and "alert" in verdicts


def test_what_cannot_be_followed(cli, folder, write, tmp_path):
    for wrong in ([folder], ["--join"], ["--save", folder / "saved"]):
        assert cli("scan", "--follow", folder, *wrong)[0] == 2
    assert "not a folder" in cli("scan", "--follow", tmp_path / "gone")[2]
    with closing(State(folder / STATE_NAME)):
        assert "another scan is using it" in cli("scan", "--follow", folder)[2]
    with closing(sqlite3.connect(tmp_path / "books.db")) as database:
        database.execute("CREATE TABLE books (title)")
    for path in (tmp_path / "books.db", write("notes", b"Ring Bob back. " * 99)):
        before = path.read_bytes()
        assert cli("scan", "--follow", folder, "--state", path)[0] == 1 and path.read_bytes() == before


@pytest.mark.parametrize("chunk", [7, 2**20])
def test_captures_end_to_end_are_one(pieces, chunk):
    forms = [pcap, lambda piece: pcap(piece, order=">", nano=True), lambda piece: pcapng([(ETHERNET, piece)], ">")]
    data = b"".join(
        forms[form](piece) + pcap([]) * (form == 1) for form, piece in zip([0, 1, 2, 2, 0, 0], pieces, strict=True)
    )
    batches = list(read_packets(data[at : at + chunk] for at in range(0, len(data), chunk)))
    found = [one.data[start:end] for one in batches for start, end in zip(one.starts, one.ends, strict=True)]
    assert found == [packet for piece in pieces for _, packet in piece]
    assert summary(one for one in keras_steg.iter_scan(data, live=True) if one["event"] == "result") == [ANNS, BOBS]


@pytest.mark.slow
def test_memory_and_state_stay_flat_over_a_week(folder, sent, monkeypatch):
    """A call in each hour's file, and 20 that are never answered."""
    monkeypatch.setattr("keras_steg.scanning.following.feed.TICK_SECONDS", 0)
    monkeypatch.setattr("keras_steg.scanning.following.ring._LOOKING_SHARE", 1)
    reader, hours, sizes = Reader(), count(), {}

    def turn_the_ring():
        hour = next(hours)
        rung = [Leg(call_id=f"{hour}-{n}").invite(3600 * hour, (ANN[0], 20 * hour + n + 9000)) for n in range(20)]
        packets = [one for (one,) in rung] + call(f"c{hour}", 2000 + 2 * hour, 3600 * hour + 1, sent[:50])
        packets += [(time + 3600 * hour, packet) for time, packet in other_traffic(2, 6)]
        (folder / f"{hour}.pcap").write_bytes(pcap(packets))
        (folder / f"{hour - 3}.pcap").unlink(missing_ok=True)
        if hour == 48:
            tracemalloc.start()
        if hour in (96, 168):
            rows = sum(map(len, (state.messages(), state.files(), state.reported())))
            sizes[hour] = tracemalloc.get_traced_memory()[0], rows
        if hour == 168:
            tracemalloc.stop(), reader.stop.set()

    with closing(State(folder / STATE_NAME)) as state:
        follower = Follower(folder, state, reader)
        follower.on_batch = lambda: follower.feed.read["files"] == len(written) and written.append(turn_the_ring())
        written = []
        assert sum(1 for _ in follower.input().events) > 168
    # Memory is traced from the third day, so it would grow 2.5 times. Some caches are still filling.
    assert sizes[168][0] < 1.5 * sizes[96][0] and sizes[168][1] == sizes[96][1] and not follower.feed.left_out
