"""A stream names the person who sent it, or nobody. The flows follow RFC 5359, 3725, 3891, 4916 and 7866."""

import zlib

import pytest
from fixtures.build_captures import START, ethernet, on_ethernet, packetise, pcap
from fixtures.build_dialogs import ANN, AS_CAT, BEN, CAT, MUSIC, PBX, Leg, sdp
from fixtures.build_tunnels import tcp
from summaries import read


@pytest.fixture
def talk(sent):
    """Six seconds."""

    def packets(seconds, source, destination=ANN, **options):
        frames = sent.copy()
        frames[:, 4] ^= destination != ANN  # a bit of the pulses, or one direction would be an echo
        return on_ethernet(packetise(frames, 18, start=START + seconds, **options), source, destination)

    return packets


def streams(packets):
    """The same from a file and from a pipe."""
    capture = pcap(sorted(packets))
    whole, live = (
        sorted(read(capture, **options), key=lambda one: one.stream.start)
        for options in ({}, {"live": True, "chunk": 5000})
    )
    assert [(one.stream.call, one.seconds) for one in whole] == [(one.stream.call, one.seconds) for one in live]
    return whole


def short(address):
    return address and address.removeprefix("sip:").removesuffix("@example.net")


def parties(packets):
    return [short(one.stream.call.party) for one in streams(packets)]


@pytest.mark.parametrize(
    ("name", "headers", "party"),
    [
        ('"Ann" <sip:ann@example.net:5070;user=phone>', [], "ann"),
        ('"<sip:ben@example.net>, x" <sip:ann@example.net>', [], "ann"),
        ("<sip:anonymous@anonymous.invalid>", [], None),
        ("<sip:anonymous@anonymous.invalid>", ["P-Preferred-Identity: <sip:ann@example.net>"], "ann"),
        ("ann", ["P-Asserted-Identity: <tel:+15555550123;npdi>"], "tel:+15555550123"),
        ("ann", [AS_CAT, "P-Asserted-Identity: <tel:+15555550123>"], "cat"),
        ("ann", ['p-asserted-identity: tel:+15555550123, "Cat, C." <sip:cat@example.net>'], "cat"),
        ("ann", ["Remote-Party-ID: <sip:cat@example.net>;party=calling"], "cat"),
        ("ann", ["Remote-Party-ID: <sip:cat@example.net>;party=called"], "ann"),
        ("ann", ["P-Asserted-Identity: <sip:anonymous@anonymous.invalid>"], "ann"),
        ("ann", [AS_CAT, "Diversion: <sip:cat@example.net>;reason=unconditional"], "ann"),
        ("cat", ["Diversion: <sip:cat@example.net>;reason=unconditional"], None),
    ],
)
def test_who_called(talk, name, headers, party):
    assert parties(Leg(name).set_up(-2, ANN, BEN, *headers) + talk(0, ANN, BEN)) == [party]


@pytest.mark.parametrize(
    ("before", "answer", "party"),
    [
        ([180], [], "ben"),
        ([180], ["Contact: <sip:ben-0x55d0@198.51.100.20>"], "ben"),
        ([180], ["Contact: <sip:k2h7s@x9f.invalid;transport=ws>"], "ben"),
        ([180], ["P-Asserted-Identity: <sip:ann@example.net>"], "ben"),
        ([180], [AS_CAT], "cat"),
        ([180], ["Contact: <sip:cat@198.51.100.20>"], None),
        ([180], ["Diversion: <sip:ben@example.net>;reason=no-answer"], None),
        ([180], ["History-Info: <sip:ben@example.net>;index=1, <sip:cat@example.net>;index=1.1;mp=1"], "cat"),
        ([180], ["History-Info: <sip:ben@example.net>;index=1, <sip:d7@192.0.2.7>;index=1.1;rc=1"], "ben"),
        ([180, None, AS_CAT], [], "cat"),
        ([180, None, AS_CAT], ["Contact: <sip:ben@203.0.113.5>"], "cat"),
        ([180, None, AS_CAT], ["Contact: <sip:dan@198.51.100.20>"], None),
        ([180, None, AS_CAT], ["History-Info: <sip:cat@example.net>;index=1, <sip:dan@example.net>;index=1.1"], "dan"),
        ([180], ["P-Asserted-Identity: <sip:anonymous@anonymous.invalid>"], None),
        ([181], [], None),
        ([181], [AS_CAT], "cat"),
    ],
)
def test_who_answered(talk, before, answer, party):
    leg = Leg()
    packets = leg.invite() + leg.send(-1.5, *before) + leg.send(-1, 200, BEN, *answer)
    found = streams(packets + talk(0, BEN) + talk(0.01, ANN, BEN))
    assert [(short(one.stream.call.party), short(one.stream.call.receiver)) for one in found][1] == ("ann", party)
    assert short(found[0].stream.call.party) == party


@pytest.mark.parametrize(
    ("contacts", "party"),
    [("<sip:cat@example.net>", "cat"), ("<sip:ben@198.51.100.30>", "ben"), ("<sip:cat@a.net>, <sip:dan@a.net>", None)],
)
@pytest.mark.parametrize("call_id", ["c1", "new"])
def test_a_redirect(talk, contacts, party, call_id):
    leg = Leg()
    packets = leg.invite(-4) + leg.send(-3.9, 302, None, f"Contact: {contacts}") + leg.send(-3.8, "ACK")
    leg.call_id = call_id
    assert parties(packets + leg.invite(-3) + leg.send(-1, 200, CAT, fork="c") + talk(0, CAT)) == [party]


@pytest.mark.parametrize(
    ("uri", "party"), [("sip:cat@example.net", "cat"), (f"sip:cat@{CAT[0]}", None), (f"sip:ben@{CAT[0]}", "ben")]
)
def test_a_proxy_forwards_when_ben_is_busy(talk, uri, party):
    leg = Leg()
    packets = leg.invite(-4, uri="sip:ben@example.net") + leg.send(-3, 486)
    leg.number = 0
    packets += leg.invite(-2, uri=uri) + leg.send(-1, 200, CAT, fork="c")
    assert parties(packets + talk(0, CAT)) == [party]


@pytest.mark.parametrize("fork", ["b", "other"])
def test_early_media_is_nobodys(talk, fork):
    leg = Leg()
    packets = leg.invite() + leg.send(-1, 183, MUSIC, fork=fork) + leg.send(6.1, 200, BEN)
    assert parties(packets + talk(0, MUSIC) + talk(6.2, BEN)) == [None, "ben"]


def test_a_stream_that_runs_through_the_answer_says_since_when_it_is_bens(talk):
    leg = Leg()
    (one,) = streams(leg.invite() + leg.send(-1, 183, PBX) + leg.send(3, 200) + talk(0, PBX))
    assert (short(one.stream.call.party), one.stream.call.party_since) == ("ben", pytest.approx(START + 3, abs=1e-3))


def test_hanging_up_on_a_second_phone_ends_nothing(talk):
    leg = Leg()
    packets = leg.set_up() + leg.send(-1.5, 200, CAT, fork="c") + leg.send(-1, "BYE", fork="c")
    (one,) = streams(packets + talk(0, BEN))
    assert short(one.stream.call.party) == "ben" and not one.notes


@pytest.mark.parametrize(("headers", "later"), [([AS_CAT], ["cat", None]), ([], [None, "ben"])])
def test_a_server_moves_the_media_and_moves_it_back(talk, headers, later):
    leg = Leg()
    packets = leg.set_up() + leg.change(3, "INVITE", CAT, *headers) + leg.change(10, "INVITE", BEN)
    assert parties(packets + talk(0, BEN) + talk(3.1, CAT) + talk(10.1, BEN, ssrc=5)) == ["ben", *later]


def test_a_transfer_during_hold(talk):
    leg = Leg()
    packets = leg.set_up(answer=PBX) + leg.change(6, "INVITE", ("0.0.0.0", 9)) + leg.change(8, "UPDATE", None, AS_CAT)
    assert parties(packets + leg.change(9, "INVITE", PBX) + talk(0, PBX) + talk(9.2, PBX, sequence=300)) == [
        "ben",
        "cat",
    ]


def test_a_phone_that_moves_itself(talk):
    leg = Leg()
    packets = leg.set_up() + leg.change(-1, "INVITE", CAT, f"Contact: <sip:ben@{CAT[0]}>")
    assert parties(packets + talk(0, CAT)) == ["ben"]


@pytest.mark.parametrize(("method", "media"), [("INVITE", PBX), ("UPDATE", PBX), ("UPDATE", None), ("INFO", None)])
@pytest.mark.parametrize("by_from", [False, True])
def test_a_transfer_behind_a_relay_parts_the_stream(talk, method, media, by_from):
    leg = Leg()
    packets = leg.set_up(answer=PBX)
    leg.names[1] = "<sip:cat@example.net>" if by_from else leg.names[1]
    packets += leg.change(1.89, method, media, *[AS_CAT] * (not by_from)) + leg.change(4, "INVITE", PBX)
    found = streams(packets + talk(0, PBX))
    assert [(short(one.stream.call.party), one.seconds) for one in found] == [("ben", 2), ("cat", 4)]


@pytest.mark.parametrize(
    ("header", "later"),
    [
        ("P-Asserted-Identity: <sip:anonymous@anonymous.invalid>", [None]),
        ("Contact: <sip:cat@203.0.113.5>", [None]),
        ("Contact: <sip:switch@203.0.113.5>;isfocus", [None]),
        ("Referred-By: <sip:ben@example.net>", [None]),
        ("Contact: <sip:switch@203.0.113.5>", []),
        ("Contact: <sip:ben@203.0.113.5>", []),
    ],
)
def test_a_transfer_that_names_nobody(talk, header, later):
    leg, as_ben = Leg(), ("P-Asserted-Identity: <sip:ben@example.net>", "Contact: <sip:switch@203.0.113.5>")
    packets = leg.invite() + leg.send(-1, 200, PBX, *as_ben) + leg.change(2.99, "INVITE", PBX, header)
    assert parties(packets + talk(0, PBX)) == ["ben", *later]


def test_a_call_that_was_sent_on_to_voicemail(talk):
    leg = Leg()
    packets = leg.invite(uri="sip:mail@203.0.113.5;target=ben%40example.net;cause=486") + leg.send(-1, 200, PBX)
    assert parties(packets + talk(0, PBX)) == [None]


def test_a_transfer_whose_sdp_comes_in_the_ack(talk):
    leg = Leg()
    packets = leg.set_up() + leg.send(2, "INVITE", None, AS_CAT, side=1) + leg.send(2.1, 200, ANN, side=1)
    assert parties(packets + leg.send(2.2, "ACK", CAT, side=1) + talk(0, BEN) + talk(2.3, CAT)) == ["ben", "cat"]


@pytest.mark.parametrize(
    ("header", "status"), [(AS_CAT, 488), ("P-Asserted-Identity: <sip:ben@203.0.113.5>", 200)], ids=["refused", "alias"]
)
def test_what_changes_nobody(talk, header, status):
    leg = Leg()
    packets = leg.set_up(answer=PBX) + leg.change(2, "INVITE", PBX, header, status=status)
    (party,) = parties(packets + talk(0, PBX))
    assert party.startswith("ben")


def test_a_new_source_a_moment_before_the_signalling(talk):
    leg = Leg()
    packets = leg.set_up(answer=PBX) + leg.change(6, "UPDATE", None, AS_CAT)
    assert parties(packets + talk(0, PBX) + talk(6, PBX, ssrc=5, sequence=9000)) == ["ben", "cat"]


@pytest.mark.parametrize("bye", [False, True])
def test_replaces_on_the_same_ports(talk, bye):
    old, new = Leg("ben", "ann", (PBX, ANN)), Leg("cat", "ann", (PBX, ANN), "c2")
    packets = old.set_up(-2, PBX, ANN) + new.set_up(1.69, PBX, ANN, "Replaces: c1;to-tag=b;from-tag=a")
    found = streams(packets + old.send(2.1, "BYE", side=1) * bye + talk(0, PBX))
    assert [(one.stream.call.id, short(one.stream.call.party), one.seconds) for one in found] == [
        ("c1", "ben", 2),
        ("c2", "cat", 4),
    ]


def test_two_calls_that_ring_at_once_under_one_call_id_and_tag(talk):
    first, second, other_port = Leg(), Leg("dan", "cat"), (ANN[0], 20002)
    packets = first.invite(-3) + second.invite(-2.5, other_port) + first.send(-2, 200, BEN) + second.send(-1, 200, CAT)
    assert parties(packets + talk(0, BEN) + talk(0.1, CAT, other_port)) == ["ben", "cat"]


@pytest.mark.parametrize("both_legs", [True, False])
def test_click_to_dial(talk, both_legs):
    first, second = Leg("dialler", "ann", (PBX, ANN)), Leg("dialler", "ben", (PBX, BEN), "c2")
    packets = first.invite(-4, None) + first.send(-3, 200, ANN) + first.send(-1, "ACK", BEN)
    packets += second.set_up(-2) * both_legs + talk(0, BEN) + talk(3, ANN, BEN)
    assert parties(packets) == ["ben" if both_legs else None, "ann"]


@pytest.mark.parametrize("tag", ["a", "other"])
def test_a_call_id_that_is_used_again_without_a_bye(talk, tag):
    packets = Leg().set_up() + Leg("cat", "dan", (CAT, PBX), tag=tag).set_up(8, CAT, MUSIC)
    found = streams(packets + talk(0, BEN) + talk(10, MUSIC, CAT))
    assert [short(one.stream.call.party) for one in found] == ["ben", "dan"]
    assert found[0].stream.call.dialog != found[1].stream.call.dialog


@pytest.mark.parametrize("other", [CAT, (ANN[0], 20050)], ids=["another host", "another port"])
def test_a_port_that_is_used_again_without_any_sip(talk, other):
    packets = Leg().set_up(answer=PBX) + talk(0, PBX) + talk(100, PBX, other) + talk(103, other, PBX)
    assert [one.stream.call and short(one.stream.call.party) for one in streams(packets)] == ["ben", None, None]
    assert [bool(one.stream.call) for one in streams(packets)] == [True, False, False]


def test_a_stranger_who_sends_into_a_running_call(talk):
    running = [packet for n in range(10) for packet in talk(6 * n, PBX, sequence=300 * n, timestamp=48000 * n)]
    _, stranger = streams(Leg().set_up(answer=PBX) + running + talk(50, CAT))
    assert (stranger.stream.call.id, stranger.stream.call.sender, stranger.stream.call.party) == ("c1", None, None)


def test_in_mid_call_only_an_assertion_names_anyone(talk):
    leg = Leg()
    assert parties(leg.change(3, "INVITE", PBX) + talk(0, PBX)) == [None]
    (one,) = streams(leg.change(3, "INVITE", PBX, AS_CAT) + talk(0, PBX))
    assert (short(one.stream.call.party), one.stream.call.party_since) == ("cat", pytest.approx(START + 3.1, abs=1e-3))


def metadata(mode="complete", **labels):
    items = [f'<stream stream_id="s{label}"><label>{label}</label></stream>' for label in (1, 2)]
    for name, label in labels.items():
        items.append(f'<participant participant_id="{name}"><nameID aor="sip:{name}@example.net"/></participant>')
        sends = f"<send>s{label}</send>" if label else ""
        items.append(f'<participantstreamassoc participant_id="{name}">{sends}</participantstreamassoc>')
    return (
        f'<recording xmlns="urn:ietf:params:xml:ns:recording:1"><datamode>{mode}</datamode>{"".join(items)}</recording>'
    )


DRAFT = (
    '<r:recording xmlns:r="urn:x"><r:participant id="p"><r:aor>ben@example.net</r:aor><r:send>s</r:send>'
    '</r:participant><r:stream id="s"><r:label>2</r:label></r:stream></r:recording>'
)


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (metadata(cat=1, ben=2), "", ["cat", "ben"]),
        (metadata(ann=1, ben=1), "", [None, None]),
        ("", "", [None, None]),
        (DRAFT, "", [None, "ben"]),
        (metadata(ann=1, ben=2)[:-30], "", [None, None]),
        (metadata(ann=1, ben=2), metadata(ann=1, cat=2), ["ann", "ben", "cat"]),
        (metadata(ann=1, ben=2), metadata("partial", ben=None, cat=2), ["ann", "ben", "cat"]),
    ],
    ids=["two", "a mix", "no metadata", "a draft's", "damaged", "replaced", "amended"],
)
def test_a_recording_session(talk, first, later, expected):
    leg, ends = Leg("ann", "recorder", (PBX, MUSIC)), [(PBX, MUSIC), ((PBX[0], 12002), (MUSIC[0], 41002))]
    offer, answer = (sdp(*own) for own in zip(*ends, strict=True))
    packets = leg.invite(-2, None, "Require: siprec", body=offer + first) + leg.send(-1, 200, body=answer)
    packets += leg.change(3, "UPDATE", None, side=0, body=later)
    assert parties(packets + talk(0, *ends[0]) + talk(0.01, *ends[1])) == expected


def frames(message, pieces, deflater):
    if deflater:
        message = (deflater.compress(message) + deflater.flush(zlib.Z_SYNC_FLUSH))[:-4]
    cuts = [0, *pieces, len(message)]
    for place in range(len(cuts) - 1):
        part = message[cuts[place] : cuts[place + 1]]
        first = (place == 0) * (0x41 if deflater else 1) | 0x80 * (place == len(pieces))
        yield bytes([first, 0xFE]) + len(part).to_bytes(2) + b"\1\1\1\1" + bytes(byte ^ 1 for byte in part)
        yield b"\x89\0"


@pytest.mark.parametrize("deflated", [False, True])
@pytest.mark.parametrize(("has_upgrade", "pieces"), [(True, []), (True, [1, 20]), (False, []), (False, [90])])
def test_websocket_with_fragments_deflate_and_retransmissions(talk, deflated, has_upgrade, pieces):
    deflater = zlib.compressobj(wbits=-15) if deflated else None
    texts = [leg.invite(0, media)[0][1][42:] for leg, media in ((Leg("cat", call_id="c0"), CAT), (Leg(), ANN))]
    segments = [b"GET / HTTP/1.1\r\nSec-WebSocket-Protocol: sip\r\n\r\n"] * has_upgrade
    segments += [frame for text in texts for frame in frames(text, pieces, deflater)]
    packets, sequence = [], 7
    for segment in segments:
        packets += [(START - 1, ethernet(tcp(segment, sequence, (ANN[0], 7), (PBX[0], 8088))))] * 2
        sequence += len(segment)
    (one,) = read(pcap(packets + talk(0, ANN, BEN)))
    assert short(one.stream.call.party) == "ann"
    assert (1 in one.stream.call.packets) == has_upgrade and len(packets) - 3 in one.stream.call.packets
