"""A message as bits: its length, its CRC-32 and its bytes, whitened so that they look like a random payload.

The carriers after a message hold the whitening alone, so the receiver sees zeros there.
"""

import struct
import zlib

import numpy as np

from keras_steg.embed.embedding import Embedding, embed, extract
from keras_steg.embed.keys import keystream
from keras_steg.embed.scheme import Scheme
from keras_steg.errors import InputError

HEADER = struct.Struct(">II")


def whitened(bits: np.ndarray, key: int, first: int = 0) -> np.ndarray:
    """Doing it twice gives the bits back. `first` is the place of the first of them among all that are carried."""
    return bits ^ keystream(key, "whitening", len(bits), first)


def _checksum(message: bytes) -> int:
    # Never 0 for an empty message, so that a random payload, which whitens to zeros, isn't taken for one.
    return zlib.crc32(message, 1)


def message_capacity(embedding: Embedding) -> int:
    """In bytes. Where a method's bits for a frame vary, it shifts by a few with the message."""
    return max(embedding.capacity // 8 - HEADER.size, 0)


def hide_message(cover: np.ndarray, scheme: Scheme, message: bytes) -> Embedding:
    """Like `embed`, but for bytes. Their length and a checksum go before them, and all is whitened with the key."""
    framed = np.frombuffer(HEADER.pack(len(message), _checksum(message)) + message, np.uint8)
    embedding = embed(cover, scheme, whitened(np.unpackbits(framed), scheme.key))
    if embedding.capacity < 8 * len(framed):
        raise InputError(
            f"a message of {len(message)} bytes doesn't fit: "
            f"the capacity is {message_capacity(embedding)} bytes with {scheme.method} at rate {scheme.rate:g}"
        )
    return embedding


def checked_message(framed: bytes) -> bytes | None:
    """The message that these bytes start with, if its length and checksum hold."""
    if len(framed) < HEADER.size:
        return None
    length, checksum = HEADER.unpack_from(framed)
    message = framed[HEADER.size :][:length]
    return message if len(message) == length and _checksum(message) == checksum else None


def recover_message(payload: np.ndarray, scheme: Scheme) -> bytes:
    """From a whole payload, by a known scheme. `find_message` needs neither."""
    message = checked_message(np.packbits(whitened(extract(payload, scheme), scheme.key)).tobytes())
    if message is None:
        raise InputError("no message found: the method, rate, key or colouring differs, or frames are missing")
    return message
