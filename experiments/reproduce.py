"""Measure a paper's tables again, on the test talkers. Run it from the project's root.

It trains each model from its flag file, evaluates it, and keeps each piece under --runs, so it can be stopped
and started again. The tables, with the published figures beside ours, and the plots go to --out.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from absl import app, flags, logging
from budgets import budget, learning_curve, stretches, train

from keras_steg.atomic import write_bytes
from keras_steg.data.clips import Clips
from keras_steg.presets.config import shipped_presets
from keras_steg.training.evaluate import evaluate, load_predictor, score_windows, summarise
from keras_steg.training.plots import plot

HERE = Path(__file__).parent
# The name in the tables, and the flag file. These models are trained on our task, and measured in every cell.
MODELS = {
    "cmferm": {
        "SS-QCCN": "zoo/ss-qccn", "CCN": "zoo/ccn", "Ensemble": "zoo/ensemble", "IDC": "zoo/idc",
        "RNN-SM": "zoo/rnn-sm-pruned", "RNN-SM, full": "zoo/rnn-sm", "SFFN": "zoo/sffn", "FSM": "zoo/fsm",
        "CMFERM": "zoo/cmferm-bare", "CMFERM, embedded": "cmferm",
        "BiLSTM-CNN": "zoo/bilstm-cnn-bare", "BiLSTM-CNN, embedded": "bilstm-cnn", "Our default": "g729",
        "Our default, small budget": "unseen/everything", "Our fast": "g729-fast",
    },
    "bilstm-cnn": {
        "IDC": "zoo/idc-pcmu", "QCCN": "zoo/qccn-pcmu", "BiLSTM-CNN": "bilstm-cnn-stft", "Our default": "pcmu",
        "Whole model": "zoo/stft-full", "Only BiLSTM": "zoo/stft-lstm-only", "Only CNN": "zoo/stft-cnn-only",
        "CNN first": "zoo/stft-cnn-first", "One-way LSTM": "zoo/stft-one-way",
    },
}  # fmt: skip
ABLATIONS = list(MODELS["bilstm-cnn"])[4:]
# These are trained on a paper's own task, which is one cell, and measured there alone.
CELL_MODELS = {
    "cmferm": {
        "CMFERM": "papers/reading-plain", "CMFERM, longer": "papers/reading-plain-long",
        "CMFERM, max pooling": "papers/reading-max", "CMFERM, wide": "papers/reading-wide",
        "CMFERM, decoded": "papers/reading-decoded", "CMFERM, embedded": "papers/cmferm-embedded-task",
        "CMFERM, decoded and wide": "papers/reading-decoded-wide", "SFFN": "papers/sffn-task",
    },
    "bilstm-cnn": {"BiLSTM-CNN": "papers/bilstm-cnn-task"},
}  # fmt: skip
CELLS = {"cmferm": (0.1, 1.0), "bilstm-cnn": (1.0, 0.1)}  # seconds and rate
CELL_WINDOWS = 9000
# The runs on our task whose curves and budgets are published, as those of all the cell models are.
LONG_RUNS = {
    "cmferm": ["zoo/sffn", "zoo/cmferm-bare", "cmferm", "bilstm-cnn"],
    "bilstm-cnn": ["bilstm-cnn-stft", "zoo/bilstm-cnn-stft-longer"],
}
TEST_DATA = {"cmferm": "test-g729", "bilstm-cnn": "test-pcmu"}
CMFERM_LENGTHS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 2.0)
COLUMNS = ["method", "rate", "seconds", "accuracy", "recall", "specificity", "equal_error", "windows"]

PAPER = flags.DEFINE_enum("paper", None, list(MODELS), "Whose tables.", required=True)
ONLY = flags.DEFINE_list("only", [], "Do just the pieces of these flag files, and write no table.")
RUNS = flags.DEFINE_string("runs", "runs", "Where the flag files keep data and runs.")
OUT = flags.DEFINE_string("out", "docs/results", "For the tables and plots.")
MOST = flags.DEFINE_integer("most", 900, "Windows in a cell.")


def finished_run(flag_file: str) -> Path:
    for stretch in stretches(flag_file):
        run = Path(RUNS.value, Path(stretch).name)
        if not (run / "preset").exists():
            train(stretch, run)
    return run


def preset_of(flag_file: str) -> str:
    return flag_file if flag_file in shipped_presets() else str(finished_run(flag_file) / "preset")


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


def measure_every_cell(flag_file: str, clips: Clips) -> pd.DataFrame:
    preset = preset_of(flag_file)
    if PAPER.value != "cmferm":
        return evaluate(preset, clips, [1.0] if "zoo/stft" in flag_file else [0.1, 0.5, 1.0, 3.0], MOST.value)[COLUMNS]
    full_rate = clips.where(clips.manifest["rate"].isin([0, 1]))
    by_length = evaluate(preset, full_rate, [length for length in CMFERM_LENGTHS if length != 1], MOST.value)
    rows = pd.concat([by_length, evaluate(preset, clips, [1.0], MOST.value)])[COLUMNS]
    return rows.assign(microseconds=microseconds_a_frame(load_predictor(preset), clips, list(rows["seconds"].unique())))


def measure_one_cell(flag_file: str, clips: Clips) -> pd.DataFrame:
    """`own_network` is the accuracy at equal error of a method's own output, where the model has one."""
    seconds, rate = CELLS[PAPER.value]
    cell = clips.where(clips.manifest["rate"].isin([0, rate]))
    scores = score_windows(preset_of(flag_file), cell, [seconds], CELL_WINDOWS)
    rows = summarise(scores)[[*COLUMNS, "equal_error_low", "equal_error_high"]].copy()
    for method in rows["method"]:
        if f"score_{method}" in scores:
            own = scores[scores["method"].isin(["cover", method])].assign(score=scores[f"score_{method}"])
            rows.loc[rows["method"] == method, "own_network"] = summarise(own)["equal_error"].item()
    return rows


def measured(models: dict[str, str], measure: Callable[[str, Clips], pd.DataFrame], clips: Clips) -> pd.DataFrame:
    """The models' rows, from the pieces that are kept or else anew, with the published figures."""
    pieces = {name: Path(RUNS.value, "pieces", f"{Path(file).name}-{MOST.value}.csv") for name, file in models.items()}
    for name, piece in pieces.items():
        if not piece.exists():
            write_bytes(piece, measure(models[name], clips).to_csv(index=False).encode())
    results = pd.concat({name: pd.read_csv(piece) for name, piece in pieces.items()}, names=["model"])
    published = pd.read_csv(HERE / "published" / f"{PAPER.value}.csv")
    return results.reset_index("model").merge(published, "left", ["model", "method", "rate", "seconds"])


def write_table(table: pd.DataFrame, name: str) -> None:
    write_bytes(Path(OUT.value, f"{PAPER.value}-{name}.csv"), table.to_csv(index=False).encode())


def write_papers_tables(results: pd.DataFrame) -> None:
    at_1_s = results["seconds"] == 1
    if PAPER.value == "cmferm":
        speeds = results.groupby("model", sort=False)[["microseconds", "published_microseconds"]].first().reset_index()
        results = results.drop(columns=["microseconds", "published_microseconds"])
        by_length, by_rate = results[results["rate"] == 1], results[at_1_s]
        tables, title = [by_length, by_rate, speeds], "At full rate"
    else:
        ablation = results["model"].isin(ABLATIONS)
        by_length, by_rate = results[~ablation & (results["rate"] == 0.1)], results[~ablation & at_1_s]
        tables, title = [results[~ablation], results[ablation]], "At a rate of 10 %"
    for number, table in enumerate(tables, 1):
        write_table(table, f"table{number}")
    plot(by_length, "seconds", title, Path(OUT.value, f"{PAPER.value}-by-length.png"), "equal_error")
    plot(by_rate, "rate", "Windows of 1 s", Path(OUT.value, f"{PAPER.value}-by-rate.png"), "equal_error")


def write_training() -> None:
    files = [*LONG_RUNS[PAPER.value], *CELL_MODELS[PAPER.value].values()]
    runs = {stretch: finished_run(stretch) for file in files for stretch in stretches(file)}
    curves = pd.concat({file: learning_curve(run) for file, run in runs.items()}, names=["flag_file"])
    write_table(curves.reset_index("flag_file"), "curves")
    budgets = [{"flag_file": file, **budget([runs[stretch] for stretch in stretches(file)])} for file in files]
    write_table(pd.DataFrame(budgets), "budgets")


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    if not (data := Path(RUNS.value, "data", TEST_DATA[PAPER.value])).exists():
        sys.exit(f"{data} is missing: run experiments/make_data.sh first")
    clips = Clips.from_dataset(data)
    groups = (MODELS[PAPER.value], measure_every_cell), (CELL_MODELS[PAPER.value], measure_one_cell)
    if ONLY.value:
        for models, measure in groups:
            if chosen := {name: file for name, file in models.items() if Path(file).name in ONLY.value}:
                measured(chosen, measure, clips)
        return
    every_cell, one_cell = (measured(models, measure, clips) for models, measure in groups)
    write_papers_tables(every_cell)
    write_table(one_cell.drop(columns="published_microseconds", errors="ignore"), "own-task")
    write_training()


if __name__ == "__main__":
    app.run(main)
