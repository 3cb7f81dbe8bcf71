"""The training loop under TensorFlow, on one device, several, or several workers."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_steg.data.batches import Batches
from keras_steg.data.pipeline import as_dataset
from keras_steg.errors import InputError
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

    def run(
        self,
        model: keras.Model,
        training: Callable[[int], Batches],
        validation: Batches,
        epochs: range,
        steps_per_epoch: int,
        after_epoch: Callable[..., None],
        logs: Path,
    ) -> None:
        """`training` gets the worker's number, and each device takes a whole batch."""
        devices = len(self._strategy.extended.worker_devices) if self._distribute else 1
        first = epochs.start * steps_per_epoch * devices
        held_out = as_dataset(validation).take(VALIDATION_BATCHES)
        callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=after_epoch)]
        callbacks += [keras.callbacks.TensorBoard(logs, write_graph=False)] if self.is_chief else []
        if self._distribute:
            _fit_in_step(
                model, lambda worker: as_dataset(training(worker), first), held_out, epochs, steps_per_epoch, callbacks
            )
            return
        model.fit(
            as_dataset(training(0), first),
            validation_data=held_out,
            initial_epoch=epochs.start,
            epochs=epochs.stop,
            steps_per_epoch=steps_per_epoch,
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
    listeners.on_train_end()
