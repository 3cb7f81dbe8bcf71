"""Front ends for G.711 codes and 16-bit samples."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import PCM16, PCMU
from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.layers.tensors import Dft, column, constant, power, project, serializable, squash

_BANDS = 32
_FEWEST_CODES = 5  # in a frame that gives evidence


def _levels(payload: tf.Tensor, codec: str) -> tf.Tensor:
    if codec == PCM16.name:
        return tf.cast(payload, tf.float32)
    return tf.gather(constant(g711.levels(codec)), tf.cast(payload, tf.int32))


def _frames(samples: tf.Tensor) -> tf.Tensor:
    """`[batch, frames, 80]`, without the samples past the last whole frame."""
    batch, length = tf.shape(samples)[0], tf.shape(samples)[1]
    return tf.reshape(samples[:, : length // FRAME * FRAME], [batch, -1, FRAME])


def _shifts(x: tf.Tensor, count: int, padding: int) -> list[tf.Tensor]:
    """`count` views along time, each one step on from the last."""
    padded = tf.pad(x, [[0, 0], [padding, padding]] + [[0, 0]] * (x.shape.rank - 2))
    return [padded[:, step : step - count + 1 or None] for step in range(count)]


def _hann(size: int) -> np.ndarray:
    return np.hanning(size + 1)[:-1]


def _mirrored(samples: tf.Tensor, count: int) -> tf.Tensor:
    """Continued past both ends with no jump in value or slope, which would leak all over the spectrum."""
    before, after = tf.reverse(samples[:, 1 : count + 1], [1]), tf.reverse(samples[:, -count - 1 : -1], [1])
    return tf.concat([2 * samples[:, :1] - before, samples, 2 * samples[:, -1:] - after], 1)


def _histograms(codes: tf.Tensor) -> tf.Tensor:
    """Of the lowest byte, `[batch, frames, 256]`."""
    low_bytes = tf.reshape(codes % 256, [-1, FRAME])
    high, low = (tf.gather(constant(np.eye(16)), nibble) for nibble in (low_bytes // 16, low_bytes % 16))
    return tf.reshape(tf.matmul(high, low, transpose_a=True), [tf.shape(codes)[0], -1, 256])


def _twin_scarcity(codes: tf.Tensor, histograms: tf.Tensor) -> tf.Tensor:
    """How much rarer each code's twin is in the window than the code itself.

    Transcoding and gain leave some codes unused, which looks like embedding until their twins are counted.
    A twin that is more common says nothing, because a tone in the same window has that effect too.
    """
    # Counts are for at most a second, the longest window that training shows.
    scale = tf.minimum(SAMPLE_RATE / tf.cast(tf.shape(codes)[1], tf.float32), 1.0)
    counts = tf.reduce_sum(histograms, 1)
    own, twin = tf.nn.relu(counts - 1), tf.gather(counts, np.arange(256, dtype=np.int32) ^ 1, axis=1)
    scarcity = 2 * tf.nn.relu(tf.math.log((scale * own + 2) / (scale * twin + 2)))
    return tf.gather(scarcity, codes % 256, batch_dims=1)


def _two_sided_residual(samples: tf.Tensor, span: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """How far each sample is from what both sides predict, in standard deviations; one over that deviation; and
    the local spectrum. The best two-sided predictor divides by the spectrum, here estimated over `span` frames.
    """
    dft, taper = Dft(span * FRAME), _hann(span * FRAME) / np.linalg.norm(_hann(span * FRAME))
    frames = _frames(_mirrored(samples, (span - 1) * FRAME))
    spectrum = dft.forward(tf.concat(_shifts(frames, span, 0), -1), taper)
    bins = np.eye(len(dft.frequencies))
    blur = 2 * bins + np.eye(len(bins), k=1) + np.eye(len(bins), k=-1)
    before, now, after = _shifts(project(power(spectrum), blur / blur.sum(0)), 3, 1)
    density = (before + after) / 4 + now / 2 + 0.05
    whitened = dft.inverse((spectrum[0] / density, spectrum[1] / density), np.diag(taper))
    precision = project(1 / density, np.outer(dft.inverse_matrix[:, 0].real, taper**2))

    def overlap_add(pieces: tf.Tensor) -> tf.Tensor:
        parts = [
            view[..., (span - 1 - n) * FRAME : (span - n) * FRAME] for n, view in enumerate(_shifts(pieces, span, 0))
        ]
        return tf.reshape(sum(parts[1:], parts[0]) * float(FRAME), [tf.shape(frames)[0], -1])

    sharpness = tf.sqrt(overlap_add(precision))
    return overlap_add(whitened) / sharpness, sharpness, density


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

    def call(self, payload: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        codes = tf.reshape(_frames(tf.cast(payload, tf.int32)), [tf.shape(payload)[0], -1])
        samples = _levels(codes, self.codec)
        step = _levels(codes + 1 - 2 * (codes % 2), self.codec) - samples
        size = tf.abs(step)
        side = step / size
        coarse, coarse_sharpness, _ = _two_sided_residual(samples, 2)
        fine, sharpness, density = _two_sided_residual(samples, 4)
        coarse, fine, contrast = squash(coarse), squash(fine), tf.math.log(size * sharpness)
        residuals, steps = _shifts(fine, 5, 2), _shifts(squash(step * sharpness), 5, 2)
        histograms = _histograms(codes)
        features = [
            side * fine,
            side * coarse,
            tf.maximum(contrast, -6.0) / 2 + 0.5,
            tf.math.log(coarse_sharpness / sharpness),
            squash(samples / step) / 2,
            *(side * values[n] for values in (residuals, steps) for n in (0, 1, 3, 4)),
            tf.abs(steps[1]) + tf.abs(steps[3]),
            sum(_shifts(tf.abs(fine), 13, 6)) / 4 - 1.5,
            _twin_scarcity(codes, histograms),
        ]
        # A silent line that hovers between two twins can't be told from one that hides data.
        variety = tf.reduce_sum(tf.minimum(histograms, 1.0), -1, keepdims=True)
        varied = tf.clip_by_value(variety - (_FEWEST_CODES - 1), 0.0, 1.0)
        usable = tf.reshape(varied * tf.ones(FRAME), tf.shape(codes))
        if self.codec == PCMU.name:  # converters merge the two zeros, which would look like embedding
            usable *= tf.cast(codes % 128 < 126, tf.float32)
        bands = np.eye(_BANDS)[
            np.minimum((np.linspace(0, 1, density.shape[-1]) ** 0.75 * _BANDS).astype(int), _BANDS - 1)
        ]
        levels = tf.math.log(project(density[:, 1:-2], bands) + 1)
        loudness = tf.reduce_mean(levels, -1, keepdims=True)
        return tf.stack(features, -1), column(usable), tf.concat([(levels - loudness) / 3, loudness / 4 - 3], -1)


@serializable
class LogSpectrogram(_CodecLayer):
    """Payloads to `[batch, frames - 1, 81]` log magnitudes: Hann windows of 20 ms, every 10 ms."""

    def call(self, payload: tf.Tensor) -> tf.Tensor:
        windows = tf.concat(_shifts(_frames(_levels(payload, self.codec)), 2, 0), -1)
        return tf.math.log(power(Dft(2 * FRAME).forward(windows, _hann(2 * FRAME))) + 1) / 2


@serializable
class SpectrogramMasking(keras.layers.Layer):
    """In training, zeroes a random band and a random stretch of each spectrogram. Needs the extra `tfio`."""

    def __init__(self, most: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.most = most

    def call(self, spectrograms: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training:
            return spectrograms
        import tensorflow_io as tfio

        def mask(one: tf.Tensor) -> tf.Tensor:
            return tfio.audio.time_mask(
                tfio.audio.freq_mask(one, self.most), tf.minimum(self.most, tf.shape(one)[0] // 2)
            )

        return tf.ensure_shape(tf.map_fn(mask, spectrograms), spectrograms.shape)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "most": self.most}
