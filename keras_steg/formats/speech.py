"""Any audio file as telephone speech, to embed in or to train on. Scanning never converts: see `audio`."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import CODECS
from keras_steg.codecs.g729.tables import SAMPLE_RATE
from keras_steg.errors import InputError
from keras_steg.formats.suffixes import RAW_CODECS


def to_int16(signal: np.ndarray) -> np.ndarray:
    return np.rint(signal).clip(-32768, 32767).astype(np.int16)


def read_speech(path: Path) -> np.ndarray:
    """int16 samples, mixed to one channel at 8 kHz."""
    codec = RAW_CODECS.get(path.suffix.lower())
    if codec in g711.SUBTYPES:
        samples = g711.decode(np.fromfile(path, np.uint8), codec)
    elif codec == "pcm16":
        samples = np.fromfile(path, CODECS[codec].dtype)
    else:
        try:
            with path.open("rb") as file:
                signal, rate = soundfile.read(file, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path}: not readable as audio: {error.error_string}") from None
        mixed = signal.mean(1) * 32768
        samples = to_int16(mixed if rate == SAMPLE_RATE else soxr.resample(mixed, rate, SAMPLE_RATE))
    if not len(samples):
        raise InputError(f"{path}: holds no audio")
    return samples
