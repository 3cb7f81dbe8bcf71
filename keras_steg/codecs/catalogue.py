"""Constants that hold for the shipped codecs only."""

from keras_steg.codecs import CODECS, G729, PCM16, PCMA, PCMU, Codec

__all__ = ["CODECS", "G729", "PCM16", "PCMA", "PCMU", "Codec"]

FRAMES_PER_SECOND = 100
# The two ways to hide in lags move the fractions in opposite directions, so a detector does well to weigh them apart.
G729_VARIANTS = (*G729.methods, "pitch-parity")
