"""A message as bits: its length, its CRC-32 and its bytes, whitened so that they look like a random payload."""

import struct
import zlib

import numpy as np

from keras_steg.embed.embedding import Embedding, embed, extract
from keras_steg.embed.keys import keystream
from keras_steg.embed.scheme import Scheme
from keras_steg.errors import InputError

_HEADER = struct.Struct(">II")


def _whitened(bits: np.ndarray, key: int) -> np.ndarray:
    return bits ^ keystream(key, "whitening", len(bits))


def _checksum(message: bytes) -> int:
    # Never 0 for an empty message, so that a random payload, which whitens to zeros, isn't taken for one.
    return zlib.crc32(message, 1)


def message_capacity(embedding: Embedding) -> int:
    """In bytes. For `pitch` it shifts by a few with the message, as the lags that carry a fraction do."""
    return max(embedding.capacity // 8 - _HEADER.size, 0)


def hide_message(cover: np.ndarray, scheme: Scheme, message: bytes) -> Embedding:
    framed = np.frombuffer(_HEADER.pack(len(message), _checksum(message)) + message, np.uint8)
    embedding = embed(cover, scheme, _whitened(np.unpackbits(framed), scheme.key))
    if embedding.capacity < 8 * len(framed):
        raise InputError(
            f"a message of {len(message)} bytes doesn't fit: "
            f"the capacity is {message_capacity(embedding)} bytes with {scheme.method} at rate {scheme.rate:g}"
        )
    return embedding


def recover_message(payload: np.ndarray, scheme: Scheme) -> bytes:
    framed = np.packbits(_whitened(extract(payload, scheme), scheme.key)).tobytes()
    if len(framed) >= _HEADER.size:
        length, checksum = _HEADER.unpack_from(framed)
        message = framed[_HEADER.size :][:length]
        if len(message) == length and _checksum(message) == checksum:
            return message
    raise InputError("no message found: the method, rate, key or colouring differs, or frames are missing")
