"""From a folder of speech to cover and stego shards, and from those to `tf.data`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_steg.data.build import build_dataset
    from keras_steg.data.clips import Clips
    from keras_steg.data.pipeline import make_dataset
    from keras_steg.data.recipe import Recipe

__all__ = ["Clips", "Recipe", "build_dataset", "make_dataset"]

_HOMES = {"Clips": "clips", "Recipe": "recipe", "build_dataset": "build", "make_dataset": "pipeline"}


def __getattr__(name: str) -> Any:
    # Loaded on first use: `--help` needs none of them, and only the pipeline needs TensorFlow.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
