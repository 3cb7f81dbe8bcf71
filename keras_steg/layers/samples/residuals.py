"""Features that show a flipped bit, from how well its neighbours predict each sample."""

import numpy as np
from keras import ops

from keras_steg.codecs import PCMU
from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.layers.backend import Tensor, gather, gather_each
from keras_steg.layers.samples.signals import CodecLayer, frames_of, hann, levels_of, shifts
from keras_steg.layers.tensors import Dft, bit_fields, column, constant, power, project, serializable, squash

_BANDS = 32
_FEWEST_CODES = 5  # in a frame that gives evidence


def _mirrored(samples: Tensor, count: int) -> Tensor:
    """Continued past both ends with no jump in value or slope, which would leak all over the spectrum."""
    before, after = ops.flip(samples[:, 1 : count + 1], 1), ops.flip(samples[:, -count - 1 : -1], 1)
    return ops.concatenate([2 * samples[:, :1] - before, samples, 2 * samples[:, -1:] - after], 1)


def _histograms(low_bytes: Tensor) -> Tensor:
    """`[batch, frames, 256]`."""
    in_frames = ops.reshape(low_bytes, [-1, FRAME])
    high, low = (gather(constant(np.eye(16)[nibble]), in_frames) for nibble in np.divmod(np.arange(256), 16))
    return ops.reshape(ops.matmul(ops.swapaxes(high, 1, 2), low), [ops.shape(low_bytes)[0], -1, 256])


def _twin_scarcity(low_bytes: Tensor, histograms: Tensor) -> Tensor:
    """How much rarer each code's twin is in the window than the code itself.

    Transcoding and gain leave some codes unused, which looks like embedding until their twins are counted.
    A twin that is more common says nothing, because a tone in the same window has that effect too.
    """
    # Counts are for at most a second, the longest window that training shows.
    scale = ops.minimum(SAMPLE_RATE / ops.cast(ops.shape(low_bytes)[1], "float32"), 1.0)
    counts = ops.sum(histograms, 1)
    own, twin = ops.relu(counts - 1), gather(counts, np.arange(256, dtype=np.int32) ^ 1, axis=1)
    scarcity = 2 * ops.relu(ops.log((scale * own + 2) / (scale * twin + 2)))
    return gather_each(scarcity, low_bytes)


def _two_sided_residual(samples: Tensor, span: int) -> tuple[Tensor, Tensor, Tensor]:
    """How far each sample is from what both sides predict, in standard deviations; one over that deviation; and
    the local spectrum. The best two-sided predictor divides by the spectrum, here estimated over `span` frames.
    """
    dft, taper = Dft(span * FRAME), hann(span * FRAME) / np.linalg.norm(hann(span * FRAME))
    frames = frames_of(_mirrored(samples, (span - 1) * FRAME))
    spectrum = dft.forward(ops.concatenate(shifts(frames, span, 0), -1), taper)
    before, now, after = shifts(power(spectrum), 3, 1)
    around = ops.pad(before + after + 2 * now, [[0, 0], [0, 0], [1, 1]])
    weights = 4 * np.convolve(np.ones(len(dft.frequencies)), [1, 2, 1], "same")
    density = (around[..., :-2] + around[..., 2:] + 2 * around[..., 1:-1]) * constant(1 / weights) + 0.05
    whitened = dft.inverse((spectrum[0] / density, spectrum[1] / density), np.diag(FRAME * taper))
    parts = [whitened[:, n : n - span + 1 or None, (span - 1 - n) * FRAME : (span - n) * FRAME] for n in range(span)]
    precisions = ops.concatenate(shifts(project(1 / density, dft.inverse_matrix[:, :1].real), span, 0), -1)
    sharpness = ops.sqrt(project(precisions, FRAME * np.square(taper).reshape(span, FRAME)[::-1]))
    residual, flat = sum(parts[1:], parts[0]) / sharpness, [ops.shape(frames)[0], -1]
    return ops.reshape(residual, flat), ops.reshape(sharpness, flat), density


@serializable
class ResidualFeatures(CodecLayer):
    """Payloads to features of each sample, a mask of those that can hold evidence, and band levels of each frame.

    A flipped bit moves a sample away from its prediction, so that its twin, which differs in that bit, fits better.
    Signed features point towards the twin.
    """

    def call(self, payload: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        codes = ops.reshape(frames_of(ops.cast(payload, "float32")), [ops.shape(payload)[0], -1])
        samples, low_bytes = levels_of(codes, self.codec), ops.cast(bit_fields(codes, 8), "int32")
        step = levels_of(codes + 1 - 2 * bit_fields(codes, 1), self.codec) - samples
        size = ops.abs(step)
        side = step / size
        coarse, coarse_sharpness, _ = _two_sided_residual(samples, 2)
        fine, sharpness, density = _two_sided_residual(samples, 4)
        coarse, fine, contrast = squash(coarse), squash(fine), ops.log(size * sharpness)
        residuals, steps = shifts(fine, 5, 2), shifts(squash(step * sharpness), 5, 2)
        histograms = _histograms(low_bytes)
        features = [
            side * fine,
            side * coarse,
            ops.maximum(contrast, -6.0) / 2 + 0.5,
            ops.log(coarse_sharpness / sharpness),
            squash(samples / step) / 2,
            *(side * values[n] for values in (residuals, steps) for n in (0, 1, 3, 4)),
            ops.abs(steps[1]) + ops.abs(steps[3]),
            sum(shifts(ops.abs(fine), 13, 6)) / 4 - 1.5,
            _twin_scarcity(low_bytes, histograms),
        ]
        # A silent line that hovers between two twins can't be told from one that hides data.
        variety = ops.sum(ops.minimum(histograms, 1.0), -1, keepdims=True)
        varied = ops.clip(variety - (_FEWEST_CODES - 1), 0.0, 1.0)
        usable = ops.reshape(varied * ops.ones(FRAME), ops.shape(codes))
        if self.codec == PCMU.name:  # converters merge the two zeros, which would look like embedding
            usable *= ops.clip(126 - bit_fields(codes, 7), 0.0, 1.0)
        bands = np.eye(_BANDS)[
            np.minimum((np.linspace(0, 1, density.shape[-1]) ** 0.75 * _BANDS).astype(int), _BANDS - 1)
        ]
        levels = ops.log(project(density[:, 1:-2], bands) + 1)
        loudness = ops.mean(levels, -1, keepdims=True)
        stacked = ops.swapaxes(ops.stack(features, 1), 1, 2)  # LiteRT stacks along the last axis number by number
        return stacked, column(usable), ops.concatenate([(levels - loudness) / 3, loudness / 4 - 3], -1)
