"""CMFERM: a CNN based on manual feature extraction and result merging. See docs/zoo.md for what is guessed."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
from keras import KerasTensor, layers, ops

from keras_steg.codecs import G729
from keras_steg.codecs.g729.tables import LSF_CODEBOOKS
from keras_steg.layers import PitchLags, UnpackFrames
from keras_steg.models.blocks import CODEWORD_FIELDS, LSF_FIELDS, PITCH_FIELDS, codewords, conv_block, payload_input
from keras_steg.models.registry import register

_WIDE_BRANCH, _WIDE_TRUNK = 16, 32


@dataclass(frozen=True)
class _Shape:
    kernels: Sequence[int]  # a branch for each
    trunk: Sequence[int]  # the channels of each layer after the branches join


_SHAPES = {"qim": _Shape((1, 3, 5), (16, 3)), "pitch": _Shape((3, 5), (16, 16, 1))}


def _codebook_vectors(frames: KerasTensor) -> KerasTensor:
    """The 10, 5 and 5 numbers that L1, L2 and L3 stand for, each scaled to mean 0 and variance 1 over its codebook."""
    indices, vectors = UnpackFrames(LSF_FIELDS, name="qim_unpack")(frames), []
    for column, codebook in enumerate(LSF_CODEBOOKS):
        standard = (codebook - codebook.mean(0)) / codebook.std(0)
        table = layers.Embedding(*standard.shape, weights=[standard], trainable=False, name=f"codebook{column + 1}")
        vectors.append(table(indices[..., column]))
    return layers.Concatenate()(vectors)


def _pitch_delays(frames: KerasTensor) -> KerasTensor:
    """Both subframes' whole lags, brought from 20..143 to about -1..3, and their fractions."""
    lags = PitchLags(name="lags")(UnpackFrames(name="pitch_unpack")(frames))
    return layers.Rescaling([1 / 30, 1 / 30, 1, 1], [-2, -2, 0, 0])(lags)


def _convolutions(x: KerasTensor, filters: int, dropout: float, wide: bool, name: str) -> KerasTensor:
    shape, branches = _SHAPES[name], []
    for kernel in shape.kernels:
        branch = layers.Dropout(dropout)(conv_block(x, filters, kernel, f"{name}_branch{kernel}_1"))
        branches.append(conv_block(branch, _WIDE_BRANCH if wide else 1, 1, f"{name}_branch{kernel}_2"))
    x = layers.Concatenate(name=f"{name}_join")(branches)
    for number, channels in enumerate(shape.trunk, 1):
        x = conv_block(x, _WIDE_TRUNK if wide else channels, 3, f"{name}_trunk{number}")
    return x


def _decision(x: KerasTensor, max_pooling: bool, wide: bool, name: str) -> KerasTensor:
    pool = ops.max if max_pooling else ops.mean
    if wide:
        return ops.squeeze(layers.Dense(1, name=f"{name}_out")(pool(x, 1)), -1)
    # One pooled number has far to go before it decides anything, so the last layer starts steep, and centred where
    # that number starts: near 0.4 for a mean of normalised ReLUs, and near 1.5 for their maximum.
    slope, centre = (2, 1.5) if max_pooling else (8, 0.4)
    kernel, bias = keras.initializers.Constant(slope), keras.initializers.Constant(-slope * centre)
    last = layers.Dense(1, kernel_initializer=kernel, bias_initializer=bias, name=f"{name}_out")
    return ops.squeeze(last(ops.expand_dims(pool(x, (1, 2)), -1)), -1)


@register("cmferm", CODEWORD_FIELDS)
def build_cmferm(
    embedding: int = 16,
    filters: int = 64,
    dropout: float = 0.0,
    decoded: bool = False,
    wide: bool = False,
    max_pooling: bool = False,
) -> keras.Model:
    """Takes uint8 `[batch, time, 10]`, and returns log-odds for `qim`, `pitch` and `stego`.

    The first two come from separate networks. `stego` is the larger, so it is above 0 if either is: the paper's OR.
    The last three arguments are other readings of the paper, which docs/zoo.md compares.

    Args:
        embedding: Learned vectors of this width in place of the paper's bare indices, which 0 gives.
        filters, dropout: Of each branch's first layer.
        decoded: Read the codebook vectors and pitch delays that the indices stand for; `embedding` is then unused.
        wide: Keep many channels throughout, where the paper's sizes suggest one for each branch.
        max_pooling: Pool over time by the maximum, not the mean.
    """
    frames = payload_input(G729)
    if decoded:
        features = {"qim": _codebook_vectors(frames), "pitch": _pitch_delays(frames)}
    else:
        fields = {"qim": LSF_FIELDS, "pitch": PITCH_FIELDS}
        features = {name: codewords(frames, read, embedding, name) for name, read in fields.items()}
    scores = {}
    for name, x in features.items():
        scores[name] = _decision(_convolutions(x, filters, dropout, wide, name), max_pooling, wide, name)
    return keras.Model(frames, {"stego": ops.maximum(*scores.values()), **scores}, name="cmferm")
