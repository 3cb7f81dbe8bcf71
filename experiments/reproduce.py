"""Measure a paper's tables again, on the test talkers. Run it from the project's root.

It trains each model from its flag file, evaluates it, and keeps each piece under --runs, so it can be stopped
and started again. The tables, with the published figures beside ours, and the plots go to --out.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from absl import app, flags

from keras_steg.atomic import write_bytes
from keras_steg.data.clips import Clips
from keras_steg.presets.config import shipped_presets
from keras_steg.training.evaluate import evaluate, load_predictor
from keras_steg.training.plots import plot

HERE = Path(__file__).parent
# The name in the tables, and the flag file
MODELS = {
    "cmferm": {
        "SS-QCCN": "zoo/ss-qccn", "CCN": "zoo/ccn", "Ensemble": "zoo/ensemble", "IDC": "zoo/idc",
        "RNN-SM": "zoo/rnn-sm-pruned", "RNN-SM, full": "zoo/rnn-sm", "SFFN": "zoo/sffn", "FSM": "zoo/fsm",
        "CMFERM": "zoo/cmferm-bare", "CMFERM, embedded": "cmferm",
        "BiLSTM-CNN": "zoo/bilstm-cnn-bare", "BiLSTM-CNN, embedded": "bilstm-cnn", "Our default": "g729",
        "Our default, same budget": "unseen/everything", "Our fast": "g729-fast",
    },
    "bilstm-cnn": {
        "IDC": "zoo/idc-pcmu", "QCCN": "zoo/qccn-pcmu", "BiLSTM-CNN": "bilstm-cnn-stft", "Our default": "pcmu",
        "Only BiLSTM": "zoo/stft-lstm-only", "Only CNN": "zoo/stft-cnn-only",
        "CNN first": "zoo/stft-cnn-first", "One-way LSTM": "zoo/stft-one-way",
    },
}  # fmt: skip
ABLATIONS = list(MODELS["bilstm-cnn"])[4:]
TEST_DATA = {"cmferm": "test-g729", "bilstm-cnn": "test-pcmu"}
CMFERM_LENGTHS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 2.0)

PAPER = flags.DEFINE_enum("paper", None, list(MODELS), "Whose tables.", required=True)
ONLY = flags.DEFINE_list("only", [], "Do just the pieces of these flag files, and write no table.")
RUNS = flags.DEFINE_string("runs", "runs", "Where the flag files keep data and runs.")
OUT = flags.DEFINE_string("out", "docs/results", "For the tables and plots.")
MOST = flags.DEFINE_integer("most", 900, "Windows in a cell.")


def preset_of(flag_file: str) -> str:
    name = Path(flag_file).name
    if name in shipped_presets():
        return name
    if not (preset := Path(RUNS.value, name, "preset")).exists():
        subprocess.run([sys.executable, HERE / "train.py", f"--flagfile={HERE}/flags/{flag_file}.flags"], check=True)
    return str(preset)


def microseconds_a_frame(predict: Callable, clips: Clips, lengths: list[float]) -> float:
    """From raw frames to scores, averaged over the window lengths as in the paper."""
    times = []
    for length in lengths:
        windows = clips.windows(clips.codec.steps(length), round(128 / length))
        predict(windows)
        start = time.process_time()
        predict(windows)
        times.append((time.process_time() - start) / windows[..., 0].size)
    return round(1e6 * float(np.mean(times)), 1)


def measure(flag_file: str, clips: Clips) -> pd.DataFrame:
    piece = Path(RUNS.value, "pieces", f"{Path(flag_file).name}-{MOST.value}.csv")
    if not piece.exists():
        preset = preset_of(flag_file)
        if PAPER.value == "cmferm":
            full_rate = clips.where(clips.manifest["rate"].isin([0, 1]))
            by_length = evaluate(preset, full_rate, [length for length in CMFERM_LENGTHS if length != 1], MOST.value)
            rows = pd.concat([by_length, evaluate(preset, clips, [1.0], MOST.value)])
            rows["microseconds"] = microseconds_a_frame(load_predictor(preset), clips, list(rows["seconds"].unique()))
        else:
            rows = evaluate(preset, clips, [1.0] if "zoo/stft" in flag_file else [0.1, 0.5, 1.0, 3.0], MOST.value)
        write_bytes(piece, rows.to_csv(index=False).encode())
    return pd.read_csv(piece)


def write_tables(results: pd.DataFrame, out: Path) -> None:
    at_1_s, name = results["seconds"] == 1, PAPER.value
    if name == "cmferm":
        speeds = results.groupby("model", sort=False)[["microseconds", "published_microseconds"]].first().reset_index()
        results = results.drop(columns=["microseconds", "published_microseconds"])
        by_length, by_rate = results[results["rate"] == 1], results[at_1_s]
        tables, title = [by_length, by_rate, speeds], "At full rate"
    else:
        main = ~results["model"].isin(ABLATIONS)
        by_length, by_rate = results[main & (results["rate"] == 0.1)], results[main & at_1_s]
        tables, title = (
            [results[main], results[at_1_s & results["model"].isin(["BiLSTM-CNN", *ABLATIONS])]],
            "At a rate of 10 %",
        )
    for number, table in enumerate(tables, 1):
        write_bytes(out / f"{name}-table{number}.csv", table.to_csv(index=False).encode())
    plot(by_length, "seconds", title, out / f"{name}-by-length.png")
    plot(by_rate, "rate", "Windows of 1 s", out / f"{name}-by-rate.png")


def main(_: list[str]) -> None:
    if not (data := Path(RUNS.value, "data", TEST_DATA[PAPER.value])).exists():
        sys.exit(f"{data} is missing: run experiments/make_data.sh first")
    clips = Clips.from_dataset(data)
    chosen = {
        name: file for name, file in MODELS[PAPER.value].items() if Path(file).name in ONLY.value or not ONLY.value
    }
    results = pd.concat(measure(file, clips).assign(model=name) for name, file in chosen.items())
    if not ONLY.value:
        published = pd.read_csv(HERE / "published" / f"{PAPER.value}.csv")
        results = results.merge(published, "left", ["model", "method", "rate", "seconds"])
        write_tables(results[["model", *results.columns.drop("model")]], Path(OUT.value))


if __name__ == "__main__":
    app.run(main)
