"""The training loop under TensorFlow, on one device, several, or several workers."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import keras
import tensorflow as tf

from keras_steg.data.pipeline import as_dataset
from keras_steg.errors import InputError
from keras_steg.training.course import Course
from keras_steg.training.settings import VALIDATION_BATCHES


def _strategy(kind: str | None) -> tf.distribute.Strategy:
    if kind == "gpus":
        return tf.distribute.MirroredStrategy()
    if kind == "workers":
        if not tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec():
            raise InputError("--distribute=workers needs the variable TF_CONFIG to list them")
        return tf.distribute.MultiWorkerMirroredStrategy()
    return tf.distribute.get_strategy()


class Loop:
    def __init__(self, distribute: str | None) -> None:
        """Make it before any other use of TensorFlow. Workers find each other through the variable TF_CONFIG."""
        self._distribute, self._strategy = distribute, _strategy(distribute)
        self.is_chief = distribute != "workers" or self._strategy.extended.should_checkpoint

    def scope(self) -> AbstractContextManager:
        return self._strategy.scope()

    def wait_for_all(self) -> None:
        """A worker that leaves early takes the others down."""
        self._strategy.reduce("SUM", self._strategy.run(lambda: tf.ones(())), None).numpy()

    def run(self, model: keras.Model, course: Course) -> None:
        """Each device takes a whole batch."""
        epochs, steps = course.epochs, course.steps_per_epoch
        devices = len(self._strategy.extended.worker_devices) if self._distribute else 1
        held_out = as_dataset(course.validation).take(VALIDATION_BATCHES)

        def after_epoch(_: int, logs: dict[str, float]) -> None:
            model.stop_training = not course.after_epoch(logs)

        callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=after_epoch)]
        callbacks += [keras.callbacks.TensorBoard(course.logs, write_graph=False)] if self.is_chief else []

        def batches(worker: int) -> tf.data.Dataset:
            return as_dataset(course.training(worker), epochs.start * steps * devices)

        if self._distribute:
            _fit_in_step(model, batches, held_out, epochs, steps, callbacks)
            return
        model.fit(
            batches(0),
            validation_data=held_out,
            initial_epoch=epochs.start,
            epochs=epochs.stop,
            steps_per_epoch=steps,
            shuffle=False,
            callbacks=callbacks,
            verbose=2,
        )


def _fit_in_step(
    model: keras.Model,
    batches: Callable[[int], tf.data.Dataset],
    validation: tf.data.Dataset,
    epochs: range,
    steps_per_epoch: int,
    callbacks: list[keras.callbacks.Callback],
) -> None:
    """Keras 3's own `fit` fails with several workers. Gradients are averaged."""
    strategy = model.distribute_strategy
    training = iter(strategy.distribute_datasets_from_function(lambda context: batches(context.input_pipeline_id)))
    validating = strategy.distribute_datasets_from_function(lambda _: validation.repeat())
    listeners = keras.callbacks.CallbackList(callbacks, model=model)
    train, test = (
        tf.function(lambda source, step=step: strategy.run(step, (next(source),)))
        for step in (model.train_step, model.test_step)
    )

    def averages(step: Callable, source: Any, count: int, prefix: str) -> dict[str, float]:
        model.reset_metrics()
        for _ in range(count):
            step(source)
        return {prefix + name: value for name, value in model.get_metrics_result().items()}

    listeners.on_train_begin()
    for epoch in epochs:
        logs = averages(train, training, steps_per_epoch, "")
        logs |= averages(test, iter(validating), VALIDATION_BATCHES, "val_")
        print(f"Epoch {epoch + 1}/{epochs.stop}", *(f"{name}: {value:.4f}" for name, value in logs.items()), sep=" - ")
        listeners.on_epoch_end(epoch, logs)
        if model.stop_training:
            break
    listeners.on_train_end()
