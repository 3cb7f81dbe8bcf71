"""What a backend's training loop is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from keras_steg.data.batches import Batches


@dataclass(frozen=True)
class Course:
    training: Callable[[int], Batches]  # by the worker's number
    validation: Batches
    epochs: range  # that are still due
    steps_per_epoch: int
    after_epoch: Callable[[dict[str, float]], bool]  # takes the epoch's losses, and says whether to go on
    logs: Path
