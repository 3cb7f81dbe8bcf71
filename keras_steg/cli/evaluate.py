"""Measure presets by method, rate and window length. Writes results.csv and plots."""

import sys
from pathlib import Path

import pandas as pd
from absl import app, flags

from keras_steg.atomic import write_bytes
from keras_steg.cli.data_flags import load_clips
from keras_steg.cli.terminal import quiet_libraries
from keras_steg.errors import InputError
from keras_steg.text_tables import inert_cell
from keras_steg.training.evaluate import evaluate
from keras_steg.training.plots import plot

_PRESETS = flags.DEFINE_multi_string("preset", "g729", "A name or folder; repeat it to compare several.")
_OUT = flags.DEFINE_string("out", None, "The folder for results.csv and the plots.", required=True)
_SPLIT = flags.DEFINE_enum("split", "validation", ["train", "validation", "all"], "Which talkers.")
_LENGTHS = flags.DEFINE_list("lengths", "0.1,0.5,1,2", "Of the windows, in seconds.")
_MOST = flags.DEFINE_integer("most", 2000, "Windows for each method, rate and length.", 1)


def _measure() -> pd.DataFrame:
    clips, lengths = load_clips(None if _SPLIT.value == "all" else _SPLIT.value), list(map(float, _LENGTHS.value))
    tables = []
    for preset in _PRESETS.value:
        tables.append(evaluate(preset, clips, lengths, _MOST.value))
        if tables[-1].empty:
            raise InputError(f"preset {preset}: no cover and stego windows have a length that it takes, of {lengths}")
        tables[-1].insert(0, "model", preset)
    return pd.concat(tables)


def _run(_: list[str]) -> None:
    try:
        with quiet_libraries():
            results, out = _measure(), Path(_OUT.value)
    except InputError as error:
        sys.exit(f"evaluate: {error}")
    write_bytes(
        out / "results.csv", results.assign(model=results["model"].map(inert_cell)).to_csv(index=False).encode()
    )
    length = min(results["seconds"], key=lambda seconds: abs(seconds - 1))
    highest = results["rate"].isna() | (results["rate"] == results["rate"].max())
    plot(results[highest], "seconds", "At the highest rate", out / "by-length.png")
    plot(results[results["seconds"] == length], "rate", f"Windows of {length:g} s", out / "by-rate.png")
    shown = results[results["seconds"] == length].fillna({"rate": "unknown"})
    table = shown.pivot_table("accuracy", ["method", "rate"], "model", sort=False)
    print(f"Accuracy in % on windows of {length:g} s\n{table.to_string()}")


def main() -> None:
    flags.adopt_module_key_flags(sys.modules[load_clips.__module__])
    app.run(_run)
