"""The files that `embed` reads and writes."""

from pathlib import Path

import numpy as np
import soundfile

from keras_steg.atomic import staged, write_bytes
from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import CODECS, G729, PCM16
from keras_steg.codecs.g729.tables import SAMPLE_RATE
from keras_steg.embed import Scheme
from keras_steg.errors import InputError
from keras_steg.formats.reading import read_payload
from keras_steg.formats.speech import read_speech
from keras_steg.formats.suffixes import RAW_CODECS

_LOSSLESS = (".wav", ".flac")


def output_codec(path: Path, scheme: Scheme) -> str:
    suffix = path.suffix.lower()
    codec = PCM16.name if suffix in _LOSSLESS else RAW_CODECS.get(suffix)
    if codec in scheme.codecs or (codec is None and len(scheme.codecs) == 1):
        return codec or scheme.codecs[0]
    suffixes = [CODECS[name].suffixes[0] for name in scheme.codecs]
    raise InputError(f"{path}: {scheme.method} works on {', '.join(scheme.codecs)}, so name it {' or '.join(suffixes)}")


def read_cover(path: Path, codec: str) -> np.ndarray:
    """What `embed` takes for that codec. A file that is in it already keeps its bytes."""
    stored = RAW_CODECS.get(path.suffix.lower())
    if stored == G729.name:
        return read_payload(path, codec)
    speech = read_speech(path)
    if codec in g711.SUBTYPES:
        return np.fromfile(path, np.uint8) if stored == codec else g711.encode(speech, codec)
    return speech


def write_payload(path: Path, payload: np.ndarray) -> None:
    if path.suffix.lower() in _LOSSLESS:
        with staged(path) as draft:
            soundfile.write(draft, payload, SAMPLE_RATE, "PCM_16")
    else:
        write_bytes(path, payload.tobytes())
