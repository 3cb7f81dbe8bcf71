"""The likelihood of a frame whose steps each carry bits with some chance, at every rate."""

import numpy as np
from keras import ops

from keras_steg.layers.backend import Tensor
from keras_steg.layers.tensors import constant, project
from keras_steg.presets.rates import RATES

_LARGEST_GROUP = 8  # of ratios within e^±7, as float32 ends at e^±87


def _times(first: list[Tensor], second: list[Tensor]) -> list[Tensor]:
    """The product of two polynomials of one degree. Each is its coefficients from x on; the constant one is 1."""
    product = [a + b for a, b in zip(first, second, strict=True)] + [0] * len(first)
    for power, a in enumerate(first, 1):
        for place, b in enumerate(second, power):
            product[place] = product[place] + a * b
    return product


def frame_log_ratios(ratios: Tensor, steps_per_frame: int) -> Tensor:
    """From each step's likelihood ratio, `[batch, steps, methods]`, to `[batch, frames, methods * rates]`.

    At the rate r, a step with the ratio L counts 1 - r + r·L. The product of n such factors is the sum over k of
    c_k · r^k · (1 - r)^(n - k), where c_k is the coefficient of x^k in the product of (1 + L·x). Those don't depend on
    the rate, so a group of steps takes a few products, and then one logarithm for each rate.
    """
    batch, count = ops.shape(ratios)[0], ratios.shape[-1]
    if steps_per_frame == 1:
        return ops.log(project(ratios, np.kron(np.eye(count), RATES)) + constant(np.tile(1 - RATES, count)))
    coefficients = [ops.reshape(ratios, [batch, -1, steps_per_frame * count])]
    while len(coefficients) < _LARGEST_GROUP and steps_per_frame % (2 * len(coefficients)) == 0:
        halves = [ops.split(coefficient, 2, -1) for coefficient in coefficients]
        coefficients = _times([first for first, _ in halves], [second for _, second in halves])
    size, groups = len(coefficients), steps_per_frame // len(coefficients)
    powers = np.arange(size + 1)[:, None]
    weights = RATES**powers * (1 - RATES) ** (size - powers)
    by_group = ops.swapaxes(ops.stack(coefficients, 2), 2, 3)  # [batch, frames, groups * methods, powers]
    logs = ops.log(project(by_group, weights[1:]) + constant(weights[0]))
    width = count * len(RATES)
    return project(ops.reshape(logs, [batch, -1, groups * width]), np.tile(np.eye(width), (groups, 1)))
