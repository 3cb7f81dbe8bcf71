"""Two-colourings of the LSF codebooks in which every index differs from its nearest neighbour.

A colouring is an array `[3, 128]` of bits for L1, L2 and L3; the last two use 32 entries.
"""

from pathlib import Path

import numpy as np

from keras_steg import text_tables
from keras_steg.codecs.g729 import layout
from keras_steg.codecs.g729.tables import LSF_CODEBOOKS
from keras_steg.embed.keys import keystream
from keras_steg.errors import InputError

CODEBOOK_NAMES = ("L1", "L2", "L3")
_SHAPE = (len(LSF_CODEBOOKS), len(LSF_CODEBOOKS[0]))


def _neighbours() -> np.ndarray:
    nearest = np.zeros(_SHAPE, np.int32)
    for row, codebook in zip(nearest, LSF_CODEBOOKS, strict=True):
        distances = np.square(codebook[:, None].astype(float) - codebook).sum(-1)
        row[: len(codebook)] = distances.argsort(-1, kind="stable")[:, 1]
    return nearest


NEIGHBOURS = _neighbours()


def _trees() -> tuple[np.ndarray, np.ndarray]:
    """Every chain of neighbours ends in a mutual pair. Returns that pair's lower index, and the steps to it."""
    roots, depths = np.indices(_SHAPE)[1], np.zeros(_SHAPE, int)
    while True:
        following = np.take_along_axis(NEIGHBOURS, roots, 1)
        moving = (np.take_along_axis(NEIGHBOURS, following, 1) != roots) | (following < roots)
        if not moving.any():
            return roots, depths
        roots, depths = np.where(moving, following, roots), depths + moving


_ROOTS, _DEPTHS = _trees()


def keyed_colouring(key: int) -> np.ndarray:
    root_colours = keystream(key, "colouring", _ROOTS.size).reshape(_SHAPE)
    return ((np.take_along_axis(root_colours, _ROOTS, 1) + _DEPTHS) % 2).astype(np.uint8)


def colours_of(frames: np.ndarray, colouring: np.ndarray) -> np.ndarray:
    """`[frames, 3]`: the colours of each frame's L1, L2 and L3."""
    return colouring[np.arange(len(CODEBOOK_NAMES)), layout.unpack(frames, CODEBOOK_NAMES)]


def read_colouring(path: Path) -> np.ndarray:
    """Read a table with the columns `codebook` (L1, L2 or L3), `index` and `bit`."""
    wanted = ("codebook", "index", "bit")
    rows = iter(text_tables.rows(path.read_bytes().lower()))
    header = next((cells for _, cells in rows if set(wanted) <= set(cells)), None)
    if header is None:
        raise InputError(f"{path}: expected a UTF-8 table with the columns codebook, index and bit")
    places = {
        (name.lower(), str(index)): (book, index)
        for book, name in enumerate(CODEBOOK_NAMES)
        for index in range(len(LSF_CODEBOOKS[book]))
    }
    colours, missing = np.zeros(_SHAPE, np.uint8), dict(places)
    for number, cells in rows:
        name, index, bit = (dict(zip(header, cells, strict=False)).get(column, "") for column in wanted)
        index, bit = index.removesuffix(".0"), bit.removesuffix(".0")
        if bit not in ("0", "1") or (name, index) not in missing:
            raise InputError(f"{path}, line {number}: expected L1, L2 or L3, an index not yet given, and 0 or 1")
        colours[missing.pop((name, index))] = int(bit)
    for (name, index), (book, entry) in places.items():
        if (name, index) in missing:
            raise InputError(f"{path}: no colour for {name.upper()} index {index}")
        if not missing and colours[book, entry] == colours[book, NEIGHBOURS[book, entry]]:
            raise InputError(f"{path}: {name.upper()} index {index} has the same colour as its nearest neighbour")
    return colours
