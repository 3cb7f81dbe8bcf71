"""The bits lie where the methods' definitions say, as other implementations must find them there."""

import numpy as np
import pytest

from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.encoder import encode_in_full
from keras_steg.embed import Scheme, embed, extract


@pytest.mark.parametrize("method", ["pulse", "pulse-search"])
@pytest.mark.parametrize("bit", [0, 1])
def test_every_pulse_lies_on_a_step_of_that_parity(speech, method, bit):
    stego = embed(speech[:16000], Scheme(method), np.full(1600, bit, np.uint8))
    codes = layout.unpack(stego.payload, ("C1", "C2"))
    steps = [codes & 7, codes >> 3 & 7, codes >> 6 & 7, codes >> 10]
    assert stego.capacity == 1600 and (np.array(steps) % 2 == bit).all()


@pytest.mark.parametrize(("method", "masks"), [("pulse", {"C1": 0x449, "C2": 0x449}), ("gain", {"GB1": 1, "GB2": 1})])
def test_nothing_else_changes_after_encoding(frames, method, masks):
    changed = np.bitwise_or.reduce(layout.unpack(embed(frames, Scheme(method)).payload) ^ layout.unpack(frames))
    assert {name: bits for name, bits in zip(layout.FIELDS, changed.tolist(), strict=True) if bits} == masks


def test_a_search_without_carriers_is_the_plain_one(speech):
    assert np.array_equal(embed(speech, Scheme("pulse-search", 0)).payload, encode_in_full(speech).frames)


def test_all_four_families_joined(speech):
    scheme, bits = Scheme("qim+pitch+pulse-search+gain", 0.3, 5), np.random.default_rng(0).integers(2, size=9000)
    stego = embed(speech, scheme, bits.astype(np.uint8))
    assert np.array_equal(extract(stego.payload, scheme)[:9000], bits)
