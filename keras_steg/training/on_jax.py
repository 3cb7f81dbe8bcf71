"""The training loop under Keras's JAX backend, which needs no TensorFlow."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import keras

from keras_steg.data.batches import Batches
from keras_steg.errors import InputError
from keras_steg.presets.runtime import core_count
from keras_steg.training.course import Course
from keras_steg.training.settings import VALIDATION_BATCHES


class _Stretch(keras.utils.PyDataset):
    def __init__(self, batches: Batches, first: int, count: int) -> None:
        super().__init__(workers=min(core_count(), 4))
        self._batches, self._first, self._count = batches, first, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, number: int) -> tuple[Any, Any]:
        return self._batches[self._first + number]


class Loop:
    is_chief = True

    def __init__(self, distribute: str | None) -> None:
        if distribute:
            raise InputError("--distribute needs Keras's TensorFlow backend")

    def scope(self) -> AbstractContextManager:
        return nullcontext()

    def wait_for_all(self) -> None:
        """There is only this process."""

    def run(self, model: keras.Model, course: Course) -> None:
        """Keras writes TensorBoard logs only with TensorFlow, so there are none."""
        batches, held_out = course.training(0), _Stretch(course.validation, 0, VALIDATION_BATCHES)
        for epoch in course.epochs:
            print(f"Epoch {epoch + 1}/{course.epochs.stop}")
            stretch = _Stretch(batches, epoch * course.steps_per_epoch, course.steps_per_epoch)
            history = model.fit(stretch, validation_data=held_out, shuffle=False, verbose=2).history
            if not course.after_epoch({name: values[-1] for name, values in history.items()}):
                break
