import numpy as np
import pytest

from keras_steg.codecs.g729 import ffmpeg
from keras_steg.embed import Scheme
from keras_steg.embed.cost import cost_of, mean_pesq, segmental_snr


def test_segmental_snr_is_a_mean_of_bounded_segments():
    wanted = np.full(480, 1000.0)
    assert segmental_snr(wanted, wanted + np.repeat([100, 0, 1e5], 160)) == pytest.approx((20 + 35 - 10) / 3, abs=0.01)


@pytest.mark.skipif(not ffmpeg.available(), reason="needs ffmpeg")
def test_bits_cost_sound_and_more_so_after_the_search(speech):
    cover, searched, replaced = (
        cost_of(Scheme(method, rate), speech[:80_000]) for method, rate in (("qim", 0), ("qim-search", 1), ("qim", 1))
    )
    assert [cost.bits_per_second for cost in (cover, searched, replaced)] == [0, 300, 300]
    assert cover.segmental_snr > searched.segmental_snr > replaced.segmental_snr > 0


def test_pesq_falls_with_noise_and_is_none_without_speech(speech):
    pytest.importorskip("pesq")
    audio = speech[:40_000]
    noisy = audio + np.random.default_rng(0).normal(0, 500, len(audio))
    assert mean_pesq(audio, audio) > 4.4 > 3 > mean_pesq(audio, noisy)
    assert mean_pesq(np.zeros(8000, np.int16), np.zeros(8000, np.int16)) is None
    assert mean_pesq(audio[8000:8800], audio[8000:8800]) is None
