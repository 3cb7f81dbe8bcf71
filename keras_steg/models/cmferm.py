"""CMFERM: a CNN based on manual feature extraction and result merging. See docs/zoo.md for what is guessed."""

from collections.abc import Sequence

import keras
from keras import KerasTensor, layers, ops

from keras_steg.codecs import G729
from keras_steg.models.blocks import CODEWORD_FIELDS, LSF_FIELDS, PITCH_FIELDS, codewords, conv_block, payload_input
from keras_steg.models.registry import register


def _network(
    x: KerasTensor, kernels: Sequence[int], trunk: Sequence[int], filters: int, dropout: float, name: str
) -> KerasTensor:
    branches = []
    for kernel in kernels:
        wide = layers.Dropout(dropout)(conv_block(x, filters, kernel, f"{name}_branch{kernel}_1"))
        branches.append(conv_block(wide, 1, 1, f"{name}_branch{kernel}_2"))
    x = layers.Concatenate(name=f"{name}_join")(branches)
    for number, channels in enumerate(trunk, 1):
        x = conv_block(x, channels, 3, f"{name}_trunk{number}")
    pooled = ops.expand_dims(ops.mean(x, (1, 2)), -1)
    # A mean of normalised ReLUs stays near 0.4, so the last layer starts steep and centred there.
    slope, offset = keras.initializers.Constant(8), keras.initializers.Constant(-3.2)
    return ops.squeeze(layers.Dense(1, None, True, slope, offset, name=f"{name}_out")(pooled), -1)


@register("cmferm", CODEWORD_FIELDS)
def build_cmferm(embedding: int = 0, filters: int = 64, dropout: float = 0.1) -> keras.Model:
    """Takes uint8 `[batch, time, 10]`, and returns log-odds for `qim`, `pitch` and `stego`.

    The first two come from separate networks. `stego` is the larger, so it is above 0 if either is: the paper's OR.
    `embedding` replaces the paper's bare indices with learned vectors of that width.
    """
    frames = payload_input(G729)
    qim = _network(codewords(frames, LSF_FIELDS, embedding, "qim"), (1, 3, 5), (16, 3), filters, dropout, "qim")
    pitch = _network(
        codewords(frames, PITCH_FIELDS, embedding, "pitch"), (3, 5), (16, 16, 1), filters, dropout, "pitch"
    )
    return keras.Model(frames, {"stego": ops.maximum(qim, pitch), "qim": qim, "pitch": pitch}, name="cmferm")
