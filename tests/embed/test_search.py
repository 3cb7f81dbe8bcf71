import numpy as np
import pytest

from keras_steg.codecs import CODECS
from keras_steg.embed import METHODS, Scheme, embed, find_message, hide_message, holes
from keras_steg.embed.embedding import read_bits
from keras_steg.embed.holes import Proof
from keras_steg.embed.keys import keystream

TEXT = b"The quick brown fox jumps over the lazy dog."
EACH = sorted({(method.name, method.codecs[-1]) for by_codec in METHODS.values() for method in by_codec.values()})
FIXED = [(name, codec) for name, codec in EACH if METHODS[name][codec].fixed_bits]


@pytest.fixture(scope="module")
def audio(speech):
    return speech[8000:88000]


def ten_seconds(audio, codec):
    return audio.repeat(CODECS[codec].sample_rate // 8000)


def lose(payload, codec, *packets):
    arrived, size = np.ones(len(payload), bool), CODECS[codec].steps(0.02)
    for packet in packets:
        arrived[packet * size : (packet + 1) * size] = False
    return (payload.T * arrived).T, arrived


@pytest.mark.slow
@pytest.mark.parametrize("rate", [1, 0.37, 0.625])
@pytest.mark.parametrize(("method", "codec"), [*EACH, ("qim+pitch", "g729"), ("qim-search+pitch-parity", "g729")])
def test_the_key_alone_finds_the_message_and_its_carriers(audio, method, codec, rate):
    scheme, text = Scheme(method, rate, 11, codec=codec), TEXT * 4 if "+" in method else TEXT[:32]
    payload = hide_message(ten_seconds(audio, codec), scheme, text).payload
    found = find_message(payload, codec, 11)
    assert found.data == text and found.proof is Proof.CHECKSUM_AND_ZEROS
    assert np.array_equal(found.scheme.carriers(len(payload)), scheme.carriers(len(payload)))
    assert found.scheme.parts[0].family == scheme.parts[0].family


@pytest.mark.slow
@pytest.mark.parametrize(("method", "codec"), [("qim", "g729"), ("lsb", "pcmu")])
def test_nothing_is_found_with_another_key_in_a_cover_or_in_random_bits(audio, method, codec):
    scheme = Scheme(method, 0.5, 1, codec=codec)
    stego = hide_message(audio, scheme, TEXT).payload
    for payload, key in ((stego, 2), (CODECS[codec].encode(audio), 1), (embed(audio, scheme).payload, 1)):
        assert find_message(payload, codec, key) is None
        payload, arrived = lose(payload, codec, 4, 40)
        assert find_message(payload, codec, key, arrived=arrived) is None


@pytest.mark.slow
@pytest.mark.parametrize("packet", [1, 3, 12, 30, 400])
@pytest.mark.parametrize(("method", "codec"), FIXED)
def test_a_lost_packet_costs_only_its_own_bytes(audio, method, codec, packet):
    """Wherever it lies: in the length, the checksum, the message or after it."""
    scheme = Scheme(method, 0.7 if CODECS[codec].step_shape else 0.05, 5, codec=codec)
    payload, arrived = lose(hide_message(ten_seconds(audio, codec), scheme, TEXT).payload, codec, packet)
    lost_bits = np.flatnonzero(~arrived[scheme.carriers(len(payload))].repeat(METHODS[method][codec].bits))
    lost_bytes = set((lost_bits // 8 - 8).tolist()) & set(range(len(TEXT)))
    found = find_message(payload, codec, 5, arrived=arrived)
    assert found.data == bytes(ord("?") if place in lost_bytes else byte for place, byte in enumerate(TEXT))
    assert {place for hole in found.holes for place in range(*hole)} == lost_bytes


def test_a_rate_without_a_last_decimal_is_found_nearly(audio):
    found = find_message(hide_message(audio, Scheme("lsb", 1 / 3, 11), TEXT * 10).payload, "pcm16", 11)
    assert found.data == TEXT * 10 and found.scheme.rate == pytest.approx(1 / 3, abs=0.001)


def test_a_lost_first_packet_takes_the_whole_header(audio):
    payload = hide_message(audio, Scheme("lsb", 1, 5, codec="pcmu"), TEXT).payload
    found = find_message(payload[160:], "pcmu", 5, captured=True)
    assert found.data == b"?" * 12 + TEXT[12:] and found.length_lost


def test_a_lost_last_packet_ends_a_message_that_filled_the_call(audio):
    text = (TEXT * 9)[:367]
    found = find_message(hide_message(audio, Scheme("qim", 1, 5), text).payload[:-2], "g729", 5)
    assert found.data == text[:-1] + b"?" and found.proof is Proof.LENGTH


def test_where_the_bits_of_a_frame_vary_all_after_a_loss_is_a_hole(audio):
    payload, arrived = lose(hide_message(audio, Scheme("pitch", 1, 5), TEXT).payload, "g729", 30)
    found = find_message(payload, "g729", 5, arrived=arrived)
    ((first, end),) = found.holes
    assert 14 <= first <= 22 and end == len(TEXT) and found.data[:first] == TEXT[:first]


def test_a_pause_in_which_the_sender_counted_no_frames_is_no_loss(audio):
    payload = np.insert(hide_message(audio, Scheme("qim", 0.5, 5), TEXT).payload, [100] * 40, 0, axis=0)
    assert find_message(payload, "g729", 5, arrived=payload.any(1)).data == TEXT


@pytest.mark.parametrize(("method", "codec"), [("qim+pulse", "g729"), ("lsb-3-bits", "pcma")])
def test_a_message_without_its_length_is_found_by_the_zeros_at_the_very_end(audio, method, codec):
    scheme = Scheme(method, 0.5, 5, codec=codec)
    text = b"x" * (embed(audio, scheme).capacity // 8 - 8 - 6)
    payload, arrived = lose(hide_message(audio, scheme, text).payload, codec, 0, 1)
    found = find_message(payload, codec, 5, method, arrived=arrived)
    assert found.length_lost and len(found.data) == len(text) and set(found.data) == set(b"x?")


def test_a_wrong_key_reads_a_capture_only_a_few_times_over(audio, monkeypatch):
    payload, counts = hide_message(audio, Scheme("lsb", 0.3, 9, codec="pcmu"), TEXT).payload, []
    monkeypatch.setattr(holes, "read_bits", lambda *given: counts.append(len(given[1])) or read_bits(*given))
    assert find_message(payload, "pcmu", 8, captured=True) is None
    assert 0 < sum(counts) < 20 * len(payload)


@pytest.mark.parametrize("first", [0, 1, 63, 64, 1000])
def test_the_keystream_can_begin_anywhere(first):
    assert np.array_equal(keystream(3, "whitening", 70, first), keystream(3, "whitening", first + 70)[first:])
