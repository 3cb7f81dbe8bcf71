"""Cuts the learning rate, and then ends the training, when the validation loss stops falling."""

import json
from pathlib import Path

import keras

from keras_steg.atomic import write_bytes

_LEAST_GAIN = 0.002  # share of the best loss by which an epoch must beat it
_CUT = 0.25  # what is left of the rate


class Plateau:
    """Counts the epochs since the best validation loss. With a `patience` of 0 it only records the losses.

    Keras's own callbacks forget their counts when a run resumes. Here the losses are kept in `record`, and the rate is
    in the optimizer's checkpoint.
    """

    def __init__(self, optimizer: keras.Optimizer, patience: int, record: Path, epochs_done: int) -> None:
        self._optimizer, self._patience, self._record = optimizer, patience, record
        self._losses: list[float] = json.loads(record.read_bytes())[:epochs_done] if record.exists() else []

    @property
    def _epochs_since_gain(self) -> int:
        best, since = float("inf"), 0
        for loss in self._losses:
            since += 1
            if loss < best * (1 - _LEAST_GAIN):
                best, since = loss, 0
        return since

    @property
    def reached(self) -> bool:
        return self._patience > 0 and self._epochs_since_gain >= 2 * self._patience

    def add(self, validation_loss: float) -> None:
        self._losses.append(float(validation_loss))
        if self._patience > 0 and self._epochs_since_gain == self._patience:
            self._optimizer.learning_rate = self._optimizer.learning_rate * _CUT

    def save(self) -> None:
        write_bytes(self._record, json.dumps(self._losses).encode())
