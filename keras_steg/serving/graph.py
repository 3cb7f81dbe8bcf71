"""The served functions: parsing, checks, the model and its thresholds, all in TensorFlow ops."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import G729
from keras_steg.codecs.g711.recognition import looks_random
from keras_steg.layers import FrameMask, UnpackFrames
from keras_steg.presets.detector import DETAILS, SHORTEST_SECONDS, Detector
from keras_steg.serving.contract import MAX_SECONDS, Status, identity
from keras_steg.training.convert import scoring_function

Outputs = dict[str, tf.Tensor]

_ENCRYPTED_SHARE = 0.6  # of the frames of a G.711 payload


class ServedGraph:
    """What wasn't scored has zeros for its scores, is not flagged, and has a status that says why."""

    def __init__(self, model: keras.Model, detector: Detector) -> None:
        self._codec, self._detector = detector.codec, detector
        self.dense_spec = tf.TensorSpec([None, None, *self._codec.step_shape], self._codec.dtype, "payload")
        score, fixed = scoring_function(model), detector.config.steps
        # One trace of the model, which every signature calls.
        self._score = tf.function(
            lambda x: score(tf.ensure_shape(x, model.input.shape)), input_signature=[self.dense_spec]
        )
        self._shortest = fixed or self._codec.steps(SHORTEST_SECONDS)
        self._longest = fixed or self._codec.steps(MAX_SECONDS)
        self._unpack, self._parity = UnpackFrames(), FrameMask()

    def default(self, payload: tf.Tensor) -> Outputs:
        return self._from_bytes(payload, details=False)

    def detailed(self, payload: tf.Tensor) -> Outputs:
        """Adds the outputs for each frame, padded to the longest payload's."""
        model = tf.fill(tf.shape(payload), identity(self._detector.config))
        return {**self._from_bytes(payload, details=True), "model": model}

    def dense(self, payload: tf.Tensor) -> Outputs:
        lengths = tf.fill(tf.shape(payload)[:1], tf.shape(payload)[1] * self._codec.step_bytes)
        return self._score_groups(lengths, lambda rows, _: tf.gather(payload, rows), details=False)

    def _from_bytes(self, payload: tf.Tensor, details: bool) -> Outputs:
        def windows(rows: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
            values = tf.io.decode_raw(tf.gather(payload, rows), self._codec.dtype)
            return tf.reshape(values, [-1, steps, *self._codec.step_shape])

        return self._score_groups(tf.strings.length(payload), windows, details)

    def _status(self, sizes: tf.Tensor) -> tf.Tensor:
        steps, status = sizes // self._codec.step_bytes, tf.zeros_like(sizes)
        for flaw, found in (
            (Status.TOO_SHORT, steps < self._shortest),
            (Status.TOO_LONG, steps > self._longest),
            (Status.NOT_WHOLE_FRAMES, sizes % self._codec.step_bytes > 0),
            (Status.EMPTY, tf.equal(sizes, 0)),
        ):
            status = tf.where(found, int(flaw), status)
        return status

    def _content_status(self, windows: tf.Tensor) -> tf.Tensor:
        count, per_frame = tf.shape(windows)[0], self._codec.steps_per_frame
        if self._codec is G729:
            damaged = tf.reduce_any(tf.equal(self._parity(self._unpack(windows)), 0), (1, 2))
            return tf.where(damaged, int(Status.FAILS_PARITY), 0)
        if self._codec.name in g711.SUBTYPES:
            frames = tf.reshape(windows[:, : tf.shape(windows)[1] // per_frame * per_frame], [count, -1, per_frame])
            random = tf.cast(looks_random(frames, self._codec.name, tf.experimental.numpy), tf.float32)
            return tf.where(tf.reduce_mean(random, 1) > _ENCRYPTED_SHARE, int(Status.ENCRYPTED), 0)
        return tf.zeros([count], tf.int32)

    def _threshold(self, steps: tf.Tensor) -> tf.Tensor:
        """Interpolated between the calibrated lengths; past the longest it grows as a talker's bias would."""
        seconds, values = np.array(sorted((float(s), t) for s, t in self._detector.thresholds.windows.items())).T
        frames = np.arange(self._longest // self._codec.steps_per_frame + 1)
        table = np.interp(frames / 100, seconds, values) * np.maximum(frames / 100 / seconds[-1], 1)
        return tf.gather(tf.constant(table, tf.float32), steps // self._codec.steps_per_frame)

    def _score_groups(self, sizes: tf.Tensor, windows_of: Callable, details: bool) -> Outputs:
        """Payloads of one length are scored together, so that none is padded and none affects another."""
        status = self._status(sizes)
        steps = tf.where(tf.equal(status, 0), sizes // self._codec.step_bytes, 0)
        lengths = tf.unique(tf.boolean_mask(steps, steps > 0)).y
        most_frames = tf.reduce_max(tf.concat([steps, [0]], 0)) // self._codec.steps_per_frame
        shapes = {name: out.shape for name, out in self._score.get_concrete_function().structured_outputs.items()}
        outputs = {
            name: tf.zeros([tf.size(sizes), most_frames, *shape[2:]] if name in DETAILS else [tf.size(sizes)])
            for name, shape in shapes.items()
            if details or name not in DETAILS
        }

        def score_group(number: tf.Tensor, status: tf.Tensor, outputs: Outputs) -> tuple[tf.Tensor, tf.Tensor, Outputs]:
            rows = tf.where(tf.equal(steps, lengths[number]))
            windows = windows_of(rows[:, 0], lengths[number])
            scores, flaws = self._score(windows), self._content_status(windows)
            whole = tf.equal(flaws, 0)
            updated = {}
            for name, so_far in outputs.items():
                values = tf.boolean_mask(scores[name], whole)
                if name in DETAILS:
                    missing = most_frames - tf.shape(values)[1]
                    values = tf.pad(values, [[0, 0], [0, missing]] + [[0, 0]] * (values.shape.rank - 2))
                updated[name] = tf.tensor_scatter_nd_update(so_far, tf.boolean_mask(rows, whole), values)
            return number + 1, tf.tensor_scatter_nd_update(status, rows, flaws), updated

        _, status, outputs = tf.while_loop(lambda n, *_: n < tf.size(lengths), score_group, (0, status, outputs))
        flagged = tf.equal(status, 0) & (outputs["stego"] >= self._threshold(steps))
        return {**outputs, "flagged": flagged, "status": status}
