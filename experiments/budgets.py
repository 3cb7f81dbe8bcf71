"""Trains a flag file's model, and tells what a finished run cost and how its validation loss fell."""

import json
import subprocess
import sys
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

import pandas as pd
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

HERE = Path(__file__).parent
_CPU_SECONDS = "cpu-seconds.txt"  # in a run's folder, a line for each time that it was started


def _childrens_seconds() -> float:
    usage = getrusage(RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(flag_file: str, run: Path) -> None:
    before = _childrens_seconds()
    run.mkdir(parents=True, exist_ok=True)
    try:
        subprocess.run([sys.executable, HERE / "train.py", f"--flagfile={HERE}/flags/{flag_file}.flags"], check=True)
    finally:
        with (run / _CPU_SECONDS).open("a") as record:
            print(_childrens_seconds() - before, file=record)


def _epoch_losses(logs: Path) -> pd.Series:
    events = EventAccumulator(str(logs), {"tensors": 0}).Reload().Tensors("epoch_loss")
    return pd.Series({event.step + 1: float(make_ndarray(event.tensor_proto)) for event in events})


def learning_curve(run: Path) -> pd.DataFrame:
    """A row for each epoch: the batches so far, both losses, and the CPU minutes of the whole run."""
    settings = json.loads((run / "recipe.json").read_bytes())["training"]
    losses = {f"{split}_loss": _epoch_losses(run / "logs" / split) for split in ("train", "validation")}
    curve = pd.DataFrame(losses).round(4)
    curve.insert(0, "batches", curve.index * settings["steps_per_epoch"])
    seconds = sum(map(float, (run / _CPU_SECONDS).read_text().split()))
    return curve.assign(run_cpu_minutes=round(seconds / 60, 1))
