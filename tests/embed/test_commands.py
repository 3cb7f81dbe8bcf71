import numpy as np
import pytest
import soundfile
from conftest import SAMPLES
from hypothesis import given
from hypothesis import strategies as st

from keras_steg.codecs import g711
from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.tables import LSF_CODEBOOKS
from keras_steg.embed import Scheme, embed, keyed_colouring, read_colouring
from keras_steg.embed.colouring import NEIGHBOURS
from keras_steg.errors import InputError
from keras_steg.formats.reading import read_payload

METHODS = ["qim", "qim-search", "pitch", "pitch-parity", "qim+pitch"]
SPEECH = SAMPLES / "speech.flac"


@given(st.integers(0, 2**32))
def test_every_key_gives_a_valid_colouring(key):
    for colours, nearest, codebook in zip(keyed_colouring(key), NEIGHBOURS, LSF_CODEBOOKS, strict=True):
        assert (colours != colours[nearest])[: len(codebook)].all()


def test_a_key_means_the_same_in_every_release():
    assert np.packbits(Scheme("qim", 0.5, 9).carriers(32)).tobytes().hex() == "2711b19e"
    assert np.packbits(keyed_colouring(9)[0, :32]).tobytes().hex() == "19b65e87"


def test_qim_changes_half_of_the_carriers_indices_and_nothing_else(frames):
    embedding = embed(frames, Scheme("qim", 0.4, 1))
    changed = layout.unpack(embedding.payload) != layout.unpack(frames)
    assert embedding.carriers.mean() == pytest.approx(0.4, abs=0.03)
    assert changed[embedding.carriers, 1:4].mean() == pytest.approx(0.5, abs=0.03)
    assert not changed[~embedding.carriers].any() and not changed[:, [0, *range(4, 15)]].any()


def test_lsb_touches_only_the_lowest_bit(speech):
    codes = g711.encode(speech, "pcma")
    flips = embed(codes, Scheme("lsb", 0.3)).payload ^ codes
    assert flips.max() == 1 and flips.mean() == pytest.approx(0.15, abs=0.01)


@pytest.mark.parametrize(("name", "bit"), [("allzero", 0), ("allone", 1)])
def test_golden_files(data, name, bit):
    golden, bits = data / "vstego-golden", np.full(4000, bit, np.uint8)
    scheme = Scheme("qim", colouring=read_colouring(golden / "cnv_partition.csv"))
    ours = embed(read_payload(golden / "cover.g729a"), scheme, bits).payload
    assert ours.tobytes() == (golden / f"cnv_{name}.g729a").read_bytes()
    ours = embed(np.fromfile(golden / "input.pcm", np.int16), Scheme("pitch"), bits).payload
    for frames in (ours, read_payload(golden / f"pitch_{name}.g729a")):
        lag1, lag2, fraction1, fraction2 = layout.lags(frames).T
        assert (lag1 % 2 == bit).all() and (lag2 % 2 == bit).all()
        assert (abs(fraction1) == bit * (lag1 <= 84)).all() and (abs(fraction2) == bit).all()


def colouring_rows():
    colours = keyed_colouring(4)
    return [(f"L{book + 1}", index, colours[book, index]) for book in range(3) for index in range((128, 32, 32)[book])]


def test_colouring_as_a_spreadsheet_saves_it(write):
    rows = "".join(f'{bit};"{name.lower()}";{index}\r\n;;\r\n' for name, index, bit in colouring_rows())
    read = read_colouring(write("c.csv", f"\ufeffMy colours\r\nBit;Codebook;Index\r\n{rows}".encode()))
    assert np.array_equal(read[:, :32], keyed_colouring(4)[:, :32])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:-1], "no colour for L3 index 31"),
        (lambda rows: [(name, index, 0) for name, index, _ in rows], "same colour as its nearest neighbour"),
        (lambda rows: [*rows, rows[0]], "line 194"),
    ],
)
def test_bad_colourings(write, change, message):
    text = "codebook,index,bit\n" + "".join("{},{},{}\n".format(*row) for row in change(colouring_rows()))
    with pytest.raises(InputError, match=message):
        read_colouring(write("c.csv", text.encode()))


@pytest.mark.parametrize(
    ("method", "name"),
    [
        *((method, "s.g729") for method in METHODS),
        *(("lsb", f"s.{end}") for end in ("ulaw", "alaw", "wav", "flac")),
    ],
)
def test_commands_round_trip_a_message(cli, write, tmp_path, method, name):
    message, options = bytes(range(200)), ("--method", method, "--rate", 0.5, "--key", 9)
    assert cli("embed", SPEECH, tmp_path / name, *options, "--message", write("m", message))[0] == 0
    assert cli("extract", tmp_path / name, tmp_path / "out", *options)[0] == 0
    assert (tmp_path / "out").read_bytes() == message
    status, _, errors = cli("extract", tmp_path / name, tmp_path / "other", *options, "--key", 8)
    assert status == 1 and "no message found" in errors and not (tmp_path / "other").exists()


def test_a_random_payload_is_no_message_and_an_empty_one_is(cli, write, tmp_path):
    for extra, status in (((), 1), (("--message", write("m", b"")), 0)):
        cli("embed", SPEECH, tmp_path / "s.g729", "--method", "qim", *extra)
        assert cli("extract", tmp_path / "s.g729", tmp_path / "out", "--method", "qim")[0] == status


def test_a_message_that_does_not_fit_is_refused_with_the_capacity(cli, write, tmp_path):
    command = ("embed", SPEECH, tmp_path / "s.g729", "--method", "qim", "--message")
    status, _, errors = cli(*command, write("m", bytes(1118)))
    assert status == 1 and "the capacity is 1117 bytes" in errors and not (tmp_path / "s.g729").exists()
    assert cli(*command, write("m", bytes(1117)))[0] == 0


def test_embed_converts_stereo_at_another_rate(cli, tmp_path, speech):
    soundfile.write(tmp_path / "a.wav", np.repeat(speech[:16000, None], 2, 1), 16000)
    assert cli("embed", tmp_path / "a.wav", tmp_path / "s.g729", "--method", "pitch")[0] == 0
    assert (tmp_path / "s.g729").stat().st_size == 1000


def test_embed_mistakes(cli, write, tmp_path, frames):
    cover = write("c.g729", frames)
    assert cli("embed", SPEECH, tmp_path / "s.g729", "--method", "qim", "--rate", 50)[0] == 2
    assert "needs audio" in cli("embed", cover, tmp_path / "s.g729", "--method", "pitch")[2]
    assert "would be lost" in cli("embed", cover, cover, "--method", "qim")[2]
    assert "name it .g729" in cli("embed", SPEECH, tmp_path / "s.wav", "--method", "qim")[2]
    assert "gone.wav: No such file" in cli("embed", tmp_path / "gone.wav", cover, "--method", "qim")[2]
    assert cover.read_bytes() == frames.tobytes()
