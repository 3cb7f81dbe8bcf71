"""What the front ends for samples share."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_steg.codecs import CODECS
from keras_steg.codecs.g729.tables import FRAME
from keras_steg.layers.backend import Tensor, gather
from keras_steg.layers.tensors import constant, project


def levels_of(payload: Tensor, codec: str) -> Tensor:
    """Stored samples as the float32 levels that they stand for. Samples of one byte are codes."""
    if CODECS[codec].step_bytes > 1:
        return ops.cast(payload, "float32")
    return gather(constant(CODECS[codec].decode(np.arange(256, dtype=np.uint8))), ops.cast(payload, "int32"))


def frames_of(samples: Tensor) -> Tensor:
    """`[batch, frames, 80]`, without the samples past the last whole frame."""
    batch, length = ops.shape(samples)[0], ops.shape(samples)[1]
    return ops.reshape(samples[:, : length // FRAME * FRAME], [batch, -1, FRAME])


def frame_mean(x: Tensor) -> Tensor:
    """Each sample's is that of its frame."""
    means = project(frames_of(x), np.full((FRAME, 1), 1 / FRAME))
    return ops.reshape(project(means, np.ones((1, FRAME))), ops.shape(x))


def shifts(x: Tensor, count: int, padding: int) -> list[Tensor]:
    """`count` views along time, each one step on from the last."""
    padded = ops.pad(x, [[0, 0], [padding, padding]] + [[0, 0]] * (x.ndim - 2))
    return [padded[:, step : step - count + 1 or None] for step in range(count)]


def hann(size: int) -> np.ndarray:
    return np.hanning(size + 1)[:-1]


class CodecLayer(keras.layers.Layer):
    def __init__(self, codec: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.codec = codec

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "codec": self.codec}
