"""Whatever is done to a call's packets, its seconds add up, and `clean` never covers what wasn't analysed."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from fixtures.build_captures import CALLEE, START, on_ethernet, packetise, pcap, rtp, sip
from hypothesis import given
from hypothesis import strategies as st

import keras_steg
from keras_steg.codecs import CODECS
from keras_steg.formats.reading import read_events
from keras_steg.formats.sources import Source
from keras_steg.scanning.inputs import Input
from keras_steg.scanning.scanner import Scanner

PACKETS, PACKET_SECONDS = 200, 0.02


@dataclass(frozen=True)
class Packet:
    payload: bytes
    sequence: int
    timestamp: int
    time: float
    kind: int


def lose(packets, chosen, random):
    return [packet for place, packet in enumerate(packets) if not chosen[place]]


def duplicate(packets, chosen, random):
    return packets + [replace(packets[place], time=packets[place].time + 0.3) for place in np.flatnonzero(chosen)]


def changing(change):
    def mishap(packets, chosen, random):
        return [change(packet, random) if chosen[place] else packet for place, packet in enumerate(packets)]

    return mishap


MISHAPS = {
    "lose": lose,
    "delay": changing(lambda packet, random: replace(packet, time=packet.time + random.choice([0.05, 2, 20]))),
    "stamp": changing(lambda packet, random: replace(packet, timestamp=packet.timestamp + random.integers(-999, 999))),
    "renumber": changing(lambda packet, random: replace(packet, sequence=packet.sequence + 20_000)),
    "garble": changing(lambda packet, random: replace(packet, payload=random.bytes(len(packet.payload)))),
    "blank": changing(lambda packet, random: replace(packet, payload=bytes(len(packet.payload)))),
}


@pytest.fixture(scope="module")
def scanner():
    return Scanner("g729-fast")


@pytest.mark.slow
@given(
    codec=st.sampled_from(["g729", "pcma"]),
    mishaps=st.lists(st.tuples(st.sampled_from(list(MISHAPS)), st.floats(0, 0.5), st.booleans()), max_size=4),
    twice=st.booleans(),
    live=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_the_seconds_add_up(scanner, speech, codec, mishaps, twice, live, seed):
    random, codec = np.random.default_rng(seed), CODECS[codec]
    payloads = np.split(codec.encode(speech[: 160 * PACKETS]), PACKETS)
    packets = [Packet(p.tobytes(), n, 160 * n, START + n / 50, codec.rtp.payload_type) for n, p in enumerate(payloads)]
    for name, share, in_a_row in mishaps:
        ranks = np.roll(np.arange(len(packets)), seed) if in_a_row else random.permutation(len(packets))
        packets = MISHAPS[name](packets, ranks < share * len(packets), random)
    received = len(packets) * PACKET_SECONDS
    packets = duplicate(packets, twice * (random.random(len(packets)) < 0.3), random)

    timed = sorted((one.time, rtp(one.payload, one.sequence, int(one.timestamp), one.kind)) for one in packets)
    data = pcap([(START - 1, sip("INVITE sip:b SIP/2.0", "c", media=CALLEE)), *on_ethernet(timed)])
    chunks = (data[at : at + 3000] for at in range(0, len(data), 3000))
    results = scanner.results([Input("call", read_events(Source("call", chunks, live=live)), live)])
    records = [result.record() for result in results if result.event == "result"]

    assert sum(record["seconds"] for record in records) == pytest.approx(received, abs=0.005)
    for record in records:
        coverage = record["coverage"]
        assert coverage["analysed"] + coverage["skipped"] == pytest.approx(record["seconds"], abs=1e-6)
        assert sum(coverage["skipped_because"].values()) == pytest.approx(coverage["skipped"], abs=1e-6)
        assert "unscored audio" not in coverage["skipped_because"]
        assert record["verdict"] != "clean" or coverage["analysed"] >= 0.95 * record["seconds"] - 1e-6


@pytest.mark.parametrize(("blank", "verdict"), [(140, "clean"), (160, "inconclusive")])
def test_clean_needs_95_percent(write, frames, blank, verdict):
    blanked = frames.copy()
    blanked[1000 : 1000 + blank] = 0
    (record,) = keras_steg.scan(write("a.g729", blanked))
    assert (record["verdict"], record["seconds"]) == (verdict, 30)
    assert record["coverage"]["skipped_because"] == {"blank frames": blank / 100}
    assert f"{blank / 100:.2f} s of blank frames" in record["reason"]


def test_a_finding_says_where_and_when(write, frames, stego_frames):
    mixed = np.concatenate([frames[:1000], stego_frames[1000:2000], frames[2000:]])
    (record,) = keras_steg.scan(write("a.pcap", pcap(on_ethernet(packetise(mixed)))))
    (finding,) = record["findings"]
    assert (finding["method"], finding["spans"]) == (record["method"], record["spans"]) == ("qim", [[10, 20]])
    assert (finding["start"], finding["end"]) == ("2023-11-14T22:13:30.000Z", "2023-11-14T22:13:40.000Z")
    assert finding["packets"] == [501, 1000] and finding["score"] == record["score"]
