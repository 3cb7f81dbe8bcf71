"""Detects data hidden in VoIP speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_steg.presets.detector import Detector
    from keras_steg.scanning.scanner import scan

__version__ = "0.1.0"
__all__ = ["Detector", "scan"]

_HOMES = {"Detector": "presets.detector", "scan": "scanning.scanner"}
_SUBPACKAGES = ("codecs", "data", "embed", "layers", "models", "serving", "training")


def __getattr__(name: str) -> Any:
    # Loaded on first use: TensorFlow takes seconds to import, and scanning doesn't need it.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
