"""G.711 µ-law (`pcmu`) and A-law (`pcma`). Codes are bytes as on the wire."""

from keras_steg.codecs.g711.laws import SUBTYPES, decode, encode, levels

__all__ = ["SUBTYPES", "decode", "encode", "levels"]
