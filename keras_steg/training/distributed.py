"""Training on several devices or workers. Keras 3's own `fit` fails with several workers, so the loop is here."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_steg.errors import InputError
from keras_steg.training.settings import VALIDATION_BATCHES


def make_strategy(kind: str | None) -> tf.distribute.Strategy:
    """Call it before any other use of TensorFlow. Workers find each other through the variable TF_CONFIG."""
    if kind == "gpus":
        return tf.distribute.MirroredStrategy()
    if kind == "workers":
        if not tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec():
            raise InputError("--distribute=workers needs the variable TF_CONFIG to list them")
        return tf.distribute.MultiWorkerMirroredStrategy()
    return tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    return not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy) or strategy.extended.should_checkpoint


def wait_for_all(strategy: tf.distribute.Strategy) -> None:
    """A worker that leaves early takes the others down."""
    strategy.reduce("SUM", strategy.run(lambda: tf.ones(())), None).numpy()


def fit_in_step(
    model: keras.Model,
    batches: Callable[[int], tf.data.Dataset],
    validation: tf.data.Dataset,
    epochs: range,
    steps_per_epoch: int,
    callbacks: list[keras.callbacks.Callback],
) -> None:
    """`batches` gets the worker's number, and each device takes a whole batch. Gradients are averaged."""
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
