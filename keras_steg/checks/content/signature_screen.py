"""Finds the signatures of files and IP packets in a bitstream, at all eight phases and in both bit orders.

Each signature has an anchor of 32 fixed bits. Wherever that lies, an aligned pair of the bitstream's bytes falls inside
it, 0 to 15 bits from its start. A table gives, for any pair, the signatures, shifts and orders that would put it
there. Those few are compared with the 64 bits before the pair, and with the 64 from it on.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from keras_steg.checks.content import ip_packets
from keras_steg.checks.content.file_formats import FILE_FORMATS, FileFormat
from keras_steg.checks.content.layouts import MIRRORED, counting, scaled

MARGIN = 8  # bytes at each end of a bitstream in which nothing is seen
_ANCHOR_AT = 6  # bytes into a pattern. A file begins at its anchor, and an IP packet at its pattern's start.
_MOST_SIGHTINGS = 4096  # in 256 KiB, against a flood of signatures; quiet 16-bit speech gives a few hundred


class Sighting(NamedTuple):
    first_bit: int
    msb_first: bool
    file_format: FileFormat | None  # None for an IP packet


class _Table(NamedTuple):
    has_entries: np.ndarray  # bool `[65536]`
    counts: np.ndarray  # `[65536]`: a pair's entries
    firsts: np.ndarray  # `[65536]`: the first of them
    words: np.ndarray  # uint64 `[(value, mask), (before, after), entries]`
    meanings: np.ndarray  # int `[entries]`: 32 * pattern + 16 * msb_first + shift


def _in_bitstream(digits: str, msb_first: bool) -> int:
    data = bytes.fromhex(digits)
    return int.from_bytes(data.translate(MIRRORED.tobytes()) if msb_first else data, "little")


@cache
def _table() -> _Table:
    patterns = [("??" * _ANCHOR_AT + each.signature, each.anchors()) for each in FILE_FORMATS] + ip_packets.SIGNATURES
    entries, words = set(), bytearray()
    for number, (pattern, anchors) in enumerate(patterns):
        fixed = "".join("0" if digit == "?" else "f" for digit in pattern)
        for msb_first in (False, True):
            value, mask = _in_bitstream(pattern.replace("?", "0"), msb_first), _in_bitstream(fixed, msb_first)
            turned = [_in_bitstream(anchor, msb_first) for anchor in anchors]
            for shift in range(16):
                before = 64 - 8 * _ANCHOR_AT - shift
                words += (value << before | mask << 128 + before).to_bytes(32, "little")
                meaning = 32 * number + 16 * msb_first + shift
                entries.update([(anchor >> shift & 0xFFFF) << 16 | meaning for anchor in turned])
    pairs, meanings = np.divmod(sorted(entries), 2**16)
    counts, firsts = np.zeros((2, 2**16), np.int16)
    used, firsts_of_used, counts_of_used = np.unique(pairs, return_index=True, return_counts=True)
    counts[used], firsts[used] = counts_of_used, firsts_of_used
    by_entry = np.frombuffer(words, "<u8").reshape(-1, 2, 2)[meanings].transpose(1, 2, 0).copy()
    return _Table(counts != 0, counts, firsts, by_entry, meanings)


def sightings(bitstream: np.ndarray) -> list[Sighting]:
    """`bitstream` is uint8, of an even length."""
    table, pairs = _table(), bitstream.view("<u2")[MARGIN // 2 : -MARGIN // 2]
    possible = table.has_entries.take(pairs, mode="wrap")
    possible[:-1] &= pairs[:-1] != pairs[1:]  # silence is no signature
    places = np.flatnonzero(possible)
    counts, firsts = table.counts.take(pairs[places]), table.firsts.take(pairs[places])
    places, entries = places.repeat(counts), firsts.repeat(counts) + counting(counts)
    words = np.ndarray(len(pairs) + MARGIN // 2, "<u8", bitstream, strides=2)  # one from each pair on
    for side in (1, 0):
        values, masks = table.words[:, side]
        fitting = np.flatnonzero(words[places + 4 * side] & masks.take(entries) == values.take(entries))
        places, entries = places[fitting], entries[fitting]
    most = scaled(_MOST_SIGHTINGS, bitstream)
    places, entries = places[:most], entries[:most]
    found = []
    for place, meaning in zip(places.tolist(), table.meanings[entries].tolist(), strict=True):
        file_format = FILE_FORMATS[meaning // 32] if meaning // 32 < len(FILE_FORMATS) else None
        anchor_bit = 8 * MARGIN + 16 * place - meaning % 16
        found.append(Sighting(anchor_bit - (0 if file_format else 8 * _ANCHOR_AT), meaning % 32 >= 16, file_format))
    return found
