"""The installed scripts for training and evaluation."""

import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

from keras_steg.training.settings import Settings


def script(name, *flags):
    return subprocess.run(
        [Path(sys.executable).with_name(f"keras-steg-{name}"), *flags], capture_output=True, text=True
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "own"),
    [("train", [field.name for field in fields(Settings)]), ("evaluate", ["preset", "lengths", "speech"])],
)
def test_help_lists_the_flags(name, own):
    done = script(name, "--help")
    listed = done.stdout.replace("[no]", "")
    assert done.returncode == 0 and all(f"--{flag}:" in listed for flag in (*own, "data", "stego", "plugin"))


@pytest.mark.slow
def test_evaluate_takes_folders_of_any_name_and_guards_its_outputs(tmp_path, frames, stego_frames):
    for folder, payload in (("cover", frames), ("stego", stego_frames)):
        (tmp_path / folder).mkdir()
        for number, piece in enumerate(payload.reshape(3, -1)):
            (tmp_path / folder / f"{number}.g729").write_bytes(piece.tobytes())
    out = tmp_path / "out"
    flags = [f"--cover={tmp_path}/cover", f"--stego=@my $tool$={tmp_path}/stego", "--split=all", f"--out={out}"]
    done = script("evaluate", *flags, "--preset=g729-fast", "--lengths=1")
    assert done.returncode == 0, done.stderr
    assert "from resampling 3 talkers" in done.stdout and "No cost for @my $tool$" in done.stdout
    (row,) = pd.read_csv(out / "results.csv").itertuples()
    assert (row.method, row.auc, row.auc_low, row.windows) == ("'@my $tool$", 1, 1, 30)
    scores = pd.read_csv(out / "scores.csv")
    assert scores["start"].tolist() == list(range(10)) * 6 and ((scores["score"] > 5) == scores["label"]).all()
    assert (out / "roc.png").read_bytes().startswith(b"\x89PNG")

    (out / "scores.csv").write_bytes(kept := frames.tobytes())
    done = script("evaluate", *flags)
    assert done.returncode == 1 and "would be lost" in done.stderr and (out / "scores.csv").read_bytes() == kept
