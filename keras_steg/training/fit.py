"""Trains a Keras model, with a checkpoint after every epoch to resume from."""

from functools import partial
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_steg.atomic import staged
from keras_steg.data.clips import Clips
from keras_steg.data.pipeline import make_dataset
from keras_steg.errors import InputError
from keras_steg.training.distributed import fit_in_step, is_chief
from keras_steg.training.losses import choose_losses, distillation_loss
from keras_steg.training.settings import VALIDATION_BATCHES, Settings


def _optimizer(settings: Settings) -> keras.Optimizer:
    rate: Any = settings.learning_rate
    if settings.decay:
        steps = settings.epochs * settings.steps_per_epoch
        warm_up = steps // 50
        rate = keras.optimizers.schedules.CosineDecay(
            rate / 100 if warm_up else rate, steps - warm_up, 0.01, warmup_target=rate, warmup_steps=warm_up
        )
    if settings.optimizer == "muon":
        return keras.optimizers.Muon(
            rate,
            weight_decay=settings.weight_decay,
            adam_weight_decay=settings.weight_decay,
            exclude_layers=[".*_out/", ".*index_", ".*direction_"],
            global_clipnorm=1.0,
        )
    return keras.optimizers.AdamW(rate, weight_decay=settings.weight_decay, global_clipnorm=1.0)


def _taught(batches: tf.data.Dataset, teacher: keras.Model, xla: bool) -> tf.data.Dataset:
    """Puts the teacher's evidence beside the labels for it."""
    evidence = tf.function(lambda windows: teacher(windows, training=False)["evidence"], jit_compile=xla)

    def add(windows: tf.Tensor, labels: dict[str, tf.Tensor]) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        return windows, labels | {"evidence": tf.concat([labels["evidence"], evidence(windows)], -1)}

    return batches.map(add).prefetch(2)


def fit(
    model: keras.Model,
    train: Clips,
    validation: Clips,
    settings: Settings,
    run: Path,
    teacher: keras.Model | None = None,
) -> None:
    """Checkpoints and TensorBoard logs go in `run`. If it holds a checkpoint, training goes on from there."""
    named, strategy = isinstance(model.output, dict), model.distribute_strategy
    losses, weights = choose_losses(model.output if named else (), train)
    if teacher:
        if "evidence" not in losses or "evidence" not in teacher.output:
            raise InputError("a teacher needs clips from `keras-steg dataset`, and two models that give `evidence`")
        losses["evidence"] = distillation_loss
    with strategy.scope():
        chosen = (losses, weights) if named else (losses["stego"],)
        model.compile(_optimizer(settings), *chosen, jit_compile=settings.xla)
        model.optimizer.build(model.trainable_variables)
    checkpoint = run / "checkpoint.weights.h5"
    if checkpoint.exists():
        model.load_weights(checkpoint)
    steps_done = int(model.optimizer.iterations.numpy())
    if steps_done >= settings.epochs * settings.steps_per_epoch:
        return

    chief = is_chief(strategy)

    def save(*_: Any) -> None:
        if chief:
            with staged(checkpoint) as draft:
                model.save_weights(draft)

    def batches(clips: Clips, first: int, worker: int = 0) -> tf.data.Dataset:
        dataset = make_dataset(
            clips,
            settings.seconds,
            settings.batch_size,
            list(losses) if named else "stego",
            stego_share=settings.stego_share,
            seed=settings.seed + (worker << 32),
            first_batch=first,
        )
        return _taught(dataset, teacher, settings.xla) if teacher else dataset

    held_out = batches(validation, 0).take(VALIDATION_BATCHES)
    epochs = range(steps_done // settings.steps_per_epoch, settings.epochs)
    callbacks = [keras.callbacks.LambdaCallback(on_epoch_end=save)]
    callbacks += [keras.callbacks.TensorBoard(run / "logs", write_graph=False)] if chief else []
    if settings.distribute:
        first = steps_done * len(strategy.extended.worker_devices)
        fit_in_step(model, partial(batches, train, first), held_out, epochs, settings.steps_per_epoch, callbacks)
        return
    model.fit(
        batches(train, steps_done),
        validation_data=held_out,
        initial_epoch=epochs.start,
        epochs=epochs.stop,
        steps_per_epoch=settings.steps_per_epoch,
        shuffle=False,
        callbacks=callbacks,
        verbose=2,
    )
