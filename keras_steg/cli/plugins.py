"""Users' own models."""

import runpy
from collections.abc import Iterable
from pathlib import Path

from keras_steg.errors import InputError


def import_plugins(paths: Iterable[str]) -> None:
    for path in paths:
        if not Path(path).is_file():
            raise InputError(f"{path}: no such Python file")
        runpy.run_path(path)
