"""A message is found wherever in a call it lies, whatever else was captured, and however the capture is read."""

import re

import numpy as np
import pytest
from fixtures import build_captures as build
from fixtures import hiding
from fixtures.content_scan import Sample, check

from keras_steg.codecs import CODECS
from keras_steg.formats.reading import read_events
from keras_steg.formats.sources import Source
from keras_steg.scanning.inputs import Input
from keras_steg.scanning.scanner import Scanner


def with_text(random, codes, planes, stride, size=80, start=None):
    secret, codes = hiding.message(random, size), codes.copy()
    spare = len(codes) - 8 * size * stride // len(planes) - stride
    places = np.arange(random.integers(spare) if start is None else start, len(codes), stride)
    hiding.write_bits(codes, places, secret, planes, random.choice(["big", "little" if len(planes) < 8 else "big"]))
    return codes, secret


def as_call(codes, law):
    return Sample(".pcap", build.pcap(build.on_ethernet(build.packetise(codes, CODECS[law].rtp.payload_type))))


def is_read(sample, secret):
    return any(secret[3:-3] in data for data in check(sample).readings())


@pytest.mark.parametrize("seed", range(24))
def test_text_is_found_anywhere_in_a_long_call_at_any_stride(speech, seed):
    random, law = np.random.default_rng(seed), ("pcmu", "pcma")[seed % 2]
    planes = [(0,), (1,), (2,), (1, 0), (0, 1, 2), (3, 2, 1, 0), range(7, -1, -1), (0,)][seed % 8]
    codes = CODECS[law].encode(np.resize(speech, 80 * 8000))
    codes, secret = with_text(random, codes, planes, int(random.integers(1, 33)), 44 * (len(planes) % 8 or 1))
    assert is_read(as_call(codes, law), secret)


@pytest.mark.parametrize(("plane", "stride"), [(7, 1), (7, 12), (1, 1), (1, 9), (0, 32), (5, 20)])
@pytest.mark.parametrize("law", ["pcmu", "pcma"])
def test_text_is_found_in_any_plane_of_silence(law, plane, stride):
    silence = CODECS[law].encode(np.zeros(48_000, np.int16))
    codes, secret = with_text(np.random.default_rng(0), silence, (plane,), stride, 160)
    assert is_read(as_call(codes, law), secret)


@pytest.mark.parametrize("plane", [1, 3, 5])
def test_text_is_found_where_pauses_keep_emptying_its_plane(plane):
    random = np.random.default_rng(plane)
    sound = random.normal(0, 3000, 48_000) * (np.arange(48_000) // 1200 % 2)
    codes, secret = with_text(random, CODECS["pcma"].encode(sound.astype(np.int16)), (plane,), 21)
    assert is_read(as_call(codes, "pcma"), secret)


@pytest.mark.parametrize(("planes", "stride", "style"), [((1, 0), 1, "russian"), ((0,), 31, "english")])
def test_strides_count_the_samples_of_linear_pcm(speech, planes, stride, style):
    samples, secret = speech[:40_000].copy(), hiding.message(np.random.default_rng(0), 100, style)
    hiding.write_bits(samples.view(np.uint16), np.arange(5001, len(samples), stride), secret, planes)
    payloads = [row.astype(">i2").tobytes() for row in samples.reshape(-1, 160)]
    assert is_read(Sample(".pcap", hiding.call(payloads, "l16")), secret)


@pytest.mark.parametrize(("stride", "size"), [(1, 48), (32, 64), (160, 48)])
def test_a_short_text_is_found_across_the_end_of_a_window(stride, size):
    random = np.random.default_rng(0)
    noise = random.integers(256, size=(2**19 // 160 + 400) * 160, dtype=np.uint8)
    for before in (4, size // 3, size // 2, size - 4):
        codes, _ = with_text(random, noise, (0,), stride, size, 2**19 - 8 * stride * before)
        (finding,) = check(
            Sample(".pcap", hiding.call([row.tobytes() for row in codes.reshape(-1, 160)], "g722"))
        ).findings
        assert finding.size >= size - 6


def records(scanner, content, chunk):
    source = Source("a.pcap", (content[at : at + chunk] for at in range(0, len(content), chunk)))
    return [result.record() for result in scanner.results([Input("a.pcap", read_events(source))])]


def without_packet_numbers(record):
    findings = [finding | {"packets": None} for finding in record["findings"]]
    return record | {
        "packets": None,
        "findings": findings,
        "reason": re.sub(r"packets \d+ to \d+", "", record["reason"]),
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_records_are_the_same_for_any_size_of_read_and_any_other_traffic(speech, seed):
    random, scanner = np.random.default_rng(seed), Scanner()
    codes = CODECS["pcmu"].encode(np.resize(speech, 75 * 8000))
    if seed:
        codes, _ = with_text(random, codes, (seed,), int(random.integers(1, 33)), 400)
    call = [packet for packet in build.on_ethernet(build.packetise(codes, 0)) if seed != 3 or random.random() > 0.002]
    (alone,) = records(scanner, build.pcap(call), 2**24)
    assert (alone["verdict"] == "stego") == bool(seed)
    for chunk in random.integers(1500, [20_000, 300_000]):
        assert records(scanner, build.pcap(call), chunk) == [alone]

    dns = [build.udp(random.bytes(size), ("10.1.1.1", 53), ("10.1.1.2", 999)) for size in (40, 1400)]
    others = [(build.START + at, build.ethernet(dns[int(at * 1e6) % 2])) for at in random.uniform(0, 75, 3000)]
    others += build.on_ethernet(build.packetise(codes[::-1][:80_000], 0, ssrc=9), (build.CALLER[0], 22222))
    among = records(scanner, build.pcap(sorted(call + others)), int(random.integers(50_000, 2**20)))
    assert without_packet_numbers(alone) in map(without_packet_numbers, among)
