import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from keras_steg.codecs.acelp.filters import widened
from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.encoder import encode_in_full
from keras_steg.codecs.g729.linear_prediction import subframe_filters
from keras_steg.codecs.g729.tables import LSF_MIN_GAP, WEIGHTING
from keras_steg.layers import DecodeLsf, FrameMask, PitchLags, UnpackFrames
from keras_steg.layers.g729 import excitation
from keras_steg.layers.g729.weighting import weighting_spectrum
from keras_steg.layers.tensors import Dft


@given(arrays(np.uint8, st.tuples(st.integers(1, 3), st.integers(1, 5), st.just(10))))
def test_keras_layers_equal_the_parser(frames):
    fields = UnpackFrames()(frames)
    assert np.array_equal(fields, layout.unpack(frames))
    assert np.array_equal(PitchLags()(fields), layout.lags(frames))
    assert np.array_equal(FrameMask()(fields)[..., 0], layout.parity_holds(frames))


@pytest.mark.slow
def test_the_front_end_rebuilds_the_encoders_own_excitation_and_envelope(speech):
    coded = encode_in_full(speech[:80_000])
    fields = UnpackFrames()(coded.frames[None])
    settled = 20  # frames; the front end doesn't know the state that a window starts in
    wanted = coded.excitation.reshape(-1, 40)[2 * settled :]
    rebuilt = excitation.rebuild(excitation.decode_subframes(fields))[0].numpy()[2 * settled :]
    energy, error = np.square(wanted).sum(1), np.square(wanted - rebuilt).sum(1)
    assert 10 * np.log10(energy.sum() / error.sum()) > 45
    # The encoder rounds to whole numbers, which only shows in faint subframes.
    loud = energy > 40 * 20**2
    assert loud.mean() > 0.5 and 10 * np.log10(energy / error)[loud].min() > 25

    # The front end leaves out the last check of the frequencies' spacing, which seldom acts.
    distances = np.abs(DecodeLsf()(fields).numpy()[0] - coded.frequencies).max(1)[settled:]
    assert np.quantile(distances, 0.9) < 1e-5 and distances.max() < LSF_MIN_GAP


def test_the_weighting_spectrum_is_that_of_the_encoders_filter(speech):
    frequencies, dft = encode_in_full(speech[8000:16000]).frequencies, Dft(64)
    real, imaginary = (part.numpy()[0] for part in weighting_spectrum(frequencies[None], dft))
    expected = 1 / np.fft.rfft(widened(subframe_filters(frequencies), WEIGHTING), 64)
    assert np.allclose((real + 1j * imaginary)[1:], expected[1:], rtol=2e-3)
