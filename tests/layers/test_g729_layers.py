import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from keras_steg.codecs.g729 import ffmpeg, layout


@given(arrays(np.uint8, st.tuples(st.integers(1, 3), st.integers(1, 5), st.just(10))))
def test_keras_layers_equal_the_parser(frames):
    from keras_steg.layers import FrameMask, PitchLags, UnpackFrames

    fields = UnpackFrames()(frames)
    assert np.array_equal(fields, layout.unpack(frames))
    assert np.array_equal(PitchLags()(fields), layout.lags(frames))
    assert np.array_equal(FrameMask()(fields)[..., 0], layout.parity_holds(frames))


@pytest.mark.skipif(not ffmpeg.available(), reason="needs ffmpeg")
def test_front_end_rebuilds_what_a_decoder_plays(frames):
    from scipy.signal import lfilter, lfiltic

    from keras_steg.codecs.g729.linear_prediction import subframe_filters
    from keras_steg.layers import DecodeLsf, UnpackFrames
    from keras_steg.layers.g729 import excitation

    fields = UnpackFrames()(frames[None, :200])
    filters = subframe_filters(DecodeLsf()(fields).numpy()[0])
    played = np.zeros(10)
    for a, samples in zip(filters, excitation.rebuild(excitation.decode_subframes(fields))[0].numpy(), strict=True):
        played = np.r_[played, lfilter([1], a, samples, zi=lfiltic([1], a, played[:-11:-1]))[0]]
    assert np.corrcoef(played[10:], ffmpeg.decode(frames[:200]))[0, 1] > 0.8
