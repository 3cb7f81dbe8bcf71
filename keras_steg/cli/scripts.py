"""The commands `keras-steg-train` and `keras-steg-evaluate`, which the scanner's light install has but can't run."""

import sys
from importlib import import_module

from keras_steg.cli.terminal import what_to_install


def _run(name: str) -> None:
    try:
        import_module(f"keras_steg.cli.{name}").main()
    except ModuleNotFoundError as error:
        sys.exit(f"{name}: {what_to_install(error)}")


def train() -> None:
    _run("train")


def evaluate() -> None:
    _run("evaluate")
