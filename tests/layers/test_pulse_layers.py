import numpy as np
import pytest

from keras_steg.codecs.g729 import layout
from keras_steg.embed import Scheme, embed
from keras_steg.embed.field_bits import read_bits, write_bits
from keras_steg.embed.methods.pulse import LOWEST_BITS_OF_M
from keras_steg.layers import DecodeLsf, MovingMean, PitchFeatures, UnpackFrames
from keras_steg.layers.g729 import pulse_spots, pulses
from keras_steg.layers.sets import SharedDense, Surprise


def spots_of(frames):
    return [np.asarray(part)[0] for part in pulse_spots.find_spots(UnpackFrames()(frames[None]))]


def test_spots_are_the_coded_pulses_and_where_the_other_bits_would_put_them(frames):
    frames = frames[:300]
    positions, signs = spots_of(frames)
    codes, sign_bits = (layout.unpack(frames, names).reshape(-1, 1) for names in (("C1", "C2"), ("S1", "S2")))
    tracks = np.arange(4) + (codes >> 9 & 1) * (np.arange(4) == 3)
    assert np.array_equal(positions[:, :4], 5 * (codes >> np.array([0, 3, 6, 10]) & 7) + tracks)
    assert np.array_equal(signs, np.tile(2 * (sign_bits >> np.arange(4) & 1) - 1, 2))

    fields = ("C1", "C2")
    flipped = write_bits(frames, fields, LOWEST_BITS_OF_M, 1 - read_bits(frames, fields, LOWEST_BITS_OF_M))
    assert np.array_equal(spots_of(flipped)[0][:, :4], positions[:, 4:])


def test_a_pattern_has_four_spots_and_their_six_pairs_and_the_sent_one_is_first():
    assert len(np.unique(pulse_spots.SPOT_IN_PATTERN.T, axis=0)) == 16
    assert set(pulse_spots.SPOT_IN_PATTERN.sum(0)) == {4} and set(pulse_spots.PAIR_IN_PATTERN.sum(0)) == {6}
    assert pulse_spots.SPOT_IN_PATTERN[:4, 0].all() and pulse_spots.PAIR_IN_PATTERN[:6, 0].all()


def test_an_encoders_pulses_are_at_right_angles_to_the_adaptive_vector_and_moved_ones_are_not(speech):
    def misfit(rate):
        fields = UnpackFrames()(embed(speech[:32_000], Scheme("pulse", rate)).payload[None])
        features = PitchFeatures(with_pulses=True)(fields, DecodeLsf()(fields))[2]
        products = np.reshape(features, (-1, pulses.WIDTH))[40:, 8:12]
        return np.median(np.abs(products.sum(1)))

    assert misfit(0) < 0.75 * misfit(1)


def test_a_shared_dense_layer_treats_each_items_sum_alike():
    random = np.random.default_rng(0)
    parts, shared = random.normal(size=(2, 5, 3 * 2)).astype("float32"), random.normal(size=(2, 5, 4)).astype("float32")
    members = np.array([[1, 0], [1, 1], [0, 1]])
    layer = SharedDense(3, [members, np.ones((1, 2))], "relu")
    made = np.reshape(layer([parts, shared]), (2, 5, 2, 3))
    for item in range(2):
        summed = members[:, item] @ parts.reshape(2, 5, 3, 2)
        expected = np.concatenate([summed, shared], -1) @ layer.kernel.numpy()
        assert made[:, :, item] == pytest.approx(expected.clip(0), abs=1e-5)


def test_surprise_compares_a_random_draw_with_the_first_items_chance():
    chances = np.array([[0.5, 0.1], [0.25, 0.2], [0.125, 0.3], [0.125, 0.4]])  # of four items, by two scores
    found = Surprise(4)(np.log(7 * chances).reshape(1, 1, 8).astype("float32"))
    assert np.ravel(found) == pytest.approx(np.log([0.25 / 0.5, 0.25 / 0.1]), abs=1e-5)


def test_a_moving_mean_has_zeros_beyond_the_ends():
    steps = np.arange(1, 6, dtype="float32").reshape(1, 5, 1)
    assert np.ravel(MovingMean(1)(steps)) == pytest.approx([1, 2, 3, 4, 3])
