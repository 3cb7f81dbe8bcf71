"""Linear samples as a `Codec`. They come in files only, with the low byte first."""

import numpy as np

from keras_steg.codecs.codec import Codec, Stretch, register_codec
from keras_steg.codecs.pcm16.recognition import by_origin


class Pcm16Codec(Codec):
    def encode(self, speech: np.ndarray, *steering: object) -> np.ndarray:
        return speech

    def decode(self, payload: np.ndarray) -> np.ndarray:
        return payload

    def identify(self, payload: np.ndarray) -> list[Stretch]:
        return by_origin(payload)


PCM16 = register_codec(Pcm16Codec(name="pcm16", dtype="int16", steps_per_frame=80, suffixes=(".pcm", ".sln", ".slin")))
