"""A stream gets the right call and the right sender, or none."""

from ipaddress import ip_address
from itertools import pairwise

import numpy as np
import pytest
from fixtures.build_captures import START, ethernet, on_ethernet, packetise, pcap, udp
from fixtures.build_tunnels import LAYERS, fragments, tcp
from hypothesis import example, given
from hypothesis import strategies as st
from summaries import read

from keras_steg.codecs import g711
from keras_steg.formats.call import Encryption

ANN, BOB, EVE = ("192.0.2.1", 20000), ("192.0.2.2", 30000), ("203.0.113.66", 666)
NAMES = "<sip:ann@example.com>", "<sip:bob@example.com>"


def message(kind, call="c1", media=None, rtpmap="96 G729/8000", number=1, by_bob=False, extra="", profile="RTP/AVP"):
    """`kind` is a method, or the status of a response to an INVITE. `by_bob` says that Bob made the request."""
    is_first = kind == "INVITE" and number == 1 and not by_bob
    parties = [f"{NAMES[0]};tag=a", NAMES[1] + ("" if is_first else ";tag=b")][:: -1 if by_bob else 1]
    opening, method = (f"SIP/2.0 {kind} Text", "INVITE") if isinstance(kind, int) else (f"{kind} sip:x SIP/2.0", kind)
    body = ""
    if media:
        body = f"v=0\r\nc=IN IP4 {media[0]}\r\nm=audio {media[1]} {profile} 96\r\na=rtpmap:{rtpmap}\r\n{extra}"
    headers = f"From: {parties[0]}\r\nTo: {parties[1]}\r\nCall-ID: {call}\r\nCSeq: {number} {method}"
    return f"{opening}\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def at(seconds, data, source=ANN[0]):
    return [(START + seconds, ethernet(udp(data, (source, 5060), ("192.0.2.50", 5060))))]


def set_up(seconds=-1, call="c1", ann=ANN, bob=BOB, **options):
    offer, answer = message("INVITE", call, ann, **options), message(200, call, bob, **options)
    return at(seconds, offer) + at(seconds + 0.1, answer, BOB[0])


def talk(payload, seconds=0, source=ANN, target=BOB, kind=96, **options):
    return on_ethernet(packetise(payload, kind, start=START + seconds, **options), source, target)


def calls(packets, **options):
    found = read(pcap(sorted(packets, key=lambda packet: packet[0])), **options)
    found.sort(key=lambda summary: summary.stream.packets)
    return [summary.stream.call and (summary.stream.call.id, summary.stream.call.sender) for summary in found]


def named(summary):
    call = summary.stream.call
    return call.id, call.caller, call.callee, call.sender


def test_both_directions(sent):
    found = read(pcap(set_up() + talk(sent) + talk(sent, 0, BOB, ANN)))
    assert list(map(named, found)) == [("c1", *NAMES, "caller"), ("c1", *NAMES, "callee")]
    assert [summary.audio for summary in found] == [sent.tobytes()] * 2


def test_a_reinvite_by_the_callee_does_not_swap_the_parties(sent):
    moved = (BOB[0], 31000)
    packets = (
        set_up() + at(1, message("INVITE", media=moved, by_bob=True)) + at(1.1, message(200, media=ANN, by_bob=True))
    )
    found = read(pcap(packets + talk(sent, 2, moved, ANN) + talk(sent, 2, ANN, moved)))
    assert list(map(named, found)) == [("c1", *NAMES, "callee"), ("c1", *NAMES, "caller")]


def test_a_capture_that_begins_in_mid_call_names_no_sender(sent):
    refresh = at(3, message("INVITE", media=BOB, number=7, by_bob=True))
    (summary,) = read(pcap(sorted(talk(sent) + refresh)))
    assert (summary.stream.call.id, summary.stream.call.sender, summary.audio) == ("c1", None, sent.tobytes())


def test_an_offer_in_the_answer(sent):
    packets = at(-1, message("INVITE")) + at(-0.9, message(200, media=BOB)) + at(-0.8, message("ACK", media=ANN))
    assert calls(packets + talk(sent) + talk(sent, 0.01, BOB, ANN)) == [("c1", "caller"), ("c1", "callee")]


@pytest.mark.parametrize("announced", [ANN, ("10.0.0.5", 4000)], ids=["public", "behind NAT"])
def test_a_stranger_who_sends_into_a_call_is_not_blamed_on_its_parties(sent, announced):
    assert calls(set_up(ann=announced) + talk(sent) + talk(sent, 1, EVE, BOB)) == [("c1", "caller"), ("c1", None)]


@pytest.mark.parametrize("public", [("203.0.113.7", 4000), ("203.0.113.7", 61234)])
def test_a_caller_behind_nat(sent, public):
    packets = set_up(ann=("10.0.0.5", 4000)) + talk(sent, 0, public, BOB) + talk(sent, 0.01, BOB, public)
    assert calls(packets) == [("c1", "caller"), ("c1", "callee")]


def test_two_callers_behind_nat_with_the_same_private_address(sent):
    private, other_port = ("192.168.1.2", 4000), (BOB[0], 30002)
    packets = set_up(-2, "c1", private) + set_up(-1, "c2", private, other_port)
    packets += talk(sent, 0, ("203.0.113.7", 9), BOB) + talk(sent, 1, other_port, ("203.0.113.8", 9))
    assert calls(packets) == [("c1", "caller"), ("c2", "callee")]


def test_both_parties_behind_nat(sent):
    offer, answer = message("INVITE", media=("10.0.0.5", ANN[1])), message(200, media=("192.168.1.9", BOB[1]))
    assert calls(at(-1, offer, ANN[0]) + at(-0.9, answer, BOB[0]) + talk(sent, 0, BOB, ANN)) == [("c1", "callee")]


def test_a_relay_that_rewrites_the_sdp(sent):
    to_bob, to_ann = ("192.0.2.50", 5000), ("192.0.2.50", 5002)
    packets = set_up(-1, ann=ANN, bob=to_ann) + set_up(-0.95, ann=to_bob, bob=BOB)
    legs = [(ANN, to_ann), (to_bob, BOB), (BOB, to_bob), (to_ann, ANN)]
    packets += [packet for n, leg in enumerate(legs) for packet in talk(sent, n / 1000, *leg)]
    assert [sender for _, sender in calls(packets)] == ["caller", "caller", "callee", "callee"]


def test_ice_candidates_and_announced_ssrcs(sent):
    extra = "a=candidate:1 1 UDP 9 198.51.100.9 7000 typ relay\r\na=ssrc:4242 cname:x\r\n"
    packets = at(-1, message("INVITE", media=("0.0.0.0", 9), extra=extra))
    packets += talk(sent, 0, BOB, ("198.51.100.9", 7000)) + talk(sent, 1, EVE, ("198.51.100.1", 3478), ssrc=4242)
    assert calls(packets) == [("c1", "callee"), ("c1", "caller")]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(("bye", "pause", "sequence"), [(1, 0.4, 300), (1, 20, 300), (0, 20, 300), (0, 0.4, 9000)])
def test_ports_and_ssrc_pass_to_the_next_call(sent, bye, pause, sequence, live):
    packets = set_up() + talk(sent) + at(6.05, message("BYE", number=2)) * bye + set_up(5.8 + pause, "c2")
    packets += talk(sent[::-1], 6 + pause, sequence=sequence, timestamp=48000)
    found = read(pcap(packets), live=live, chunk=3000)
    assert [(one.stream.call.id, one.audio) for one in found] == [("c1", sent.tobytes()), ("c2", sent[::-1].tobytes())]


@pytest.mark.parametrize("ending", [message("BYE", number=2), message("CANCEL"), message(486)])
def test_ports_are_free_once_the_call_has_ended(sent, ending):
    packets = at(-9, message("INVITE", media=ANN)) + at(-5, ending)
    assert calls(packets + talk(sent, 0, BOB, ANN, 18)) == [None]


def test_a_stream_after_the_hang_up(sent):
    packets = set_up() + talk(sent, kind=18) + at(2, message("BYE", number=2))
    running_on, later = read(pcap(sorted(packets) + talk(sent, 30, kind=18, sequence=300, timestamp=240_000)))
    assert (running_on.stream.call.id, later.stream.call) == ("c1", None) and "after-hang-up" in running_on.notes


def test_a_stream_is_not_blamed_on_a_call_that_began_after_it(sent):
    assert calls(talk(sent, kind=18) + set_up(20)) == [None]


@pytest.mark.parametrize("ann", [ANN, ("10.0.0.5", 4000)])
def test_a_call_whose_bye_is_missing_is_not_blamed_for_a_later_one_on_its_port(sent, ann):
    later = talk(sent, 3600, EVE, BOB, 18) + talk(sent, 3600.01, BOB, EVE, 18)  # its SIP went over TLS
    assert calls(set_up(ann=ann) + talk(sent) + later) == [("c1", "caller"), None, None]


def test_a_stream_is_not_blamed_on_a_much_later_call_whose_invite_is_missing(sent):
    assert calls(talk(sent, 0, EVE, BOB, 18) + at(3600, message(200, media=BOB), BOB[0])) == [None]


def test_a_long_call_keeps_its_later_streams(sent):
    assert calls(set_up() + talk(sent, 3600)) == [("c1", "caller")]
    behind_nat = set_up(ann=("10.0.0.5", 4000)) + talk(sent, 0, EVE) + talk(sent, 3600, (EVE[0], 777), ssrc=2)
    assert calls(behind_nat) == [("c1", "caller")] * 2


def test_calls_that_share_a_port(sent):
    other = (ANN[0], 20002)
    packets = set_up(-2, "c1") + set_up(-1, "c2", ann=other) + talk(sent) + talk(sent, 0.01, other)
    assert calls(packets) == [("c1", "caller"), ("c2", "caller")]


def test_a_challenge_and_a_second_invite(sent):
    retry = message("INVITE", media=ANN).replace(b"CSeq: 1", b"CSeq: 2")
    packets = at(-3, message("INVITE", media=ANN)) + at(-2.9, message(407)) + at(-2, retry)
    assert calls(packets + at(-1, message(200, media=BOB, number=2)) + talk(sent)) == [("c1", "caller")]


@pytest.mark.parametrize("status", [200, 488])
def test_a_reinvite_that_redefines_a_payload_type(sent, speech, status):
    codes, new = g711.encode(speech[8000:24000], "pcma"), {"rtpmap": "96 PCMA/8000", "number": 2}
    packets = set_up() + talk(sent) + at(5.7, message("INVITE", media=ANN, **new))
    packets += at(5.8, message(status, media=BOB, **new))
    packets += talk(codes if status == 200 else sent, 6, sequence=300, timestamp=48000)
    found = [(summary.stream.codec, summary.audio) for summary in read(pcap(sorted(packets)))]
    changed = [("g729", sent.tobytes()), ("pcma", codes.tobytes())]
    assert found == (changed if status == 200 else [("g729", 2 * sent.tobytes())])


def test_a_redefinition_that_keeps_the_packets_size(speech):
    codes = g711.encode(speech[8000:24000], "pcmu")
    packets = set_up(rtpmap="96 G722/8000") + talk(np.frombuffer(np.random.default_rng(0).bytes(16000), np.uint8))
    packets += at(1.99, message("INVITE", media=BOB, rtpmap="96 PCMU/8000", by_bob=True))
    packets += talk(codes, 2, sequence=100, timestamp=16000)
    assert [(one.stream.codec, one.audio) for one in read(pcap(packets))] == [("g722", b""), ("pcmu", codes.tobytes())]


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace(b"\r\n", b"\n"),
        lambda text: text.replace(b"From: ", b"From:\r\n\t").replace(b"Call-ID: ", b"CALL-ID :\r\n  "),
        lambda text: text.replace(b"From:", b"f:").replace(b"To:", b"t:").replace(b"Call-ID:", b"i:"),
        lambda text: text.replace(b";tag=a", b" ; TAG = a").replace(b"G729", b"g729A"),
        lambda text: text.replace(b"v=0", b"--x\r\nContent-Type: application/sdp\r\n\r\nv=0") + b"--x\r\n\r\ni: \1\2",
    ],
    ids=["line ends", "folded", "compact", "case", "multipart"],
)
def test_headers_as_they_are_really_written(sent, retype):
    (summary,) = read(pcap(at(-1, retype(message("INVITE", media=ANN))) + talk(sent, 0, BOB, ANN)))
    assert (named(summary), summary.stream.codec) == (("c1", *NAMES, "callee"), "g729")


@pytest.mark.slow
@example(cuts={1, 2, 218}, port=5060, seed=0)
@given(cuts=st.sets(st.integers(1, 700), max_size=6), port=st.sampled_from([5060, 5080]), seed=st.integers(0, 9))
def test_messages_over_tcp_however_they_are_cut(sent, cuts, port, seed):
    data = message("ACK", "other", EVE) + b"\r\n\r\n" + message("INVITE", media=ANN) + message("INVITE", "last", EVE)
    bounds = [0, *sorted(cut for cut in cuts if cut > 20 or port == 5060), len(data)]
    segments = [(start, data[start:end]) for start, end in pairwise(bounds)]
    first, *later = segments
    shuffled = [first, *(later[n] for n in np.random.default_rng(seed).permutation(len(later))), first]
    packets = [(START - 1, ethernet(tcp(part, 2**32 - 99 + n, (ANN[0], 7), (BOB[0], port)))) for n, part in shuffled]
    assert calls(packets + talk(sent, 0, BOB, ANN), chunk=300) == [("c1", "callee")]


def test_sip_in_fragments_and_in_hep(sent):
    invite = udp(message("INVITE", media=ANN), (ANN[0], 5060), (BOB[0], 5060))
    for frames in ([ethernet(piece) for piece in fragments(invite, 64, 1)], [LAYERS["hep"][1](invite)]):
        assert calls([(START - 1, frame) for frame in frames] + talk(sent, 0, BOB, ANN)) == [("c1", "callee")]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("family", "hosts"), [(2, (ANN[0], BOB[0])), (10, ("2001:db8::1", "2001:db8::2"))])
def test_sip_in_the_older_versions_of_hep(sent, version, family, hosts):
    addresses = b"".join(ip_address(host).packed for host in hosts)
    header = bytes([version, 8 + len(addresses), family, 17]) + 2 * (5060).to_bytes(2) + addresses
    mirrored = udp(header + bytes(12 * (version - 1)) + message("INVITE", media=ANN), EVE, ("192.0.2.9", 9060))
    assert calls([(START - 1, ethernet(mirrored)), *talk(sent, 0, BOB, ANN)]) == [("c1", "callee")]


def in_frame(data, mask=b"", first=0x81):
    length = bytes([len(data)]) if len(data) < 126 else b"\x7e" + len(data).to_bytes(2)
    masked = bytes(byte ^ (mask or bytes(4))[at % 4] for at, byte in enumerate(data))
    return bytes([first, length[0] | 0x80 * bool(mask)]) + length[1:] + mask + masked


@pytest.mark.slow
@given(st.sets(st.integers(40, 700), max_size=6), st.sampled_from([b"", b"\x81k\0y"]))
def test_sip_over_websocket_however_it_is_cut(sent, cuts, mask):
    upgrade = b"GET /ws HTTP/1.1\r\nUpgrade: websocket\r\nSec-WebSocket-Protocol: sip\r\n\r\n"
    invite = message("INVITE", media=ANN).replace(b"Content-Length", b"X-Optional-Here")
    data = in_frame(message("ACK", "other", EVE), mask) + in_frame(b"", mask, 0x89) + in_frame(invite, mask, 0x82)
    data += in_frame(message("INVITE", "last", EVE), mask)
    segments = [
        (-len(upgrade), upgrade),
        *((start, data[start:end]) for start, end in pairwise([0, *sorted(cuts), None])),
    ]
    packets = [(START - 1, ethernet(tcp(part, 99 + at, (ANN[0], 7), (BOB[0], 8088)))) for at, part in segments]
    assert calls(packets + talk(sent, 0, BOB, ANN), chunk=300) == [("c1", "callee")]


def test_what_the_signalling_says_of_encryption(sent):
    def encryption(packets):
        return read(pcap(packets + talk(sent, kind=18)))[0].stream.encryption

    zrtp = on_ethernet([(START - 0.5, b"\x10\0\0\1ZRTP" + bytes(20))], BOB, ANN)
    assert (encryption([]), encryption(set_up())) == (Encryption.UNKNOWN, Encryption.NONE)
    for packets in (set_up(profile="RTP/SAVP"), set_up(extra="a=crypto:1 AES inline:x\r\n"), set_up() + zrtp):
        assert encryption(packets).may_be_on


@pytest.mark.parametrize("step", [0, 1], ids=["on RTP's ports", "on the next ones"])
def test_encrypted_rtcp_shows_encryption_that_the_sdp_does_not(sent, step):
    def encryption(report):
        rtcp = on_ethernet([(START + 9, report)], (ANN[0], ANN[1] + step), (BOB[0], BOB[1] + step))
        return read(pcap(set_up() + talk(sent) + rtcp))[0].stream.encryption

    header, rest = b"\x80\xc8\0\6ssrc", bytes(20) + b"\x81\xca\0\2ssrc\1\1a\0"
    assert encryption(header + rest) == Encryption.NONE
    ciphertext, index_and_tag = np.random.default_rng(0).bytes(len(rest)), b"\x80\0\0\1" + bytes(range(10))
    assert encryption(header + ciphertext + index_and_tag) == Encryption.POSSIBLE
