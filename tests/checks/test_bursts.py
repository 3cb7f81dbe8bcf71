import numpy as np
import pytest
from build_captures import on_ethernet, packetise, pcap

import keras_steg
from keras_steg.checks.bursts import candidates, threshold_for
from keras_steg.checks.model.windows import Packets, Window
from keras_steg.codecs import CODECS
from keras_steg.presets.thresholds import Thresholds


@pytest.fixture
def scan_call(write):
    def scan(payload, kind):
        (record,) = keras_steg.scan(write("call.pcap", pcap(on_ethernet(packetise(payload, kind)))))
        return record

    return scan


def test_a_third_of_a_second_of_qim_is_placed_by_packet(scan_call, frames, stego_frames):
    call = frames.copy()
    call[1210:1240] = stego_frames[1210:1240]
    record = scan_call(call, 18)
    (burst,) = [finding for finding in record["findings"] if "burst" in finding["detail"]]
    assert record["method"] == "qim" and 603 <= burst["packets"][0] < burst["packets"][1] <= 623
    assert all(12.06 <= start < end <= 12.44 for start, end in burst["spans"])


def test_steady_embedding_is_one_finding(scan_call, stego_frames):
    (finding,) = scan_call(stego_frames, 18)["findings"]
    assert "burst" not in finding["detail"]


@pytest.mark.parametrize(("packet", "runs"), [(160, [(1, 7), (3, 9)]), (240, [(2, 8)]), (40, [(0, 6), (1, 7), (2, 8)])])
def test_a_burst_is_made_of_whole_packets(packet, runs):
    ends = np.arange(0, 4000, packet)
    window = Window(np.zeros(800), 1040, (0, 800), 800, Packets(np.arange(len(ends)), ends))
    firsts, lasts, sums = candidates(window, np.ones((10, 1)), CODECS["pcmu"])
    found = list(zip(firsts.tolist(), lasts.tolist(), strict=True))
    assert found[: len(runs)] == runs and (sums == 6).all()


def test_the_threshold_grows_with_the_call():
    thresholds = Thresholds(3, 0.005, {}, burst=14, burst_growth=2)
    assert [threshold_for(seconds, thresholds) for seconds in (1, 10)] == [14, 14]
    assert threshold_for(3600, thresholds) == pytest.approx(14 + 2 * np.log(360))
