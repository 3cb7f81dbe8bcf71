"""Front ends for G.711 codes and 16-bit samples."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import PCM16, PCMU
from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.layers.backend import Tensor, gather, gather_each
from keras_steg.layers.tensors import Dft, bit_fields, column, constant, power, project, serializable, squash

_BANDS = 32
_FEWEST_CODES = 5  # in a frame that gives evidence


def _levels(payload: Tensor, codec: str) -> Tensor:
    if codec == PCM16.name:
        return ops.cast(payload, "float32")
    return gather(constant(g711.levels(codec)), ops.cast(payload, "int32"))


def _frames(samples: Tensor) -> Tensor:
    """`[batch, frames, 80]`, without the samples past the last whole frame."""
    batch, length = ops.shape(samples)[0], ops.shape(samples)[1]
    return ops.reshape(samples[:, : length // FRAME * FRAME], [batch, -1, FRAME])


def _shifts(x: Tensor, count: int, padding: int) -> list[Tensor]:
    """`count` views along time, each one step on from the last."""
    padded = ops.pad(x, [[0, 0], [padding, padding]] + [[0, 0]] * (x.ndim - 2))
    return [padded[:, step : step - count + 1 or None] for step in range(count)]


def _hann(size: int) -> np.ndarray:
    return np.hanning(size + 1)[:-1]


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
    dft, taper = Dft(span * FRAME), _hann(span * FRAME) / np.linalg.norm(_hann(span * FRAME))
    frames = _frames(_mirrored(samples, (span - 1) * FRAME))
    spectrum = dft.forward(ops.concatenate(_shifts(frames, span, 0), -1), taper)
    before, now, after = _shifts(power(spectrum), 3, 1)
    around = ops.pad(before + after + 2 * now, [[0, 0], [0, 0], [1, 1]])
    weights = 4 * np.convolve(np.ones(len(dft.frequencies)), [1, 2, 1], "same")
    density = (around[..., :-2] + around[..., 2:] + 2 * around[..., 1:-1]) * constant(1 / weights) + 0.05
    whitened = dft.inverse((spectrum[0] / density, spectrum[1] / density), np.diag(FRAME * taper))
    parts = [whitened[:, n : n - span + 1 or None, (span - 1 - n) * FRAME : (span - n) * FRAME] for n in range(span)]
    precisions = ops.concatenate(_shifts(project(1 / density, dft.inverse_matrix[:, :1].real), span, 0), -1)
    sharpness = ops.sqrt(project(precisions, FRAME * np.square(taper).reshape(span, FRAME)[::-1]))
    residual, flat = sum(parts[1:], parts[0]) / sharpness, [ops.shape(frames)[0], -1]
    return ops.reshape(residual, flat), ops.reshape(sharpness, flat), density


class _CodecLayer(keras.layers.Layer):
    def __init__(self, codec: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.codec = codec

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "codec": self.codec}


@serializable
class ResidualFeatures(_CodecLayer):
    """Payloads to features of each sample, a mask of those that can hold evidence, and band levels of each frame.

    A flipped bit moves a sample away from its prediction, so that its twin, which differs in that bit, fits better.
    Signed features point towards the twin.
    """

    def call(self, payload: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        codes = ops.reshape(_frames(ops.cast(payload, "float32")), [ops.shape(payload)[0], -1])
        samples, low_bytes = _levels(codes, self.codec), ops.cast(bit_fields(codes, 8), "int32")
        step = _levels(codes + 1 - 2 * bit_fields(codes, 1), self.codec) - samples
        size = ops.abs(step)
        side = step / size
        coarse, coarse_sharpness, _ = _two_sided_residual(samples, 2)
        fine, sharpness, density = _two_sided_residual(samples, 4)
        coarse, fine, contrast = squash(coarse), squash(fine), ops.log(size * sharpness)
        residuals, steps = _shifts(fine, 5, 2), _shifts(squash(step * sharpness), 5, 2)
        histograms = _histograms(low_bytes)
        features = [
            side * fine,
            side * coarse,
            ops.maximum(contrast, -6.0) / 2 + 0.5,
            ops.log(coarse_sharpness / sharpness),
            squash(samples / step) / 2,
            *(side * values[n] for values in (residuals, steps) for n in (0, 1, 3, 4)),
            ops.abs(steps[1]) + ops.abs(steps[3]),
            sum(_shifts(ops.abs(fine), 13, 6)) / 4 - 1.5,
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


@serializable
class LogSpectrogram(_CodecLayer):
    """Payloads to `[batch, frames - 1, 81]` log magnitudes: Hann windows of 20 ms, every 10 ms."""

    def call(self, payload: Tensor) -> Tensor:
        windows = ops.concatenate(_shifts(_frames(_levels(payload, self.codec)), 2, 0), -1)
        return ops.log(power(Dft(2 * FRAME).forward(windows, _hann(2 * FRAME))) + 1) / 2


@serializable
class SpectrogramMasking(keras.layers.Layer):
    """In training, zeroes a random band and a random stretch of each spectrogram. Needs the extra `tfio`."""

    def __init__(self, most: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.most = most

    def call(self, spectrograms: Tensor, training: bool = False) -> Tensor:
        if not training:
            return spectrograms
        import tensorflow as tf
        import tensorflow_io as tfio

        def mask(one: Tensor) -> Tensor:
            return tfio.audio.time_mask(
                tfio.audio.freq_mask(one, self.most), ops.minimum(self.most, ops.shape(one)[0] // 2)
            )

        return tf.ensure_shape(tf.map_fn(mask, spectrograms), spectrograms.shape)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "most": self.most}
