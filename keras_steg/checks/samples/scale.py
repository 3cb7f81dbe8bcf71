"""The ladder of levels that a stream's samples can take."""

from functools import cache

import numpy as np

from keras_steg.codecs import CODECS


class Scale:
    """Linear PCM of any depth. A rank counts the levels from silence, as `Codec.ranks` does.

    Attributes:
        companded: Whether a sample is a code of one byte, and loud levels lie farther apart.
    """

    companded = False

    def ranks(self, payload: np.ndarray) -> np.ndarray:
        return payload.astype(np.int64)

    def stored(self, ranks: np.ndarray) -> np.ndarray:
        return ranks

    def levels(self, payload: np.ndarray) -> np.ndarray:
        return payload.astype(float)

    def nearest_ranks(self, levels: np.ndarray) -> np.ndarray:
        return np.rint(levels).astype(np.int64)

    def plane_count(self, ranks: np.ndarray) -> int:
        """How many bit planes these samples use, apart from the sign."""
        return int(max(ranks.max(), ~ranks.min(), 1)).bit_length()

    def steps(self, ranks: np.ndarray, planes: np.ndarray) -> np.ndarray:
        """float32 `[samples, planes]`: how far each sample lies above its twin, which has that bit flipped."""
        stored = ranks.astype("<i4").view(np.uint8).reshape(-1, 4)
        bits = np.unpackbits(stored, axis=1, bitorder="little")[:, planes]
        return (bits - np.float32(0.5)) * (2.0 ** (planes + 1)).astype(np.float32)


class _Companded(Scale):
    companded = True

    def __init__(self, codec: str) -> None:
        self._codec, ranks = CODECS[codec], np.arange(-128, 128)
        self._by_code = self._codec.decode(np.arange(256, dtype=np.uint8)).astype(np.float32)
        rising = self._by_code[self._codec.from_ranks(ranks)]
        self._borders = (rising[1:] + rising[:-1]) / 2
        self._steps = rising[:, None] - rising[(ranks[:, None] ^ 1 << np.arange(7)) + 128]

    def ranks(self, payload: np.ndarray) -> np.ndarray:
        return self._codec.ranks(payload)

    def stored(self, ranks: np.ndarray) -> np.ndarray:
        return self._codec.from_ranks(ranks)

    def levels(self, payload: np.ndarray) -> np.ndarray:
        return self._by_code.take(payload)

    def nearest_ranks(self, levels: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._borders, levels) - 128

    def steps(self, ranks: np.ndarray, planes: np.ndarray) -> np.ndarray:
        return self._steps[:, planes].take(ranks + 128, axis=0)


@cache
def scale_of(codec: str | None) -> Scale:
    """Files of 8, 24 or 32-bit samples have no codec."""
    return _Companded(codec) if codec and CODECS[codec].step_bytes == 1 else Scale()
