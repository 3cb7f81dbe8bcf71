"""The table, `--only`, the report and the progress bar."""

import csv
import gzip
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from conftest import SAMPLES, records
from fixtures.build_captures import START, on_ethernet, packetise, pcap
from fixtures.build_dialogs import ANN, BEN, Dialog, Leg
from rich.cells import cell_len

from keras_steg.checks.model.scoring import Scorer
from keras_steg.cli.progress import ScanProgress
from keras_steg.formats.call import Call
from keras_steg.outputs.amounts import hidden_bytes
from keras_steg.outputs.entries import Entry
from keras_steg.outputs.report import Report
from keras_steg.scanning.inputs import Reader
from keras_steg.scanning.scanner import Scanner

OFFICE = SAMPLES / "office"


def entries_of(path):
    return [Entry.of(result, True) for result in Scanner().results(Reader().inputs([str(path)]))]


def rows_of(page, heading):
    table = page.split(f"<h2>{heading}</h2>")[1].split("</table>")[0]
    return [re.sub("<(?!td)[^>]*>", "", row).split("<td>")[1:] for row in table.split("<tr>")[2:]]


def test_the_table_ends_with_who_when_how_and_how_much(cli):
    rows, totals, findings = cli("scan", OFFICE)[1].split("\n\n")
    assert re.search(r"^6 calls: 3 stego, 2 clean, 1 unsupported\n12 streams: ", totals)
    assert re.search(r"2 stego +readable\n +1 stego +strong\n +2 unsupported +encrypted$", totals)
    assert re.findall(r"\((\w+), score", findings) == ["readable", "readable", "strong"]
    assert len(rows.splitlines()) == 1 + 6 and re.search(r"bob > courier +readable, from courier$", rows, re.M)
    assert (
        "from <sip:courier@example.net> (the callee) to <sip:bob@example.com> "
        "when 2023-11-15T14:00:02.005Z to 2023-11-15T14:00:03.665Z hidden about 83 bytes, by header"
    ) in " ".join(findings.split())


@pytest.mark.parametrize("columns", [40, 80, 132])
@pytest.mark.parametrize("options", [[], ["--verbose"]])
def test_the_table_fits_the_terminal_and_has_no_uri_parameters(cli, write, monkeypatch, stego_frames, columns, options):
    leg = Leg(f'"{"李" * 70}" <sip:ann@example.net:5060;user=phone>;epid=7', "<sip:ben@example.net;transport=udp>")
    media = on_ethernet(packetise(stego_frames[:200]), ANN, BEN)
    path = write(f"{'長い名前' * 15}.pcap", pcap(leg.set_up() + media))
    monkeypatch.setenv("COLUMNS", str(columns))
    table = cli("scan", *options, path, path.with_name("gone"))[1]
    assert max(map(cell_len, table.splitlines())) <= columns and not re.search("user=|epid|transport|:5060", table)
    assert "<sip:ann@example.net>" in "".join(table.split()) and ("signs of qim" in table) == bool(options)


@pytest.mark.parametrize("with_sip", [True, False])
def test_directions_stand_together_although_others_come_between(cli, write, sent, with_sip):
    packets = []
    for number in range(3):
        call = Dialog(f"c{number}", "a", "b", ("192.0.2.1", 20000 + 2 * number), ("192.0.2.2", 30000 + 2 * number))
        messages = call.over_udp(START + number / 10, call.rtp(0, sent))
        packets += [one for one in messages if with_sip or b"SIP/2.0" not in one[1]]
        packets += call.media(1, START + 1, call.rtp(1, sent[:200]))
    table = cli("scan", "--verbose", write("a.pcap", pcap(sorted(packets), 101)))[1]
    assert re.findall(r"  192.0.2.\d:(\d+) > \S+ 0x", table) == ["20000", "30000", "20002", "30002", "20004", "30004"]
    assert "3 calls: 3 clean\n6 streams: 6 clean\n\nNo findings." in table


def test_files_that_are_no_media_share_a_line_and_keep_their_records(cli, write, tmp_path):
    for number in range(9):
        write(f"{number}.pdf", b"%PDF-1.7\n\xe2\xe3\xcf\xd3 and so on")
    write("notes.txt", b"Ring Bob back."), write("broken.pcap", b"Not a header at all")
    status, table, _ = cli("scan", tmp_path)
    damaged, _ = (line for line in table.splitlines() if line.startswith("error"))
    assert status == 1 and "broken.pcap" in damaged and re.search(r"10 files .*0\.pdf.* and\s+5\s+more", table, re.S)
    assert "0 calls" in table and "11 error" in table and len(records(cli("scan", "--jsonl", tmp_path)[1])) == 11


@pytest.mark.slow
def test_only_picks_in_every_output_and_hides_nothing_from_the_totals(cli, tmp_path):
    inputs, only = [OFFICE, tmp_path / "gone"], ["--only", "stego"]
    status, table, _ = cli("scan", *inputs, *only, "--report", tmp_path / "r.html")
    assert status == 1 and re.findall(r"^(stego|clean|unsupported|error) ", table, re.M) == ["stego"] * 3
    page = (tmp_path / "r.html").read_text()
    assert "7 clean, 3 stego, 2 unsupported" in table and "1 error" in table
    assert "Encrypted (2)" in page and "1 input could not be read" in page
    for text in (table, page):
        assert "call-6" in text and "call-1" not in text and "call-3" not in text

    status, output, errors = cli("scan", "--jsonl", *inputs, *only)
    assert status == 1 and [record["verdict"] for record in records(output)] == ["stego"] * 3
    assert "2 unsupported, 1 error" in errors
    status, output, _ = cli("scan", "--csv", "--fail-on-stego", "--only", "Error, unsupported", *inputs)
    assert status == 3 and {row["verdict"] for row in csv.DictReader(io.StringIO(output))} == {"error", "unsupported"}
    assert cli("scan", OFFICE, "--only", "stegp")[0] == cli("scan", OFFICE, "--only", "")[0] == 2


@pytest.mark.parametrize(
    ("findings", "total"),
    [
        ([("lsb", None, 2, 373), ("lsb", 0.6, 2, 320)], 373),
        ([("payload", None, 2, 500), ("lsb", 0.2, 2.5, 90)], 500),
        ([("lsb", None, 2, 40), ("lsb", None, 8, 60)], 100),
        ([("pulse", 0.5, 0, 400), ("gain", 0.5, 0, 100)], 500),
        ([("header", None, 0, 80), ("qim", 0.5, 0, 100)], 180),
        ([("header", None, 0, 80), ("header", None, 0, 100)], 180),
        ([(None, None, 0, None)], None),
    ],
)
def test_the_same_data_counts_once(findings, total):
    listed = [
        {"method": name, "rate": rate, "spans": [[at, at + 1]], "bytes": size} for name, rate, at, size in findings
    ]
    assert hidden_bytes({"findings": listed}) == total


def test_the_report(cli, tmp_path):
    found = records(cli("scan", "--jsonl", OFFICE, "--report", tmp_path / "r.html")[1])
    page = (tmp_path / "r.html").read_text()
    assert re.findall("<h2>(.*?)</h2>", page)[:3] == ["Findings", "Evidence", "What was not analysed"]
    assert re.sub("<.*?>", "", page.split("</h1>")[1]).startswith(
        "Hidden data was found in 3 of 6 calls. It was sent by bob@example.com, courier@example.net and dave@"
    )
    assert [(row[1], row[5], row[7][:9]) for row in rows_of(page, "Findings")] == [
        ("readable", "lsb", "The board"), ("readable", "header", "Leave the"), ("strong", "qim", ""),
    ]  # fmt: skip
    assert "sees none" not in page and not re.search(r"\s--[a-z]", page.split("</style>")[1])
    bob, dave, carol, alice = rows_of(page, "Totals for each caller")
    assert bob[:5] + bob[6:] == ["sip:bob@example.com", "2", "2", "0", "0", "83"] and 90 < int(bob[5]) < 300
    assert (dave[2], carol[1:5], alice[1:5]) == ("1", ["1", "0", "1", "0"], ["2", "0", "0", "2"])

    unfolded = re.sub("<details>.*?</details>", "", page, flags=re.S)
    assert "Encrypted (2)" in unfolded and "call-3" in unfolded and "call-1" not in unfolded and "call-1" in page
    assert unfolded.count("<svg") == 3 and "locker 19" in unfolded and not re.search("<script|href|src=|url\\(", page)
    for record in found:
        escaped = record["filter"].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        assert (escaped in unfolded) == (record["verdict"] == "stego")


def test_a_report_on_nothing_that_could_be_judged_clears_nobody(cli, write, tmp_path, sent):
    unnamed = write("a.pcap", pcap(on_ethernet(packetise(np.zeros_like(sent), 99))))
    inputs = [unnamed, write("a.g729", sent[:50]), write("b.g729", sent[:70]), write("notes.txt", b"Ring Bob back.")]
    assert "--payload-type" in cli("scan", "--verbose", *inputs, "--report", tmp_path / "r.html")[1]
    page = (tmp_path / "r.html").read_text().split("</style>")[1]
    assert "this report clears none" in page and "--" not in re.sub("<.*?>", "", page) and "call.ulaw" not in page
    assert re.findall(r"</mark> (.*?)</h3>", page) == [
        "Not a capture or audio (1)", "Too short (2)", "Unknown codec or protocol (1)",
    ]  # fmt: skip


def test_a_relayed_stream_counts_once_for_its_caller(cli, write, tmp_path, stego_frames):
    packets = []
    for leg, hosts in enumerate([("192.0.2.1", "192.0.2.9"), ("192.0.2.9", "192.0.2.2")]):
        call = Dialog("c", "a", "b", (hosts[0], 20000 + 2 * leg), (hosts[1], 30000 + 2 * leg))
        packets += call.over_udp(START + leg / 100, call.rtp(0, stego_frames[:400]))
    path = write("a.pcap", pcap(sorted(packets), 101))
    first, second = records(cli("scan", "--jsonl", path, "--report", tmp_path / "r.html")[1])
    (caller,) = rows_of((tmp_path / "r.html").read_text(), "Totals for each caller")
    assert first["call"] == second["call"] and caller[1:6] == ["1", "1", "0", "0", str(hidden_bytes(first))]


def test_both_directions_count_although_no_sip_names_their_senders(cli, write, tmp_path, stego_frames):
    call = Dialog("c", "a", "b", ("192.0.2.1", 20000), ("192.0.2.2", 30000))
    packets = [
        one for side in (0, 1) for one in call.media(side, START, call.rtp(side, stego_frames[400 * side :][:400]))
    ]
    path = write("a.pcap", pcap(sorted(packets), 101))
    found = records(cli("scan", "--jsonl", path, "--report", tmp_path / "r.html")[1])
    (caller,) = rows_of((tmp_path / "r.html").read_text(), "Totals for each caller")
    assert int(caller[-1]) == hidden_bytes(found[0]) + hidden_bytes(found[1])


def test_the_timeline_shows_a_gap_as_not_analysed(write, stego_frames):
    call = Dialog("c", "a", "b", ("192.0.2.1", 20000), ("192.0.2.2", 30000))
    packets = call.media(0, START, call.rtp(0, stego_frames[:1000]))
    (entry,) = entries_of(write("a.pcap", pcap(packets[:200] + packets[300:], 101)))
    is_analysed = np.zeros(1000, bool)
    for left, right in re.findall(r"M(\d+) \d+H(\d+)", entry.timeline.split('class="analysed"')[1].split("/>")[0]):
        is_analysed[int(left) : int(right)] = True
    assert np.flatnonzero(~is_analysed).tolist() == list(range(400, 600))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("copied", "name"), [(0, "sip:{}@example.com"), (2, "李" * 250 + "{}"), (4, "<&>" * 80 + "{}")]
)
def test_ten_thousand_calls_fit_whatever_they_hold(tmp_path, copied, name):
    """`copied` picks a clean, a flagged or an unsupported call."""
    entries, report = entries_of(OFFICE / "morning.pcap"), Report()
    entries.sort(key=lambda entry: entry.stream.call.id)
    for number in range(10_000):
        for entry in entries[copied : copied + 2]:
            call = Call(f"{number:036}@pbx.example.com", name.format(number), name.format(0), entry.stream.call.sender)
            shown = {"id": call.id, "from": call.caller, "to": call.callee, "sender": call.sender, "party": call.caller}
            report.add(replace(entry, stream=replace(entry.stream, call=call), record=entry.record | {"call": shown}))
    report.write(tmp_path / "r.html", [tmp_path / f"{number}.pcap" for number in range(10_000)])
    page = (tmp_path / "r.html").read_text()
    assert (tmp_path / "r.html").stat().st_size < 5_000_000 and "10000 calls" in page
    assert page.count("@pbx.example.com") == 10_000 if copied == 0 else "more don't fit" in page


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_progress_waits_for_the_scoring(write, sent, monkeypatch, pack):
    packets = []
    for number in range(30):
        call = Dialog(f"c{number}", "a", "b", ("192.0.2.1", 20000 + 2 * number), ("192.0.2.2", 30000))
        packets += call.media(0, START, call.rtp(0, sent))
    path, scanner, shares = write("a.pcap", pack(pcap(sorted(packets), 101))), Scanner("g729-fast"), []
    progress = ScanProgress(path.stat().st_size, scanner.scorers)
    reader, flush = Reader(progress=progress.take_bytes, tap=progress.take_batch), Scorer.flush
    monkeypatch.setattr(Scorer, "flush", lambda scorer: (shares.append(progress.share()), flush(scorer)))
    assert len(list(scanner.results(map(progress.watch, reader.inputs([str(path)]))))) == 30
    assert 0.15 < shares[0] < 0.25 and progress.share() == pytest.approx(0.95, abs=0.02)
