"""Layers for a step that holds several items side by side, such as the patterns of a subframe's pulses."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_steg.layers.backend import Tensor, exact_matmul
from keras_steg.layers.tensors import constant, project, serializable


@serializable
class SharedDense(keras.layers.Layer):
    """One Dense layer for all of a step's items, as a single matrix product. Returns `[..., items * units]`.

    It takes a list of `[..., parts * channels]`. Each has a matrix in `members`, `[parts, items]`, that says which of
    its parts an item adds up.
    """

    def __init__(self, units: int, members: Sequence[Any], activation: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.activation = units, activation
        self._members = tuple(np.array(matrix, np.float32) for matrix in members)
        self._items = self._members[0].shape[1]

    def build(self, shapes: Sequence[tuple]) -> None:
        channels = [shape[-1] // len(matrix) for shape, matrix in zip(shapes, self._members, strict=True)]
        self._channels = tuple(channels)
        self.kernel = self.add_weight((sum(channels), self.units), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        kernels = ops.split(self.kernel, np.cumsum(self._channels[:-1]).tolist()) if inputs[1:] else [self.kernel]
        blocks = []
        for members, kernel in zip(self._members, kernels, strict=True):
            # The Kronecker product, as `[parts, channels, items, units]`
            block = constant(members[:, None, :, None]) * ops.reshape(kernel, [1, -1, 1, self.units])
            blocks.append(ops.reshape(block, [-1, self._items * self.units]))
        summed = exact_matmul(ops.concatenate(list(inputs), -1), ops.concatenate(blocks))
        return keras.activations.get(self.activation)(summed + ops.tile(self.bias, [self._items]))

    def compute_output_shape(self, shapes: Sequence[tuple]) -> tuple:
        return (*shapes[0][:-1], self._items * self.units)

    def get_config(self) -> dict[str, Any]:
        members = [matrix.tolist() for matrix in self._members]
        return {**super().get_config(), "units": self.units, "members": members, "activation": self.activation}


@serializable
class Surprise(keras.layers.Layer):
    """From `[..., items * scores]`, each a log chance up to a constant, to `[..., scores]`.

    With n items and a chance q for the first, that is -log(n·q): the log of how much likelier the first item is to be
    drawn at random than by its chance.
    """

    def __init__(self, items: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.items = items

    def call(self, scores: Tensor) -> Tensor:
        each = np.eye(scores.shape[-1] // self.items)
        less_the_first = np.eye(self.items) - np.eye(self.items)[:, :1]
        odds = ops.exp(ops.minimum(project(scores, np.kron(less_the_first, each)), 30.0))
        return ops.log(project(odds, np.tile(each, (self.items, 1)) / self.items))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "items": self.items}
