"""Features that show a sample which was moved by one level, to its twin or away from it."""

import numpy as np
from keras import ops

from keras_steg.codecs import CODECS, Codec
from keras_steg.codecs.g729.tables import FRAME
from keras_steg.layers.backend import Tensor, gather_each
from keras_steg.layers.samples.codes import (
    TWINS,
    histograms_of,
    may_hold_evidence,
    not_robbed,
    other_neighbours,
    scarcity_by_code,
    varied,
    variety_of,
)
from keras_steg.layers.samples.overlapped import predict_from_both_sides
from keras_steg.layers.samples.prediction import band_levels
from keras_steg.layers.samples.signals import CodecLayer, frame_mean, frames_of, shifts
from keras_steg.layers.tensors import bit_fields, column, constant, serializable, squash

_SHORT_HOP = FRAME // 4  # its windows follow the swell of single pitch pulses
_FLIP_ODDS = -2.0  # the log-odds that a neighbour is taken to have of being flipped, before its residual is seen


def _by_code(histograms: Tensor, codec: Codec) -> list[Tensor]:
    """Tables of `[batch, 256]`, with what a sample's low byte says in its window.

    They hold the scarcity of its twin and of its other neighbour, and the mean of both over the window, which is high
    where the audio was quantised twice. For codes of one byte, their levels and steps follow.
    """
    counts = ops.sum(histograms, 1)
    scarce_twin, scarce_other = (scarcity_by_code(counts, beside) for beside in (TWINS, other_neighbours(codec)))
    gaps = ops.sum(counts * (scarce_twin + scarce_other), 1, keepdims=True) / ops.sum(counts, 1, keepdims=True)
    ones = ops.ones_like(counts)
    tables = [scarce_twin, scarce_other, gaps * ones]
    if codec.step_bytes == 1:
        levels = codec.decode(np.arange(256, dtype=np.uint8)).astype(float)
        tables += [constant(values) * ones for values in (levels, levels[TWINS] - levels, may_hold_evidence(codec))]
    return tables


def _looked_up(tables: list[Tensor], low_bytes: Tensor) -> list[Tensor]:
    """All in one gather, because LiteRT takes as long for one number as for a row of them."""
    rows = ops.swapaxes(gather_each(ops.stack(tables, -1), low_bytes), 1, 2)
    return [rows[:, place] for place in range(len(tables))]


def _from_both_neighbours(x: Tensor) -> Tensor:
    before, _, after = shifts(x, 3, 1)
    return before + after


@serializable
class ChangeFeatures(CodecLayer):
    """Payloads to 13 features of each sample, a mask of those that can hold evidence, and band levels of each frame.

    Each code has a twin that differs only in the lowest bit. If that bit was flipped, the twin is the true sample, so
    it tends to lie nearer to what the neighbouring samples predict. Signed features point towards the twin.
    """

    def call(self, payload: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        codec = CODECS[self.codec]
        codes = ops.reshape(frames_of(ops.cast(payload, "float32")), [ops.shape(payload)[0], -1])
        low_bytes = ops.cast(bit_fields(codes, 8), "int32")
        histograms = histograms_of(low_bytes)
        scarce_twin, scarce_other, gaps, *of_code = _looked_up(_by_code(histograms, codec), low_bytes)
        variety = variety_of(histograms)
        usable = varied(variety)
        if of_code:
            samples, step, may_hold = of_code
            usable *= may_hold * not_robbed(codes)
        else:
            samples, step = codes, 1 - 2 * bit_fields(codes, 1)

        long, short = (predict_from_both_sides(samples, hop) for hop in (FRAME, _SHORT_HOP))
        side, residual = step / ops.abs(step), squash(long.residual)
        to_twin = step * long.sharpness  # in standard deviations, as the residual is
        # For a normal residual r, moving a sample by s multiplies its likelihood by exp(-s·(r + s/2)).
        flipped = ops.sigmoid(_FLIP_ODDS - to_twin * (long.residual + to_twin / 2))
        rounding = ops.log(1 + ops.abs(to_twin))
        features = [
            side * residual,
            side * squash(short.residual),
            ops.maximum(ops.log(ops.abs(to_twin)), -6.0) / 2 + 0.5,
            ops.log(short.sharpness / long.sharpness),
            squash(samples / step) / 2,
            # What undoing the neighbours' likely flips would do to the residual
            2 * side * squash(long.coupling * _from_both_neighbours(flipped * to_twin)),
            sum(shifts(ops.abs(residual), 5, 2)) * 0.65 - 1.5,
            _from_both_neighbours(rounding),
            frame_mean(rounding),  # how much of the residual it explains; embedding adds more
            scarce_twin,
            scarce_other,
            gaps,
            ops.log(variety) - 3,
        ]
        stacked = ops.swapaxes(ops.stack(features, 1), 1, 2)  # LiteRT stacks along the last axis number by number
        spectra = long.spectrum[:, :-1] + long.spectrum[:, 1:]  # of the two windows that cover each frame
        return stacked, column(usable), band_levels(spectra, np.arange(FRAME + 1))
