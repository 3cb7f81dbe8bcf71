"""What sender and receiver agree on."""

from dataclasses import dataclass

import numpy as np

from keras_steg.embed import keys
from keras_steg.embed.colouring import keyed_colouring
from keras_steg.errors import InputError

METHODS = ("qim", "qim-search", "pitch", "pitch-parity", "lsb")


def families(method: str) -> list[str]:
    """The names that a detector gives: `qim-search+pitch` belongs to `qim` and `pitch`."""
    return [part.partition("-")[0] for part in method.split("+")]


@dataclass(frozen=True)
class Scheme:
    """`method` is one of METHODS, or a QIM and a pitch method joined by `+`."""

    method: str
    rate: float = 1.0
    key: int = 0
    colouring: np.ndarray | None = None  # in place of the one that the key picks

    def __post_init__(self) -> None:
        parts = self.method.split("+")
        if not set(parts) <= set(METHODS) or (len(parts) > 1 and sorted(families(self.method)) != ["pitch", "qim"]):
            raise InputError(f"unknown method {self.method!r}: use {', '.join(METHODS)}, or a pair such as qim+pitch")
        if not 0 < self.rate <= 1:
            raise InputError(f"the rate must be above 0 and at most 1, not {self.rate}")
        if self.key < 0:
            raise InputError(f"the key must not be negative, as {self.key} is")

    def variant(self, family: str) -> str | None:
        """The method of this family that is in use, if any."""
        return dict(zip(families(self.method), self.method.split("+"), strict=True)).get(family)

    def carriers(self, count: int) -> np.ndarray:
        return keys.carriers(self.key, self.rate, count)

    def colours(self) -> np.ndarray:
        return keyed_colouring(self.key) if self.colouring is None else self.colouring
