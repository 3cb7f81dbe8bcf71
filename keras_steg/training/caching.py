"""Runs the part of a model that doesn't learn only once for each window, and trains the rest on what it gave."""

from typing import Any

import keras
import numpy as np

from keras_steg.data.batches import Batches


def _varies(operation: keras.Operation) -> bool:
    """From one batch to the next, as it learns or draws random numbers. A seed is a variable but not a weight."""
    if not isinstance(operation, keras.Layer):
        return False
    return bool(operation.trainable_weights) or len(operation.variables) > len(operation.weights)


def split_model(model: keras.Model) -> tuple[keras.Model, keras.Model]:
    """A front that never varies, and the rest, which takes the front's outputs. They share the model's layers.

    Of named outputs, the rest has only those that vary: no other can teach it anything.
    """
    handed_over: dict[int, tuple[keras.KerasTensor, keras.KerasTensor]] = {}  # as an output and as an input
    in_rest: dict[int, keras.KerasTensor] = {}  # the rest's own copy of each tensor that varies

    def for_rest(value: Any) -> Any:
        if not isinstance(value, keras.KerasTensor) or id(value) in in_rest:
            return in_rest.get(id(value), value)
        if id(value) not in handed_over:
            handed_over[id(value)] = value, keras.Input(value.shape[1:], dtype=value.dtype)
        return handed_over[id(value)][1]

    def call(operation: keras.Operation, *inputs: Any, **named: Any) -> Any:
        outputs = operation(*inputs, **named)
        if _varies(operation) or any(id(one) in in_rest for one in keras.tree.flatten((inputs, named))):
            own_inputs, own_named = keras.tree.map_structure(for_rest, (inputs, named))
            own_outputs = keras.tree.flatten(operation(*own_inputs, **own_named))
            in_rest.update(zip(map(id, keras.tree.flatten(outputs)), own_outputs, strict=True))
        return outputs

    traced = keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)
    outputs = traced.output
    if isinstance(outputs, dict):
        outputs = {name: one for name, one in outputs.items() if id(one) in in_rest}
    outputs = keras.tree.map_structure(lambda one: keras.layers.Identity()(for_rest(one)), outputs)
    made, taken = zip(*handed_over.values(), strict=True)
    return keras.Model(traced.input, made), keras.Model(taken, outputs)


def _small(values: np.ndarray) -> np.ndarray:
    """Floats take half the memory. Whole numbers are indices, which must stay exact."""
    return values.astype(np.float16) if values.dtype.kind == "f" else values


def _pool(batches: Batches, numbers: range, front: keras.Model) -> Any:
    """The front's outputs and the labels, each as `[batches, windows, ...]`."""

    def made(number: int) -> Any:
        windows, labels = batches[number]
        return tuple(map(_small, keras.tree.flatten(front.predict_on_batch(windows)))), labels

    pool = keras.tree.map_structure(lambda one: np.empty((len(numbers), *one.shape), one.dtype), made(numbers[0]))
    for place, number in enumerate(numbers):
        for stored, values in zip(keras.tree.flatten(pool), keras.tree.flatten(made(number)), strict=True):
            stored[place] = values
    return pool


class CachedBatches(Batches):
    """Each window is drawn from the first `count` of some `batches`, and given as the `front`'s outputs."""

    def __init__(self, batches: Batches, front: keras.Model, count: int, seed: int) -> None:
        self.codec, self.parsers, self._seed = batches.codec, batches.parsers, seed
        lengths = len(self.parsers)
        self._pools = [_pool(batches, range(first, max(count, lengths), lengths), front) for first in range(lengths)]

    def __getitem__(self, number: int) -> tuple[Any, Any]:
        pool = self._pools[number % len(self._pools)]
        count, size = keras.tree.flatten(pool)[0].shape[:2]
        # Each row comes from the same row of some batch, so that the share of stego windows stays as it is.
        chosen = np.random.default_rng([self._seed, number]).integers(count, size=size)
        return keras.tree.map_structure(lambda stored: stored[chosen, np.arange(size)], pool)
