"""Which of a model's outputs and columns each method counts for."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from keras_steg.embed import METHODS, families
from keras_steg.embed.method import place_in_frame

# Each family that a model has an output for, with the variants that it weighs apart within that family.
# Evidence has a column for each family, and variant evidence one for each variant, both in this order.
Families = Mapping[str, Sequence[str]]


def _family_and_variant(name: str) -> tuple[str, str]:
    (family,) = families(name)
    return family, (METHODS[name].variant if name in METHODS else "") or family


def families_of(methods: Iterable[str]) -> dict[str, list[str]]:
    """The `Families` for clips of these methods, which may be joined by `+` and need not be registered."""
    parts = {part for method in methods for part in method.split("+")}
    registered = sorted(parts & METHODS.keys(), key=lambda name: place_in_frame(METHODS[name]))
    found: dict[str, list[str]] = {}
    for family, variant in dict.fromkeys(map(_family_and_variant, [*registered, *sorted(parts - METHODS.keys())])):
        found.setdefault(family, []).append(variant)
    return found


def variant_columns(wanted: Families) -> list[tuple[str, str]]:
    return [(family, variant) for family, variants in wanted.items() for variant in variants]


def in_family(methods: pd.Series, family: str) -> np.ndarray:
    """bool `[clips]`, from a manifest's column `method`."""
    rows, distinct = methods.factorize()
    return np.array([family in families(method) for method in distinct], bool)[rows]


def in_variants(methods: pd.Series, wanted: Families) -> np.ndarray:
    """bool `[clips, variants]`. A variant that is not weighed apart counts as the first of its family."""
    rows, distinct = methods.factorize()
    columns = variant_columns(wanted)
    table = np.zeros((len(distinct), len(columns)), bool)
    for row, method in zip(table, distinct, strict=True):
        for family, variant in map(_family_and_variant, method.split("+")):
            if family in wanted:
                row[columns.index((family, variant if variant in wanted[family] else wanted[family][0]))] = True
    return table[rows]
