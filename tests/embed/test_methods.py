import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_steg.codecs import g711
from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.tables import LSF_CODEBOOKS
from keras_steg.embed import Scheme, embed, keyed_colouring, read_colouring
from keras_steg.embed.colouring import NEIGHBOURS
from keras_steg.errors import InputError
from keras_steg.formats.reading import read_payload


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
