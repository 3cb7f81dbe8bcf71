"""A call's events depend on its own packets alone: not on the size of reads, on other traffic, or on other clocks."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from fixtures.build_captures import CALLEE, CALLER, START, ethernet, on_ethernet, packetise, pcap, udp
from hypothesis import given, settings
from hypothesis import strategies as st
from summaries import read

from keras_steg.formats.captures import capture
from keras_steg.formats.events import Arrived, Audio, Described, Extra, Opened
from keras_steg.formats.reading import read_events
from keras_steg.formats.sources import Source

OTHER = ("198.51.100.1", 5000), ("198.51.100.2", 6000)


def untidy_call(frames, random):
    """With losses, duplicates, late packets, RTCP, strays, and a pause that ends the stream."""
    packets = on_ethernet(packetise(frames[:1400]) + packetise(frames[1400:1600], start=START + 200))
    packets = [packet for packet in packets for _ in range(random.choice(3, p=[0.03, 0.94, 0.03]))]
    packets = [(time + random.choice([0, 0.1, 20], p=[0.94, 0.05, 0.01]), data) for time, data in packets]
    rtcp_ports = (CALLER[0], CALLER[1] + 1), (CALLEE[0], CALLEE[1] + 1)
    packets += [(START + n + 0.5, ethernet(udp(b"\x80\xc9\0\2" + random.bytes(8), *rtcp_ports))) for n in range(14)]
    return packets + [(START + n + 0.7, ethernet(udp(b"\0" + random.bytes(3)))) for n in range(14)]


def own_events(packets, chunk):
    """Those of the call, without what numbers its streams and packets."""
    data, own, found = pcap(sorted(packets)), set(), []
    for event in filter(None, read_events(Source("x", (data[at : at + chunk] for at in range(0, len(data), chunk))))):
        if isinstance(event, Opened) and event.stream.source and event.stream.source.host == CALLER[0]:
            own.add(event.stream_id)
        if event.stream_id not in own:
            continue
        match event:
            case Opened() | Described():
                found.append(replace(event.stream, id=0, packets=None))
            case Audio():
                found.append((event.start, event.payload.tobytes(), event.continues))
            case Arrived():
                found.append(event.packets.datagrams.tolist())
            case Extra():
                found.append((event.kind, event.data.tobytes(), event.times.tolist()))
            case _:
                found.append(astuple(event)[1:])
    return found


@pytest.mark.slow
@settings(max_examples=10)
@given(seed=st.integers(0, 99), chunk=st.integers(1500, 90_000), others=st.integers(0, 1500))
def test_any_size_of_read_and_any_other_traffic(frames, seed, chunk, others):
    random = np.random.default_rng(seed)
    call = untidy_call(frames, random)
    traffic = [(START + time, ethernet(udp(random.bytes(40), *OTHER))) for time in random.uniform(-9, 250, others)]
    traffic += on_ethernet(packetise(frames[: 2 * others], start=START + 3), *OTHER[::-1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(capture, "_PACKETS_AT_A_TIME", 200)
        assert own_events(call + traffic, chunk) == own_events(call, 2**22)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("offset", [-3600, -2, 45, 10**6])
def test_directions_whose_clocks_differ(sent, live, offset):
    there = [(time, time, data) for time, data in on_ethernet(packetise(sent))]
    back = on_ethernet(packetise(sent[::-1], start=START + 1.01), CALLEE, CALLER)
    merged = sorted(there + [(time, time + offset, data) for time, data in back])
    found = read(pcap(packet[1:] for packet in merged), live=live, chunk=450)
    assert [summary.stretches for summary in found] == [[(0, sent.tobytes())], [(0, sent[::-1].tobytes())]]


def test_a_stream_ends_while_others_go_on(sent, frames):
    short = on_ethernet(packetise(sent[:20]))
    data = pcap(sorted(short + on_ethernet(packetise(np.resize(frames, (13_000, 10)), frames=10), *OTHER)))
    events = list(read_events(Source("x", (data[at : at + 20_000] for at in range(0, len(data), 20_000)))))
    last_batch = max(place for place, event in enumerate(events) if event is None)
    assert [event.stream.source.host for event in events[:last_batch] if isinstance(event, Opened)] == [CALLER[0]]
