"""Every output puts a finding on the person who sent it, or on nobody."""

import csv
import io
import json
import re

import numpy as np
import pytest
from fixtures.build_captures import START, on_ethernet, packetise, pcap
from fixtures.build_dialogs import ANN, AS_CAT, BEN, PBX, Leg
from summaries import read, summarise

import keras_steg
from keras_steg.codecs import G729, PCMU
from keras_steg.scanning.inputs import Reader


def talk(frames, seconds=0, source=PBX, destination=ANN):
    return on_ethernet(packetise(frames, 18, start=START + seconds), source, destination)


def blamed(packets):
    found = keras_steg.scan(pcap(sorted(packets)))
    return [record["call"]["party"] for record in found if record["verdict"] == "stego"]


@pytest.mark.parametrize(("hider", "party"), [(0, "sip:ben@example.net"), (1, "sip:cat@example.net")])
def test_a_transfer_in_mid_stream(sent, stego_frames, hider, party):
    leg, halves = Leg(), [sent[:400], sent[:400]]
    halves[hider] = stego_frames[:400]
    packets = leg.set_up(answer=PBX) + leg.change(3.89, "UPDATE", None, AS_CAT)
    assert blamed(packets + talk(np.concatenate(halves))) == [party]


@pytest.mark.parametrize(("hider", "party"), [(0, None), (1, "sip:ben@example.net")])
def test_a_stream_that_runs_through_the_answer(sent, stego_frames, hider, party):
    leg, halves = Leg(), [sent, sent]
    halves[hider] = stego_frames[:600]
    packets = leg.invite() + leg.send(-1, 183, PBX) + leg.send(6, 200, PBX)
    assert blamed(packets + talk(np.concatenate(halves))) == [party]


@pytest.mark.parametrize(("answer", "sender"), [([AS_CAT], "sip:cat@example.net"), ([], "203.0.113.5:12000")])
def test_no_output_blames_the_one_who_forwarded(cli, write, tmp_path, stego_frames, answer, sender):
    leg = Leg()
    packets = leg.invite() + leg.send(-1.5, 181) + leg.send(-1, 200, PBX, *answer) + talk(stego_frames[:400])
    path = write("a.pcap", pcap(packets))
    rows, _, findings = cli("scan", "--verbose", path, "--report", tmp_path / "r.html")[1].split("\n\n")
    assert f"from   {sender}" in findings and "ben@" not in findings and not re.search("sent by.*ben@", rows)
    assert re.search(f"strong, from {'cat' if answer else PBX[0]}$", rows, re.M)
    page = (tmp_path / "r.html").read_text()
    assert f"From {sender}" in page and "ben@" not in page.split("<h2>Evidence")[0]
    (row,) = csv.DictReader(io.StringIO(cli("scan", "--csv", path)[1]))
    assert row["call_party"] == (sender if answer else "")


def test_each_person_at_the_callers_end_has_their_own_totals(cli, write, tmp_path, sent, stego_frames):
    leg = Leg("ben", "ann", (PBX, ANN))
    packets = leg.set_up(-2, PBX, ANN) + leg.change(3.89, "UPDATE", None, AS_CAT, side=0)
    path = write("a.pcap", pcap(sorted(packets + talk(np.concatenate([sent[:400], stego_frames[:400]])))))
    cli("scan", path, "--report", tmp_path / "r.html")
    totals = (tmp_path / "r.html").read_text().split("<h2>Totals for each caller")[1].split("</table>")[0]
    assert re.findall(r"sip:(\w+)@example.net<td>1<td>(\d)", totals) == [("cat", "1"), ("ben", "0")]


def test_saved_files_name_a_sender_whom_only_another_calls_sip_shows(cli, write, tmp_path, speech):
    first, second = Leg("dialler", "ann", (PBX, ANN)), Leg("dialler", "ben", (PBX, BEN), "c2")
    packets = first.invite(-4, None) + first.send(-3, 200, ANN) + first.send(-1, "ACK", BEN) + second.set_up(-2)
    codes = PCMU.encode(speech[:16_000]).copy()
    codes[4000:4083] = list(b"Leave the drawings in locker 19 at the station. The money will be there on Monday. ")
    packets += on_ethernet(packetise(codes, 0), BEN, ANN)
    cli("scan", write("a.pcap", pcap(sorted(packets))), "--save", tmp_path / "out")
    (index,) = (tmp_path / "out").glob("*-recovered/index.json")
    assert json.loads(index.read_text())["candidates"][0]["call"]["party"] == "sip:ben@example.net"


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("greeting", [0, 200])
def test_an_echo_is_a_copy_and_blames_nobody(sent, stego_frames, greeting, live):
    back = np.concatenate([sent[:greeting], stego_frames[:400]])
    packets = Leg().set_up(-4) + talk(stego_frames[:400], 0, ANN, BEN) + talk(back, 0.07 - greeting / 100, BEN, ANN)
    found = read(pcap(sorted(packets)), live=live, chunk=3000)
    marks = {one.stream.call.sender: (one.stream.call.party, "copy" in one.notes) for one in found}
    assert marks == {"caller": ("sip:ann@example.net", False), "callee": (None, True)}


@pytest.mark.parametrize("frames_in_a_packet", [1, 3, 4])
@pytest.mark.parametrize("codec", [G729, PCMU])
def test_an_echo_may_cut_the_sound_into_other_packets(speech, codec, frames_in_a_packet):
    payload, kind = codec.encode(speech[:48000]), codec.rtp.payload_type
    there = on_ethernet(packetise(payload, kind), ANN, BEN)
    back = on_ethernet(packetise(payload, kind, frames_in_a_packet, start=START + 0.07), BEN, ANN)
    found = read(pcap(sorted(there + back)), chunk=20_000)
    assert {one.stream.source.port: "copy" in one.notes for one in found} == {ANN[1]: False, BEN[1]: True}


def test_a_side_that_changes_what_it_sends_back_is_no_copy(sent, stego_frames):
    back = np.concatenate([sent[:300], stego_frames[:300]])
    found = read(pcap(sorted(Leg().set_up() + talk(sent, 0, ANN, BEN) + talk(back, 0.07, BEN, ANN))))
    assert [one.stream.call.party for one in found] == ["sip:ann@example.net", "sip:ben@example.net"]


@pytest.mark.parametrize("chunk", [2**20, 3000])
def test_join_merges_sip_and_media_from_separate_files(write, sent, monkeypatch, chunk):
    monkeypatch.setattr("keras_steg.formats.sources.CHUNK_BYTES", chunk)
    first, second = Leg(), Leg("ann", "cat", call_id="c2")
    sip = first.set_up(10, ANN, PBX) + first.send(18, "BYE") + second.set_up(20, ANN, PBX) + second.send(28, "BYE")
    files = [sip, talk(sent, 0) + talk(sent, 11), talk(sent, 21), talk(sent[::-1], 11.01, ANN, PBX)]
    paths = [str(write(f"{number}.pcap", pcap(packets))) for number, packets in enumerate(files)]
    (joined,) = Reader(join=True).inputs(paths)
    merged = read(pcap(sorted(packet for packets in files for packet in packets)))

    def facts(summaries):
        return sorted((one.stream.packets, one.stream.call and one.stream.call.party, one.audio) for one in summaries)

    assert facts(summarise(joined.events)) == facts(merged)
    parties = [party for _, party, _ in facts(merged)]
    assert parties == [None, "sip:ben@example.net", "sip:ann@example.net", "sip:cat@example.net"]
