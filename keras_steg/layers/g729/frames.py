"""G.729's bit layout inside a model, from the same tables as the NumPy parser."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_steg.codecs.g729 import layout, tables
from keras_steg.layers.backend import Tensor, gather
from keras_steg.layers.tensors import bit_fields, column, indices, project, serializable

GAINS = (tables.GAIN_A[:, None] + tables.GAIN_B).reshape(-1, 2)  # the pitch gain, and the pulses' correction


def field(fields: Tensor, name: str) -> Tensor:
    return gather(fields, layout.FIELDS.index(name), -1)


def look_up_lags(fields: Tensor) -> Tensor:
    """As `layout.lags`, from all 15 fields."""
    by_p1, by_p2 = indices(layout.LAGS_BY_P1), indices(layout.LAGS_BY_P2)
    return gather(by_p1, field(fields, "P1")) + gather(by_p2, field(fields, "P2"))


def gain_pairs(fields: Tensor) -> list[Tensor]:
    """Each subframe's row in `GAINS`."""
    return [field(fields, f"GA{n}") * len(tables.GAIN_B) + field(fields, f"GB{n}") for n in (1, 2)]


@serializable
class UnpackFrames(keras.layers.Layer):
    """uint8 `[batch, time, 10]` to int32 `[batch, time, fields]`."""

    def __init__(self, fields: Sequence[str] = layout.FIELDS, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields = tuple(fields)

    def call(self, frames: Tensor) -> Tensor:
        # Floats hold a field's three bytes exactly.
        chosen = layout.columns(*self.fields)
        joining = (np.eye(layout.FRAME_BYTES)[layout.FIELD_BYTES[chosen]] * [[2**16], [2**8], [1]]).sum(1).T
        shifted = project(ops.cast(frames, "float32"), joining / 2.0 ** layout.FIELD_SHIFTS[chosen])
        return ops.cast(bit_fields(shifted, layout.WIDTHS[chosen]), "int32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "fields": self.fields}


@serializable
class PitchLags(keras.layers.Layer):
    """All 15 fields to int32 T1, T2 and their fractions, -1, 0 or 1."""

    def call(self, fields: Tensor) -> Tensor:
        return look_up_lags(fields)


@serializable
class FrameMask(keras.layers.Layer):
    """All 15 fields to `[batch, time, 1]`: 1 where parity holds, else 0. Zero bytes fail, so they serve as padding."""

    def call(self, fields: Tensor) -> Tensor:
        expected = gather(indices(layout.PARITY_OF_P1), field(fields, "P1"))
        return column(ops.cast(ops.equal(expected, field(fields, "P0")), "float32"))
