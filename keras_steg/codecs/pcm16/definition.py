"""Linear samples as a `Codec`. They come in files only, with the low byte first."""

from keras_steg.codecs.codec import Codec, register_codec

PCM16 = register_codec(
    Codec(name="pcm16", dtype="int16", steps_per_frame=80, suffixes=(".pcm", ".sln", ".slin"), methods=("lsb",))
)
