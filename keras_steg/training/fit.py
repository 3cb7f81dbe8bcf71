"""Trains a Keras model, with a checkpoint after every epoch to resume from."""

from pathlib import Path
from typing import Any

import keras

from keras_steg.atomic import staged
from keras_steg.data.clips import Clips
from keras_steg.data.pipeline import make_dataset
from keras_steg.training.losses import choose_losses
from keras_steg.training.settings import Settings

_VALIDATION_BATCHES = 40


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


def fit(model: keras.Model, train: Clips, validation: Clips, settings: Settings, run: Path) -> None:
    """Checkpoints and TensorBoard logs go in `run`. If it holds a checkpoint, training goes on from there."""
    named = isinstance(model.output, dict)
    losses, weights = choose_losses(model.output if named else (), train)
    model.compile(
        _optimizer(settings), losses if named else losses["stego"], weights if named else None, jit_compile=settings.xla
    )
    model.optimizer.build(model.trainable_variables)
    checkpoint = run / "checkpoint.weights.h5"
    if checkpoint.exists():
        model.load_weights(checkpoint)
    steps_done = int(model.optimizer.iterations)
    if steps_done >= settings.epochs * settings.steps_per_epoch:
        return

    def save(*_: Any) -> None:
        with staged(checkpoint) as draft:
            model.save_weights(draft)

    def batches(clips: Clips, first: int) -> Any:
        return make_dataset(
            clips,
            settings.seconds,
            settings.batch_size,
            list(losses) if named else "stego",
            stego_share=settings.stego_share,
            seed=settings.seed,
            first_batch=first,
        )

    model.fit(
        batches(train, steps_done),
        validation_data=batches(validation, 0).take(_VALIDATION_BATCHES),
        initial_epoch=steps_done // settings.steps_per_epoch,
        epochs=settings.epochs,
        steps_per_epoch=settings.steps_per_epoch,
        shuffle=False,
        callbacks=[
            keras.callbacks.LambdaCallback(on_epoch_end=save),
            keras.callbacks.TensorBoard(run / "logs", write_graph=False),
        ],
        verbose=2,
    )
