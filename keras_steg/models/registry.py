"""Every model that the train and evaluate scripts know, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from keras_steg.codecs.g729.layout import FIELDS
from keras_steg.errors import InputError

Builder = TypeVar("Builder", bound=Callable[..., Any])


@dataclass(frozen=True)
class Architecture:
    build: Callable[..., Any]
    fields: tuple[str, ...]  # of a G.729 frame, that the model reads


ARCHITECTURES: dict[str, Architecture] = {}


def register(name: str, fields: tuple[str, ...] = FIELDS) -> Callable[[Builder], Builder]:
    """Decorates a function that returns a Keras model from raw payloads to log-odds.

    The model returns one number for each window, or a dict with that under `stego`. If the function has an
    argument `codec` or `steps`, training passes the data's codec and the window's length.
    """

    def add(build: Builder) -> Builder:
        ARCHITECTURES[name] = Architecture(build, fields)
        return build

    return add


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise InputError(f"unknown model {name!r}: use {', '.join(ARCHITECTURES)}, or give the --plugin that adds it")
    return ARCHITECTURES[name]
