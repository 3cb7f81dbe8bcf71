"""The capture reader alone: what was sent must come out, with no model involved."""

import gzip
import struct
from dataclasses import astuple

import numpy as np
import pytest
from fixtures.build_captures import (
    CALLEE,
    CALLER,
    START,
    ethernet,
    ip,
    on_ethernet,
    packetise,
    pcap,
    pcapng,
    rtp,
    sip,
    udp,
)
from hypothesis import given
from hypothesis import strategies as st
from summaries import assert_whole, read, summarise

from keras_steg.codecs import g711
from keras_steg.errors import InputError
from keras_steg.formats.captures import capture
from keras_steg.formats.events import Audio
from keras_steg.formats.reading import read_events
from keras_steg.formats.sources import Source, file_chunks

V6 = ("2001:db8::1", 20000), ("2001:db8::2", 30000)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nano", [False, True])
def test_pcap_forms(sent, order, nano):
    packets = on_ethernet(packetise(sent, start=START + 0.25))
    assert assert_whole(pcap(packets, order=order, nano=nano), sent).stream.start == START + 0.25


@pytest.mark.parametrize("order", "<>")
def test_modified_pcap(sent, order):
    header = struct.pack(order + "IHHIIII", 0xA1B2CD34, 2, 4, 0, 0, 2**16, 1)
    records = [
        struct.pack(order + "IIII8x", int(time), round(time % 1 * 10**6), len(data), len(data)) + data
        for time, data in on_ethernet(packetise(sent))
    ]
    assert assert_whole(header + b"".join(records), sent, chunk=999).stream.start == START


@pytest.mark.parametrize("order", "<>")
def test_pcapng_with_several_interfaces(sent, order):
    raw = [(time, udp(packet, *V6)) for time, packet in packetise(sent[::-1], start=START + 0.5)]
    first, second = read(pcapng([(1, on_ethernet(packetise(sent))), (101, raw)], order))
    assert (first.stretches, first.stream.start) == ([(0, sent.tobytes())], START)
    assert (second.stretches, second.stream.start) == ([(0, sent[::-1].tobytes())], START + 0.5)


@pytest.mark.parametrize("order", "<>")
def test_pcapngs_other_packet_blocks(sent, order):
    def block(kind, form, *fields, data=b""):
        body = struct.pack(order + form, *fields) + data + bytes(-len(data) % 4)
        return struct.pack(order + "II", kind, 12 + len(body)) + body + struct.pack(order + "I", 12 + len(body))

    *usual, (_, old), (_, simple) = on_ethernet(packetise(sent))
    ticks = divmod((int(START) + 6) * 10**6, 2**32)
    blocks = block(5, "") + block(2, "HHIIII", 0, 7, *ticks, len(old), len(old), data=old)
    data = pcapng([(1, usual)], order) + blocks + block(3, "I", len(simple), data=simple)
    assert assert_whole(data, sent, chunk=150).stream.end == int(START) + 6  # a simple block has no time of its own
    with pytest.raises(InputError, match="after packet 300: a packet names interface 1"):
        read(data + block(6, "IIIII", 1, 0, 0, 0, 0))


def test_live_packets_that_come_in_a_rush_are_handed_over_together(sent, monkeypatch):
    monkeypatch.setattr(capture, "CHUNK_BYTES", 900)
    data = pcap(on_ethernet(packetise(sent)))
    chunks = (data[at : at + 900] for at in range(0, len(data), 900))
    events = read_events(Source("x", chunks, live=True))
    assert [len(event.payload) for event in events if isinstance(event, Audio)] == [len(sent)]


def test_gzip_is_told_by_content(sent, write):
    assert_whole(b"".join(file_chunks(write("a.txt", gzip.compress(pcap(on_ethernet(packetise(sent))))))), sent)


@pytest.mark.parametrize("size", [1, 2, 3, 12])
@pytest.mark.parametrize("header", [{}, {"csrcs": 3, "extension": bytes(8), "padding": 4}, {"ssrc": 0}])
def test_rtp_headers_and_packet_sizes(sent, size, header):
    assert_whole(pcap(on_ethernet(packetise(sent, frames=size, **header))), sent)


@pytest.mark.slow
@given(seed=st.integers(0, 2**32), first=st.integers(65400, 65535), chunk=st.integers(200, 9000))
def test_reordering_duplicates_and_wrap_around(sent, seed, first, chunk):
    random, packets = np.random.default_rng(seed), on_ethernet(packetise(sent, sequence=first, timestamp=2**32 - 999))
    copies = packets + [packet for packet in packets if random.random() < 0.3]
    assert_whole(pcap(sorted((time + random.uniform(0, 0.15), data) for time, data in copies)), sent, chunk=chunk)


@given(lost=st.sets(st.integers(1, 298), max_size=40), chunk=st.integers(200, 9000))
def test_nothing_is_joined_across_loss(sent, lost, chunk):
    packets = [packet for number, packet in enumerate(on_ethernet(packetise(sent))) if number not in lost]
    (stream,) = read(pcap(packets), chunk=chunk)
    assert (stream.seconds, stream.lost) == pytest.approx((6 - len(lost) / 50, len(lost) / 50))
    assert all(sent[start:].tobytes().startswith(data) for start, data in stream.stretches)
    assert len(stream.stretches) == 1 + len({number for number in lost if number - 1 not in lost})


def test_a_very_late_packet_is_counted_once(sent):
    packets = on_ethernet(packetise(sent))
    packets[50] = (packets[50][0] + 1, packets[50][1])
    (stream,) = read(pcap(sorted(packets)))
    assert (stream.seconds, stream.lost) == (6, 0)


def test_duplicates_that_come_seconds_later(sent):
    packets = on_ethernet(packetise(sent))
    assert_whole(pcap(sorted(packets + [(time + 4, data) for time, data in packets])), sent)


def test_a_sender_that_starts_over_with_new_audio(frames):
    packets = packetise(frames[:300]) + packetise(frames[300:600], sequence=20, timestamp=3200, start=START + 3)
    (stream,) = read(pcap(on_ethernet(packets)))
    assert stream.stretches == [(0, frames[:300].tobytes()), (300, frames[300:600].tobytes())] and not stream.lost


def test_silence_suppression_events_and_comfort_noise(sent):
    packets = packetise(sent[:100])
    packets.append((START + 1, rtp(sent[100].tobytes() + b"\x34\x40", 50, 8000)))
    packets.append((START + 1.5, rtp(b"\x34\x40", 51, 12000)))
    packets.append((START + 1.6, rtp(b"\x40", 52, 12800, kind=13)))
    packets += packetise(sent[200:300], sequence=53, timestamp=16000, start=START + 2)
    packets += [(START + 3, rtp(b"\1\x0a\0\xa0", 103 + n, 24000, kind=101)) for n in range(3)]
    packets += packetise(sent[300:], sequence=106, timestamp=24000, start=START + 3)
    (stream,) = read(pcap(on_ethernet(packets)))
    assert stream.stretches == [(0, sent[:101].tobytes()), (200, sent[200:].tobytes())]
    assert (stream.seconds, stream.lost) == (5.01, 0)


def test_dns_rtcp_and_quoted_rtp_are_not_streams(sent):
    random, packets = np.random.default_rng(0), on_ethernet(packetise(sent))
    for number, (time, packet) in enumerate(packetise(sent, ssrc=5)):
        query = struct.pack(">HHHHHH", 0x8000 + number, 0x0100, 1, 0, 0, 0) + b"\7example\0\0\1\0\1"
        report = struct.pack(">BBHII", 0x80, 200, 6, 7, 99) + random.bytes(16)
        others = [udp(query, target=(CALLEE[0], port)) for port in (53, 5300)]
        others += [udp(report), udp(random.bytes(60)), ip(b"\3\3" + bytes(6) + udp(packet), protocol=1)]
        packets += [(time, ethernet(other)) for other in others]
    call, *others = sorted(read(pcap(sorted(packets))), key=lambda summary: bool(summary.stream.refusal))
    assert call.stretches == [(0, sent.tobytes())] and others
    assert all("not RTP" in other.stream.refusal for other in others)


@pytest.mark.parametrize("count", [60, 3000])
@pytest.mark.parametrize("gap", [0.001, 0.5])
def test_dns_answers_to_one_port_are_no_stream(count, gap):
    random = np.random.default_rng(0)
    flags, counts = random.choice([0x8180, 0x8183, 0x8182, 0x8580], count), random.geometric(0.4, (count, 3)) - 1
    answers = [
        random.bytes(2) + struct.pack(">HHHHH", flag, 1, *own) + b"\7example\3com\0" + bytes(80)
        for flag, own in zip(flags, counts, strict=True)
    ]
    (only,) = read(pcap(on_ethernet((START + gap * n, answer) for n, answer in enumerate(answers))))
    assert only.stream.refusal and not only.numbers and not only.extras


def test_undecoded_packets_are_reported(sent):
    odd = [ethernet(ip(bytes(40), flags=0x2000 + at)) for at in (0, 5)] + [ethernet(ip(bytes(40), protocol=50))]
    _, rest = read(pcap(on_ethernet(packetise(sent)) + [(START + 9, packet) for packet in odd]))
    assert rest.stream.refusal == "3 of 303 packets were not decoded: 2 IP fragments, 1 with unknown layers"
    assert "no RTP stream" in read(pcap([]))[0].stream.refusal


def test_sdp_names_the_call_and_its_payload_types(sent):
    media = on_ethernet(packetise(sent, 97)) + on_ethernet(packetise(sent, 97, ssrc=2), CALLEE, CALLER)
    offer = [(START - 1, sip("INVITE sip:b SIP/2.0", "id-7", "ann", CALLER, "97 G729a/8000"))]
    streams = read(pcap(offer + sorted(media)))
    assert [(stream.stream.codec, stream.seconds) for stream in streams] == [("g729", 6)] * 2
    parties = "id-7", "<sip:ann@example.com>", "<sip:desk@example.com>"
    assert [astuple(one.stream.call)[:4] for one in streams] == [(*parties, "caller"), (*parties, "callee")]
    assert "--payload-type 97=" in read(pcap(media[:300]))[0].stream.refusal
    assert_whole(pcap(media[:300]), sent, payload_types={97: "g729"})


def test_a_later_call_on_the_same_ports_keeps_its_own_name(sent):
    packets = []
    for number, rtpmap in enumerate(("97 G729/8000", "97 opus/48000/2")):
        packets.append((START + 10 * number, sip("INVITE sip:b SIP/2.0", f"id-{number}", "a", CALLEE, rtpmap)))
        packets += on_ethernet(packetise(sent, 97, ssrc=number, start=START + 10 * number))
    assert [(stream.stream.call.id, stream.stream.codec) for stream in read(pcap(packets))] == [
        ("id-0", "g729"),
        ("id-1", "opus"),
    ]


def test_a_change_of_codec_gives_one_part_each(sent, speech):
    codes = g711.encode(speech[:16000], "pcma")
    packets = packetise(sent) + packetise(codes, 8, sequence=300, timestamp=48000, start=START + 6)
    packets += packetise(codes, 9, sequence=400, timestamp=64000, start=START + 8)
    first, second, third = read(pcap(on_ethernet(packets)))
    assert (first.stretches, second.stretches) == ([(0, sent.tobytes())], [(0, codes.tobytes())])
    assert (second.stream.codec, second.stream.packets, third.stream.codec, bool(third.stream.refusal)) == (
        "pcma",
        (301, 400),
        "g722",
        True,
    )


@pytest.mark.parametrize("tag", [0, 4, 10, 16])
@pytest.mark.parametrize(("kind", "size"), [(18, 1), (18, 2), (0, 2), (8, 1)])
@pytest.mark.parametrize("clear", [0, 100])
def test_ciphertext_is_never_handed_to_a_model(sent, speech, kind, size, tag, clear):
    random = np.random.default_rng(tag)
    payload = sent if kind == 18 else g711.encode(speech[:48000], "pcma" if kind else "pcmu")
    packets = packetise(payload, kind, size)
    packets[clear:] = [(time, packet[:12] + random.bytes(len(packet) - 12 + tag)) for time, packet in packets[clear:]]
    *before, encrypted = sorted(read(pcap(on_ethernet(packets)), chunk=3000), key=lambda stream: stream.stream.packets)
    assert "encrypted" in encrypted.stream.refusal and not encrypted.stretches
    assert encrypted.stream.packets[1] == len(packets) and len(before) == bool(clear)
    for stream in before:
        assert clear * size <= round(100 * stream.seconds) <= clear * size + 8
        assert payload.tobytes().startswith(stream.audio)


def test_one_damaged_packet_is_a_gap_and_not_encryption(sent):
    damaged = sent.copy()
    damaged[100, 3] ^= 0x20
    (stream,) = read(pcap(on_ethernet(packetise(damaged))))
    assert stream.stretches == [(0, sent[:100].tobytes()), (102, sent[102:].tobytes())]


def test_a_short_snaplen(sent):
    (stream,) = read(pcap(on_ethernet(packetise(sent)), snaplen=68))
    assert (stream.seconds, stream.lost, len(stream.stretches)) == (3, 3, 300) and "short-snaplen" in stream.notes


@pytest.mark.parametrize("container", [pcap, lambda packets: pcapng([(1, packets)])])
def test_a_cut_file_gives_its_streams_and_then_an_error(sent, container):
    seen = []
    with pytest.raises(InputError, match="cut off after packet 299"):
        seen.extend(read_events(Source("x", iter([container(on_ethernet(packetise(sent)))[:-7]]))))
    assert [summary.seconds for summary in summarise(seen)] == [5.98]


def test_limits(sent, monkeypatch):
    with pytest.raises(InputError, match="claims 4000000000 bytes"):
        read(pcap([]) + struct.pack("<IIII", 0, 0, 4 * 10**9, 0) + bytes(99))
    monkeypatch.setattr(capture, "MAX_OPEN_STREAMS", 3)
    monkeypatch.setattr(capture, "_PACKETS_AT_A_TIME", 100)
    with pytest.raises(InputError, match="more than 3 streams are open"):
        read(pcap(on_ethernet(packet for ssrc in range(4) for packet in packetise(sent, ssrc=ssrc))))
    one_by_one = (packet for ssrc in range(9) for packet in packetise(sent[:20], ssrc=ssrc, start=START + 200 * ssrc))
    assert len(read(pcap(on_ethernet(one_by_one)), chunk=500)) == 9
