"""The few operations that differ between Keras's backends.

`keras.ops` has gathers and a scan, but under TensorFlow they turn into ops that LiteRT lacks or runs slowly.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

Tensor = Any

ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
if ON_TENSORFLOW:
    import tensorflow as tf
else:
    import jax.numpy as jnp

# A loop copies its whole output on every turn, so turns are long, and a few of them make a round of an outer loop.
_UNROLLED, _TURNS_IN_A_ROUND = 10, 5


def least(a: Any, b: Any) -> Any:
    """Of two sizes. The result is a plain number where both are, as JAX needs for a shape."""
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else ops.minimum(a, b)


def exact_matmul(a: Tensor, b: Tensor) -> Tensor:
    """On a GPU, JAX would round the factors to 11 bits."""
    return tf.matmul(a, b) if ON_TENSORFLOW else jnp.matmul(a, b, precision="highest")


def gather(values: Tensor, places: Tensor, axis: int = 0) -> Tensor:
    return tf.gather(values, places, axis=axis) if ON_TENSORFLOW else ops.take(values, places, axis)


def gather_each(values: Tensor, places: Tensor) -> Tensor:
    """Along the second axis, with its own `places` for each item of the batch."""
    if ON_TENSORFLOW:
        return tf.gather(values, places, batch_dims=1)
    return ops.vectorized_map(lambda item: gather(*item), (values, places))


def recur(step: Callable[..., Tensor], inputs: Sequence[Tensor], remembered: int, size: int) -> Tensor:
    """`[batch, steps, size]` of `step(past, *one_of_each_input)`; `past` is the last values made, or zeros at first."""

    def advance(past: Tensor, given: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        made = step(past, *given)
        return ops.concatenate([past[:, size:], made], 1), made

    batch, count = ops.shape(inputs[0])[:2]
    inputs = [ops.swapaxes(x, 0, 1) for x in inputs]
    if not ON_TENSORFLOW:
        _, made = ops.scan(advance, ops.zeros((batch, remembered)), inputs, unroll=_UNROLLED)
        return ops.swapaxes(made, 0, 1)

    in_a_round = least((count - 1) // _UNROLLED + 1, _TURNS_IN_A_ROUND)
    turns = ((count - 1) // (in_a_round * _UNROLLED) + 1) * in_a_round
    inputs = [tf.pad(x, [[0, turns * _UNROLLED - count]] + [[0, 0]] * (x.ndim - 1)) for x in inputs]
    inputs = [tf.reshape(x, [turns, _UNROLLED, batch, *x.shape[2:]]) for x in inputs]

    # LiteRT has no TensorArray for a free batch size, so new values push old ones out of a buffer that fits them all.
    def turn(number: Tensor, done: Tensor) -> tuple[Tensor, Tensor]:
        past, pieces = done[:, -remembered:], [done[:, _UNROLLED * size :]]
        for given in zip(*(tf.unstack(tf.gather(x, number), _UNROLLED) for x in inputs), strict=True):
            past, made = advance(past, given)
            pieces.append(made)
        return number + 1, tf.concat(pieces, 1)

    def round_(first: Tensor, done: Tensor) -> tuple[Tensor, Tensor]:
        length, end = in_a_round * _UNROLLED * size, first + in_a_round
        _, made = tf.while_loop(lambda number, _: number < end, turn, (first, done[:, -length:]), shapes)
        return end, tf.concat([done[:, length:], made], 1)

    start = (0, tf.zeros([batch, turns * _UNROLLED * size]))
    shapes = (tf.TensorShape([]), tf.TensorShape([None, None]))
    _, done = tf.while_loop(lambda number, _: number < turns, round_, start, shapes)
    return tf.reshape(done, [batch, -1, size])[:, :count]
