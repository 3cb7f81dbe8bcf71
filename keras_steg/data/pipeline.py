"""The `tf.data` pipeline: one call of the parser for each batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from keras_steg.codecs.g729 import layout
from keras_steg.data.clips import Clips
from keras_steg.data.windows import WindowParser


def make_dataset(
    clips: Clips,
    seconds: float | Sequence[float] = 1.0,
    batch_size: int = 128,
    targets: str | Sequence[str] = "stego",
    with_fields: bool = False,
    stego_share: float = 0.5,
    seed: int = 0,
    first_batch: int = 0,
) -> tf.data.Dataset:
    """Endless batches of `(windows, labels)`. Batch n depends on n and the seed alone, so training can resume.

    Args:
        seconds: The window's length. Several take turns, and `batch_size` then holds for the longest:
            batches of shorter windows are larger, with as much audio in each.
        targets: One name gives a tensor of labels, several a dict: `stego`, a method, `evidence` or `speech`.
        with_fields: Give `{"frames": ..., "fields": ...}`, with G.729's 15 fields, in place of the windows.
    """
    names = [targets] if isinstance(targets, str) else list(targets)
    parsers = [WindowParser(clips, clips.codec.steps(length), stego_share) for length in np.atleast_1d(seconds)]
    longest = max(parser.steps for parser in parsers)

    def parse(number: Any) -> list[np.ndarray]:
        parser = parsers[int(number) % len(parsers)]
        random = np.random.default_rng([seed, int(number)])
        windows, labels = parser.batch(batch_size * longest // parser.steps, random, names)
        return [*labels.values(), windows, *([layout.unpack(windows)] if with_fields else [])]

    samples = [parse(number) for number in range(len(parsers))]

    def batch(number: tf.Tensor) -> tuple[Any, Any]:
        tensors = tf.py_function(parse, [number], [tf.as_dtype(array.dtype) for array in samples[0]])
        for tensor, *arrays in zip(tensors, *samples, strict=True):
            sizes = zip(*(array.shape for array in arrays), strict=True)
            tensor.set_shape([size[0] if len(set(size)) == 1 else None for size in sizes])
        labels, inputs = dict(zip(names, tensors, strict=False)), tensors[len(names) :]
        features = {"frames": inputs[0], "fields": inputs[1]} if with_fields else inputs[0]
        return features, labels[targets] if isinstance(targets, str) else labels

    return tf.data.Dataset.counter(first_batch).map(batch).prefetch(2)
