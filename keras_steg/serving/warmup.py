"""The requests that TensorFlow Serving runs before it takes traffic."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from keras_steg.codecs.catalogue import G729
from keras_steg.codecs.g729 import layout
from keras_steg.presets.detector import Detector
from keras_steg.serving.contract import DEFAULT, DENSE, DETAILED


def _field(number: int, body: bytes) -> bytes:
    """A length-delimited protobuf field. Written here so that exporting doesn't need the extra `serving`."""
    size, varint = len(body), []
    while size > 0x7F:
        varint.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([number << 3 | 2, *varint, size]) + body


def _prediction_log(name: str, signature: str, payload: object) -> bytes:
    model_spec = _field(1, name.encode()) + _field(3, signature.encode())
    inputs = _field(1, b"payload") + _field(2, tf.make_tensor_proto(payload).SerializeToString())
    request = _field(1, model_spec) + _field(2, inputs)
    return _field(6, _field(1, request))  # PredictionLog.predict_log.request


def write_warmup(version: Path, name: str, detector: Detector) -> None:
    codec, random = detector.codec, np.random.default_rng(0)
    steps = detector.config.steps or codec.steps(1)
    # Faint noise for samples: any byte at all would be refused as encrypted.
    windows = random.integers(256 if codec is G729 else 16, size=(4, steps, *codec.step_shape)).astype(codec.dtype)
    if codec is G729:
        fields = layout.unpack(windows)
        fields[..., layout.FIELDS.index("P0")] = layout.PARITY_OF_P1[fields[..., layout.FIELDS.index("P1")]]
        windows = layout.pack(fields)
    strings = np.array([window.tobytes() for window in windows], object)
    (version / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(version / "assets.extra" / "tf_serving_warmup_requests")) as records:
        for signature, payload in ((DEFAULT, strings), (DETAILED, strings), (DENSE, windows)):
            records.write(_prediction_log(name, signature, payload))
