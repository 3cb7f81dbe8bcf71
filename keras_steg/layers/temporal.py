"""Context along time."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_steg.layers.backend import Tensor
from keras_steg.layers.tensors import serializable


@serializable
class Neighbours(keras.layers.Layer):
    """Joins each step's channels with those at the given offsets, zeros beyond the ends.

    With a Dense layer after it, this is a dilated convolution that runs as one matrix product.
    """

    def __init__(self, offsets: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.offsets = tuple(offsets)

    def call(self, x: Tensor) -> Tensor:
        reach = max(map(abs, self.offsets))

        def shifted(padded: Tensor, offset: int) -> Tensor:
            return padded[:, reach + offset : offset - reach or None]

        def pad(tensor: Tensor) -> Tensor:
            return ops.pad(tensor, [[0, 0], [reach, reach], [0, 0]])

        padded = pad(x)
        return ops.concatenate([shifted(padded, offset) if offset else x for offset in self.offsets], -1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "offsets": self.offsets}


@serializable
class MovingMean(keras.layers.Layer):
    """Each channel's mean over `reach` steps to each side, with zeros beyond the ends."""

    def __init__(self, reach: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reach = reach

    def call(self, x: Tensor) -> Tensor:
        length = 2 * self.reach + 1
        sums = ops.cumsum(ops.pad(x, [[0, 0], [self.reach + 1, self.reach], [0, 0]]), 1)
        return (sums[:, length:] - sums[:, :-length]) / length

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "reach": self.reach}
