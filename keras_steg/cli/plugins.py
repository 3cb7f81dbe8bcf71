"""Users' own Python files, which register methods, models, codecs or checks."""

import argparse
import runpy
from collections.abc import Iterable
from pathlib import Path

from keras_steg.errors import InputError

PLUGIN_HELP = "a Python file that registers a method, model, codec or check; may be repeated"
IMPORTED: list[Path] = []  # absolute, for a cluster's workers to import too


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE", help=PLUGIN_HELP)


def import_plugins(paths: Iterable[str | Path]) -> None:
    for path in map(Path, paths):
        if not path.is_file():
            raise InputError(f"{path}: no such Python file")
        try:
            runpy.run_path(str(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if path.absolute() not in IMPORTED:
            IMPORTED.append(path.absolute())
