"""Stretches of an array in which something holds."""

import numpy as np


def runs(flags: np.ndarray, shortest: int = 1) -> list[tuple[int, int]]:
    """The start and end of every stretch in which the flags hold."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start, end) for start, end in edges[edges[:, 1] - edges[:, 0] >= shortest].tolist()]
