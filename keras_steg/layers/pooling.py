"""From evidence for single steps to a score for the window."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_steg.layers.backend import Tensor
from keras_steg.layers.tensors import column, constant, log_sum_exp, project, serializable
from keras_steg.layers.variants import Variants
from keras_steg.presets.rates import RATES

EVIDENCE_LIMIT = 7.0


@serializable
class EvidencePooling(keras.layers.Layer):
    """Treats `[batch, steps, methods]` as log-likelihood ratios that a step carries bits, and tries every rate.

    Returns a dict: log-odds for each method and for `stego`; the expected `rate`; the bounded `evidence`;
    and the `timeline`, `[batch, frames, methods, rates]`, whose sum over any stretch is its log-likelihood ratio.

    Args:
        methods: Variants of a method, such as `pitch` and `pitch-parity`, are pooled apart and then joined under
            its name. The evidence for each is then returned too, as `variant_evidence`.
        fewest_carriers: A rate that puts bits in fewer of the window's steps can hardly be seen, and weighs less.
    """

    def __init__(
        self, methods: Sequence[str], steps_per_frame: int = 1, fewest_carriers: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.methods, self.steps_per_frame, self.fewest_carriers = tuple(methods), steps_per_frame, fewest_carriers
        self._variants = Variants(methods)

    def call(self, evidence: Tensor, counted: Tensor | None = None) -> dict[str, Tensor]:
        """`counted`, `[batch, frames, 1]`, is 0 where a frame only pads the window."""
        evidence = EVIDENCE_LIMIT * ops.tanh(evidence / EVIDENCE_LIMIT)
        batch, count = ops.shape(evidence)[0], len(self.methods)
        odds = project(ops.exp(evidence), np.kron(np.eye(count), RATES))
        timeline = ops.log(odds + constant(np.tile(1 - RATES, count)))
        if self.steps_per_frame > 1:
            timeline = ops.sum(ops.reshape(timeline, [batch, -1, self.steps_per_frame, timeline.shape[-1]]), 2)
        counted = ops.ones_like(timeline[..., :1]) if counted is None else counted
        frames = ops.maximum(ops.sum(counted, 1, keepdims=True), 1.0)
        by_rate, outputs, variants = ops.sum(timeline, 1), {"evidence": evidence}, self._variants
        if count > len(variants.methods):
            outputs = {"evidence": variants.join(evidence), "variant_evidence": evidence}
            timeline, by_rate = variants.join_timelines(timeline, by_rate, counted / frames)

        grid, log_shares = (len(variants.methods), len(RATES)), constant(np.log(variants.shares))
        by_rate = ops.reshape(by_rate, [batch, *grid]) + self._log_prior(frames)
        by_method = log_sum_exp(by_rate)
        belief = ops.softmax(ops.reshape(by_rate + column(log_shares), [batch, grid[0] * grid[1]]))
        return {
            "stego": log_sum_exp(by_method + log_shares),
            "rate": ops.sum(belief * constant(np.tile(RATES, grid[0])), -1),
            **{method: by_method[:, place] for place, method in enumerate(variants.methods)},
            "timeline": ops.reshape(timeline, [batch, -1, *grid]),
            **outputs,
        }

    def _log_prior(self, frames: Tensor) -> Tensor:
        if not self.fewest_carriers:
            return constant(-np.log(len(RATES)))
        weights = ops.square(ops.minimum(frames * constant(RATES * self.steps_per_frame), self.fewest_carriers))
        return ops.log(weights / ops.sum(weights, -1, keepdims=True))

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("methods", "steps_per_frame", "fewest_carriers")}
        return super().get_config() | own
