"""Tells G.711 from random bytes. G.729 has its parity bit for that."""

from typing import Any

import numpy as np


def looks_random(frames: Any, law: str, arrays: Any = np) -> Any:
    """For uint8 `[count, 80]`: true for 99 in 100 frames of ciphertext.

    Random codes jump between the faintest and the loudest magnitudes as no sound does.
    `arrays` is NumPy or, in a served graph, TensorFlow's copy of it.
    """
    magnitudes = arrays.asarray((frames ^ (0xFF if law == "pcmu" else 0x55)) & 0x7F, np.float32)
    level, jumps = arrays.mean(magnitudes, -1), arrays.mean(abs(magnitudes[..., 1:] - magnitudes[..., :-1]), -1)
    return (abs(level - 63.5) < 13) & (abs(jumps - 42.7) < 12) & (arrays.count_nonzero(magnitudes >= 112, -1) >= 3)
