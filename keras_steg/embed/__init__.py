"""Seeded embedders, each with its extractor."""

from keras_steg.embed.colouring import keyed_colouring, read_colouring
from keras_steg.embed.message import hide_message, recover_message
from keras_steg.embed.methods import Embedding, embed, extract
from keras_steg.embed.scheme import METHODS, Scheme

__all__ = [
    "METHODS",
    "Embedding",
    "Scheme",
    "embed",
    "extract",
    "hide_message",
    "keyed_colouring",
    "read_colouring",
    "recover_message",
]
