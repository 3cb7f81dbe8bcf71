"""Speech codecs: what their bits mean, and how to make them. Each has a folder, and a `Codec` in `CODECS`."""

from keras_steg.codecs.codec import CODECS, Codec, codec_of_suffix, register_codec
from keras_steg.codecs.g711.definition import PCMA, PCMU
from keras_steg.codecs.g729.definition import G729
from keras_steg.codecs.pcm16.definition import PCM16

__all__ = ["CODECS", "G729", "PCM16", "PCMA", "PCMU", "Codec", "codec_of_suffix", "register_codec"]
