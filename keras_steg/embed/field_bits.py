"""Single bits of a G.729 frame's fields, for the methods that replace them."""

import numpy as np

from keras_steg.codecs.g729 import layout


def read_bits(frames: np.ndarray, fields: tuple[str, ...], places: tuple[int, ...]) -> np.ndarray:
    """`[frames, fields times places]`: each field's bits at those places, where 0 is the lowest."""
    bits = layout.unpack(frames, fields)[..., None] >> np.array(places) & 1
    return bits.reshape(len(frames), len(fields) * len(places))


def write_bits(frames: np.ndarray, fields: tuple[str, ...], places: tuple[int, ...], bits: np.ndarray) -> np.ndarray:
    """New frames, in which `read_bits` finds `bits`."""
    wrong = (read_bits(frames, fields, places) ^ bits).reshape(len(frames), len(fields), len(places))
    unpacked = layout.unpack(frames)
    unpacked[:, layout.columns(*fields)] ^= (wrong << np.array(places)).sum(-1)
    return layout.pack(unpacked)
