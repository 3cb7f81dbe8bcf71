import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from keras_steg.codecs import G729
from keras_steg.codecs.g729 import bcg729, ffmpeg, layout
from keras_steg.codecs.g729.encoder import Tuning, encode
from keras_steg.embed.cost import segmental_snr
from keras_steg.formats.reading import read_payload

any_frames = arrays(np.uint8, st.tuples(st.integers(1, 3), st.integers(1, 5), st.just(10)))


@given(any_frames)
def test_fields_are_the_bits_in_order(frames):
    bits = "".join(f"{byte:08b}" for byte in frames[0, 0])
    ends = np.cumsum(layout.WIDTHS)
    expected = [int(bits[end - width : end], 2) for end, width in zip(ends, layout.WIDTHS, strict=True)]
    assert layout.unpack(frames)[0, 0].tolist() == expected
    assert np.array_equal(layout.pack(layout.unpack(frames)), frames)


def test_pack_refuses_a_value_that_is_too_wide():
    with pytest.raises(ValueError, match="L0 must be from 0 to 1, not 2"):
        layout.pack(np.full((1, 15), 2))


@pytest.mark.parametrize(
    "samples",
    [np.zeros(0), np.zeros(801), np.full(800, -32768), np.tile([32767, -32768], 400), np.arange(8000) * 9973 % 65536],
    ids=["nothing", "silence", "offset", "full-scale", "noise"],
)
def test_encoder_gives_valid_frames_for_any_signal(samples):
    frames = encode(samples.astype(np.int16))
    assert frames.shape == (-(-len(samples) // 80), 10)
    assert layout.parity_holds(frames).all()


def test_encoder_refuses_floats():
    with pytest.raises(ValueError, match="expected int16"):
        encode(np.zeros(800))


@pytest.mark.skipif(not (ffmpeg.available() and bcg729.available()), reason="needs ffmpeg and libbcg729")
def test_encoder_sounds_as_good_as_bcg729(speech, frames):
    def snr(coded):
        return segmental_snr(*G729.aligned(speech, G729.decode(coded)))

    peer = snr(bcg729.encode(speech))
    assert peer > 5
    assert snr(frames) > peer - 0.3
    assert snr(encode(speech, Tuning(0.7, exact_pitch_search=True))) > peer - 1


def test_encoder_agrees_with_the_reference(data):
    reference = layout.unpack(read_payload(data / "itu/SPEECH.BIT"), ("L1", "P1"))
    ours = layout.unpack(encode(np.fromfile(data / "itu/SPEECH.IN", np.int16)), ("L1", "P1"))
    assert ((ours[: len(reference)] == reference).mean(0) >= [0.48, 0.42]).all()
