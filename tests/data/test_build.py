import numpy as np
import pandas as pd
import pytest

from keras_steg.codecs import G729
from keras_steg.codecs.g729 import bcg729, ffmpeg, layout
from keras_steg.data import Clips, Recipe, build_dataset
from keras_steg.data.recipe import CONDITIONS
from keras_steg.data.shards import CARRIER
from keras_steg.embed import Scheme, extract
from keras_steg.embed.keys import keystream
from keras_steg.errors import InputError


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_manifest_is_split_by_talker(dataset):
    manifest = pd.read_csv(dataset / "manifest.csv")
    assert len(manifest) == 6 * 5 and set(manifest["split"]) == {"train", "validation", "test"}
    assert (manifest.groupby("talker")["split"].nunique() == 1).all()


def test_new_methods_leave_the_default_recipes_alone():
    assert Recipe().methods == ("qim", "qim-search", "pitch", "pitch-parity")
    assert {Recipe(codec).methods for codec in ("pcmu", "pcma", "pcm16")} == {("lsb",)}


def test_each_clip_holds_what_its_row_says(dataset):
    clips = Clips.from_dataset(dataset)
    for row, payload in zip(clips.manifest.itertuples(), clips.payloads(), strict=True):
        marked = clips.marks[row.offset : row.offset + row.length] & CARRIER > 0
        assert marked.any() == bool(row.label)
        if row.label:
            scheme = Scheme(row.method, row.rate, row.key)
            bits = extract(payload, scheme)
            assert np.array_equal(marked, scheme.carriers(row.length))
            assert np.array_equal(bits, keystream(row.key, "whitening", len(bits)))


@pytest.mark.slow
def test_the_seed_decides_every_byte_on_any_number_of_cores(corpus, tmp_path):
    hard = {"conditions": CONDITIONS if ffmpeg.available() else CONDITIONS[:7], "nonspeech_seconds": 60}
    hard |= {
        "encoders": G729.encoders if bcg729.available() else G729.encoders[:2],
        "methods": ("qim+pitch",),
        "copies": 2,
    }
    for name, seed, workers in (("a", 1, 1), ("b", 1, 2), ("c", 2, 1)):
        build_dataset([corpus], tmp_path / name, Recipe(seed=seed, **hard), workers=workers)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert not set(contents(tmp_path / "a").values()) & set(contents(tmp_path / "c").values())


def test_an_interrupted_run_resumes_and_other_folders_are_left_alone(cli, corpus, tmp_path):
    command = ("dataset", corpus, tmp_path / "out", "--codec", "pcma", "--workers", 1)
    assert cli(*command)[0] == 0
    whole = contents(tmp_path / "out")
    for name in ("manifest.csv", "train-00000-000.npz"):
        (tmp_path / "out" / name).unlink()
    with pytest.raises(InputError, match="not a finished data set"):
        Clips.from_dataset(tmp_path / "out")
    assert cli(*command)[0] == 0 and contents(tmp_path / "out") == whole
    status, _, errors = cli(*command, "--seed", 5)
    assert status == 1 and "is not empty" in errors and contents(tmp_path / "out") == whole


def test_a_bad_recording_is_named(cli, write, tmp_path):
    write("bad.wav", b"no audio")
    status, _, errors = cli("dataset", tmp_path, tmp_path.with_name("bad-out"), "--workers", 1)
    assert status == 1 and "bad.wav: not readable as audio" in errors


def test_text_output_loads_again(cli, corpus, tmp_path):
    assert cli("dataset", corpus, tmp_path, "--methods", "qim", "--rates", 1, "--text", 7, "--workers", 1)[0] == 0
    text = Clips.from_folders(tmp_path / "text-7/train/cover", {"qim": tmp_path / "text-7/train/qim-100"})
    shards = Clips.from_dataset(tmp_path, "train")
    shards = shards.where(shards.manifest["label"] == 1)
    read = text.where(text.manifest["label"] == 1).windows(100)
    assert np.array_equal(layout.unpack(read, text.fields), layout.unpack(shards.windows(100), text.fields))
