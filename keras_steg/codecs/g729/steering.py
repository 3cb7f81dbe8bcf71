"""The constraints that an embedding method can put on the encoder's searches."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LsfSteering:
    carriers: np.ndarray  # bool [frames]
    bits: np.ndarray  # [carriers, 3]: the colours that L1, L2 and L3 must have
    colours: np.ndarray  # [3, index]


@dataclass(frozen=True)
class PitchSteering:
    carriers: np.ndarray  # bool [frames]
    bits: np.ndarray  # taken in order: a lag's parity, then whether it has a fraction, where it can
    in_fractions: bool

    @property
    def most_bits(self) -> int:
        """That the search may take."""
        return int(self.carriers.sum()) * (4 if self.in_fractions else 2)


@dataclass(frozen=True)
class PulseSteering:
    carriers: np.ndarray  # bool [frames]
    bits: (
        np.ndarray
    )  # [carriers, 8]: for each subframe's four pulses, the parity that its step along its track must have
