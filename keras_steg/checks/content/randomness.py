"""Tells random bytes, such as ciphertext, from counters, clocks, levels and sound."""

import numpy as np

BLOCK = 64  # bytes
# Of 64 random bytes, 256 (1 - (255/256)^64) = 56.7 differ, give or take 2.3.
# With 7 random bits in each it is 50.5, and with 6 it is 40.6.
_DIFFERENT, _SPREAD = 56.7, 2.3


def _different(blocks: np.ndarray) -> np.ndarray:
    ordered = np.sort(blocks, axis=-1, kind="stable")
    return 1 + (ordered[..., 1:] != ordered[..., :-1]).sum(-1)


def variety(values: np.ndarray) -> np.ndarray:
    """uint8 `[..., length]` to int `[(values, steps), ..., blocks]`: how many differ in each whole block.

    A counter has many values, but few different steps from one to the next.
    """
    blocks = values[..., : values.shape[-1] // BLOCK * BLOCK]
    blocks = blocks.reshape(*values.shape[:-1], values.shape[-1] // BLOCK, BLOCK)
    return _different(np.stack([blocks, blocks - np.roll(blocks, 1, -1)]))


def random_blocks(values: np.ndarray) -> np.ndarray:
    """bool `[..., blocks]`: a loose test of each block, which nearly all random ones pass."""
    return variety(values).min(0) >= _DIFFERENT - 4 * _SPREAD


def is_random(data: np.ndarray) -> bool:
    """A strict test of uint8 `[bytes]` as a whole. It takes two blocks or more."""
    if len(data) < 2 * BLOCK:
        return False
    different = variety(data)
    if different.mean(1).min() < _DIFFERENT - 1.5 - 2.5 * _SPREAD / np.sqrt(different.shape[1]):
        return False
    # Chi-square of the top 4 bits is about 15, and rarely 45. A little more is allowed, for a tool's own headers.
    counts = np.bincount(data >> 4, minlength=16)
    if 16 * (counts * counts).sum() / len(data) - len(data) > 45 + 0.05 * len(data):
        return False
    pairs = np.sort(data[: min(len(data), 4096) // 2 * 2].copy().view(np.uint16))
    return bool(np.count_nonzero(pairs[1:] == pairs[:-1]) < len(pairs) / 4)  # it isn't one block, again and again
