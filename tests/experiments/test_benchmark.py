"""The scripts with which others rebuild the zoo's tables, or join them."""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from conftest import ROOT

from keras_steg import Detector
from keras_steg.data import Clips
from keras_steg.data.splits import validation_talkers
from keras_steg.errors import InputError

EXPERIMENTS = ROOT / "experiments"
TALKERS = pd.read_csv(EXPERIMENTS / "talkers.csv")
READERS = TALKERS[TALKERS["source"] == "LibriSpeech"]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(EXPERIMENTS)
    return importlib.import_module


def download(folder, talkers, speech, seconds):
    """As LibriSpeech unpacks, with two utterances for each reader: speech, and then silence."""
    wide = soxr.resample(speech[8000:][: round(8000 * seconds)], 8000, 16000)
    for number, talker in enumerate(talkers):
        reader = talker.removeprefix("ls_")
        chapter = folder / "LibriSpeech" / ("test-other" if number % 9 else "train-clean-100") / reader / "12"
        chapter.mkdir(parents=True)
        soundfile.write(chapter / f"{reader}-12-0001.flac", 0 * wide, 16000)
        soundfile.write(chapter / f"{reader}-12-0000.flac", wide, 16000)
        (chapter / f"{reader}-12.trans.txt").write_text("words")
        (chapter / f"._{reader}-12-0000.flac").write_text("left by macOS")
    return folder / "LibriSpeech"


def test_the_published_splits_are_those_that_data_sets_make():
    held_out = re.findall(r"--hold-out ([\w,-]+)", (EXPERIMENTS / "make_data.sh").read_text())
    others = TALKERS[TALKERS["split"] != "test"]
    expected = validation_talkers(others["talker"], 0.15) | set(",".join(held_out).split(",")) & set(others["talker"])
    assert set(TALKERS["talker"][TALKERS["split"] == "validation"]) == expected and TALKERS["talker"].is_unique


def test_the_published_talkers_are_those_of_the_corpus(data):
    folders = {name: {path.name for path in (data / "speech" / name).iterdir()} for name in ("train", "test")}
    assert set(TALKERS["talker"][TALKERS["split"] == "test"]) == folders["test"]
    assert set(TALKERS["talker"][TALKERS["split"] != "test"]) >= folders["train"]


@pytest.mark.slow
def test_librispeech_gives_each_talker_its_published_split(script, speech, tmp_path):
    talkers = READERS.groupby("split").head(1)
    folder, out = download(tmp_path, talkers["talker"], speech, 6), tmp_path / "out"
    script("librispeech").build(folder, out, talkers, ["test", "train"], workers=1)
    made = pd.concat(Clips.from_dataset(out / part).manifest for part in ("test", "train"))
    assert set(zip(made["talker"], made["split"], strict=True)) == set(talkers[["talker", "split"]].itertuples(False))
    (recording,) = (out / "speech/test").rglob("*.flac")
    audio, rate = soundfile.read(recording, dtype="int16")
    assert (len(audio), rate) == (80_000, 8000) and not audio[48_000:].any()
    assert np.corrcoef(audio[:48_000], speech[8000:56_000])[0, 1] > 0.99


def test_an_incomplete_download_is_refused_before_anything_is_written(script, speech, tmp_path):
    folder = download(tmp_path, READERS["talker"][:3], speech, 0.2)
    with pytest.raises(InputError, match=r"lacks 258 of the 261 readers.*train-clean-100 and test-other"):
        script("librispeech").build(folder, tmp_path / "out", TALKERS, ["test", "train"])
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_from_a_download_to_a_row_of_the_tables(speech, tmp_path, monkeypatch):
    """The command makes the very clips that `make_data.sh` does, and a model that joins replaces only its own rows."""
    folder = download(tmp_path, READERS["talker"][READERS["split"] == "test"], speech, 1.1)
    monkeypatch.setenv("KERAS_STEG_DATA", "out")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)

    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    run(sys.executable, EXPERIMENTS / "librispeech.py", folder, "out", "--only=test", "--workers=1")
    run(EXPERIMENTS / "make_data.sh", "test-g729")
    ours, theirs = (Clips.from_dataset(tmp_path / name, "test") for name in ("runs/data/test-g729", "out/test"))
    assert np.array_equal(ours.payload, theirs.payload) and theirs.manifest["talker"].nunique() == 70

    table = tmp_path / "cmferm-librispeech.csv"
    table.write_text("model,method,rate,equal_error\nOur fast,qim,1,0\nAnother,qim,1,12.5\n")
    run(sys.executable, EXPERIMENTS / "reproduce.py", "--paper=cmferm", "--only=g729-fast", "--out=.")
    rows = pd.read_csv(table).query("method == 'qim' and rate == 1")
    assert rows["model"].tolist() == ["Our fast", "Another"]
    assert rows["equal_error"].iloc[0] > 60 and rows["equal_error"].iloc[1] == 12.5


def test_a_random_split_shares_talkers_and_no_sound(script, dataset):
    sides = script("random_split").split_at_random(Clips.from_dataset(dataset))
    clips = Clips.from_dataset(dataset).manifest

    def sounds(side):
        clip_starts = clips["offset"].to_numpy()[np.searchsorted(clips["offset"], side["offset"], "right") - 1]
        return set(zip(side["source"], side["offset"] - clip_starts, strict=True))

    trained_on, held_out = (side.manifest for side in sides)
    assert len(trained_on) + len(held_out) == 5 * len(clips) and len(held_out) < len(trained_on)
    assert set(trained_on["talker"]) & set(held_out["talker"]) and not sounds(trained_on) & sounds(held_out)


@pytest.mark.slow
def test_a_first_stage_that_sees_nothing_loses_the_findings(script, dataset, monkeypatch):
    first_stage, clips, full = script("first_stage"), Clips.from_dataset(dataset, "train"), Detector("g729")
    by_itself = first_stage.lost_findings(clips, full, full)
    assert by_itself["findings"]["all"] > 10 and not by_itself.loc["all", 0.1]

    scores = first_stage._window_scores
    monkeypatch.setattr(first_stage, "_window_scores", lambda *given: np.full(4, -scores(*given).max()))
    assert first_stage.lost_findings(clips, full, full).loc["all", 0.5] == 100
