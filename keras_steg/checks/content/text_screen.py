"""Finds runs of printable UTF-8 in a bitstream, at all eight phases and in both bit orders, without spelling it out.

Every bit of the bitstream is tried as the top bit of a character, 64 at a time. Its neighbours are then the character's
next bits, and the bit eight places on is the top of the next character.
"""

import numpy as np

from keras_steg.checks.content.layouts import scaled
from keras_steg.checks.content.text import EXCERPT, SHORTEST

_TRIMMED = (SHORTEST - EXCERPT) // 2  # characters at each end of a run, which may have fitted by chance
_MOST_HINTS = 4096  # places in 256 KiB; beyond them an even share is kept. Quiet 16-bit speech gives up to about 2500.
_FEWEST_CHANGES = 10  # of 104 bits; text has about 36
_LOWEST_BITS = np.uint64(0x0101010101010101)
_EDGES = {True: np.uint64(0xF << 60), False: np.uint64(0xF)}  # bits whose neighbours lie in another word


def _fitting(words: np.ndarray, msb_first: bool) -> np.ndarray:
    """uint8 `[bytes - 1]`: a bit is set if a printable character, or a byte of a longer one, can have its top there."""
    if msb_first:
        bit_6, fits, spare = words >> 1, words >> 2, words >> 4
        bit_6[:-1] |= words[1:] << 63
    else:
        bit_6, fits, spare = words << 1, words << 2, words << 4
        bit_6[1:] |= words[:-1] >> 63
    # Printable characters have bit 5, 6 or 7 set; tabs and line ends have bit 3.
    for other in (spare, bit_6, words, _EDGES[msb_first]):
        fits |= other
    trail = np.invert(bit_6, out=bit_6)
    trail &= words
    # A lead byte needs a trail byte after it, and ASCII can't have one: the top bit says whether one follows.
    trails, wrong = trail.view(np.uint8), spare.view(np.uint8)[:-1]
    np.bitwise_xor(words.view(np.uint8)[:-1], trails[1:], out=wrong)
    allowed = np.invert(wrong, out=wrong)
    allowed |= trails[:-1]
    allowed &= fits.view(np.uint8)[:-1]
    return allowed


def _folded(words: np.ndarray) -> np.ndarray:
    """uint8: the bits that are set in any of a word's bytes."""
    for shift in (32, 16, 8):
        words = words | words >> shift
    return words.astype(np.uint8)


def _lively(words: np.ndarray, places: np.ndarray) -> np.ndarray:
    """uint8: the phases at which the two words after each place can be text, and not the bits of a faint sound."""
    first, second = words[places + 1], words[places + 2]
    varying = _folded(first ^ second | first ^ (first >> 8 | second << 56))
    # Silence repeats after 3 bytes of a bitstream with 1 to 4 bits a sample.
    unlike = np.bitwise_count(first ^ (first >> 24 | second << 40)) + np.bitwise_count((second ^ second >> 24) << 24)
    return (varying << 4 | varying >> 4) * (unlike >= _FEWEST_CHANGES)  # bit 3 lies 4 places from the top, and varies


def _runs(words: np.ndarray, msb_first: bool) -> np.ndarray:
    """uint8: a bit is set where a run begins. The byte after a message is unknown, so its last one may not fit."""
    runs = _fitting(words, msb_first)
    for length in (1, 2, 4, 8, SHORTEST - 17):
        runs = runs[:-length] & runs[length:]
    return runs[: len(runs) // 8 * 8]


def text_hints(bitstream: np.ndarray, whole_bytes: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The first bit of each `EXCERPT` bytes that may be text, and whether each has its highest bit first.

    `bitstream` is uint8, and its first `whole_bytes` are to be read only as they stand.
    Both lengths are multiples of 8. A long run gives an excerpt for every `SHORTEST` bytes.
    """
    first_bits, orders = [np.empty(0, int)], [np.empty(0, bool)]
    for msb_first, skipped in ((False, 0), (True, whole_bytes)):
        words = bitstream[skipped:].view("<u8")
        if 8 * len(words) <= SHORTEST:
            continue
        runs = _runs(words, msb_first)
        runs[: whole_bytes - skipped] &= 0x80
        run_words = runs.view("<u8")
        places = np.flatnonzero(run_words != 0)
        if not len(places):
            continue
        phases = _folded(run_words[places]) & _lively(words, places)
        places, phases = places[phases != 0], phases[phases != 0]
        # Of a run, its first and last place are taken, and every fourth between.
        goes_on = (places[1:] == places[:-1] + 1) & (phases[1:] == phases[:-1])
        is_chosen = np.ones(len(places), bool)
        is_chosen[1:-1] = ~(goes_on[1:] & goes_on[:-1]) | (places[1:-1] % 4 == 0)
        chosen = np.flatnonzero(is_chosen)
        chosen = chosen[:: len(chosen) // scaled(_MOST_HINTS, bitstream) + 1]
        rows, phase = np.divmod(np.flatnonzero(np.unpackbits(phases[chosen], bitorder="little").view(bool)), 8)
        places = places[chosen[rows]]
        at_phase = run_words[places] >> phase.view(np.uint64) & _LOWEST_BITS
        earliest, count = np.bitwise_count(~at_phase & at_phase - 1), np.bitwise_count(at_phase)
        top_bits = 8 * skipped + 64 * places + phase + earliest + 8 * (count // 2 + _TRIMMED)
        first_bits.append(top_bits - (0 if msb_first else 7))
        orders.append(np.full(len(rows), msb_first))
    return np.concatenate(first_bits), np.concatenate(orders)
