"""From evidence for single steps to a score for the window."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_steg.data.labels import Families
from keras_steg.layers.backend import Tensor
from keras_steg.layers.mixtures import frame_log_ratios
from keras_steg.layers.tensors import column, constant, log_sum_exp, serializable
from keras_steg.layers.variants import Variants
from keras_steg.presets.rates import RATES

EVIDENCE_LIMIT = 7.0


def bounded(evidence: Tensor) -> Tensor:
    """So that no single step can decide a window."""
    return EVIDENCE_LIMIT * ops.tanh(evidence / EVIDENCE_LIMIT)


@serializable
class EvidencePooling(keras.layers.Layer):
    """Treats `[batch, steps, variants]` as log-likelihood ratios that a step carries bits, and tries every rate.

    Returns a dict: log-odds for each family and for `stego`; the expected `rate`; the bounded `evidence`;
    and the `timeline`, `[batch, frames, families, rates]`, whose sum over any stretch is its log-likelihood ratio.

    Args:
        families: Their names, or a dict that gives each one's variants: `{"pitch": ["pitch", "pitch-parity"]}`.
            Variants are pooled apart and then joined. The evidence for each is returned too, as `variant_evidence`.
        fewest_carriers: A rate that puts bits in fewer of the window's steps can hardly be seen, and weighs less.
        priors: How likely some variants are beforehand, against 1 for the others. Training ignores this, or
            the evidence would learn to make up for it.
    """

    def __init__(
        self,
        families: Families | Sequence[str],
        steps_per_frame: int = 1,
        fewest_carriers: int = 0,
        priors: Mapping[str, float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(families, Mapping):
            families = {family: [family] for family in families}
        self.steps_per_frame, self.fewest_carriers = steps_per_frame, fewest_carriers
        self.priors = dict(priors or {})
        # Keras may sort the keys of a dict that a layer holds, and their order is that of the columns.
        self._families = tuple((family, tuple(variants)) for family, variants in families.items())
        self._variants, self._equal_variants = Variants(families, self.priors), Variants(families, {})

    @property
    def families(self) -> dict[str, list[str]]:
        return {family: list(variants) for family, variants in self._families}

    def call(self, evidence: Tensor, counted: Tensor | None = None, training: bool = False) -> dict[str, Tensor]:
        """`counted`, `[batch, frames, 1]`, is 0 where a frame only pads the window."""
        evidence = bounded(evidence)
        batch, count = ops.shape(evidence)[0], self._variants.count
        timeline = frame_log_ratios(ops.exp(evidence), self.steps_per_frame)
        counted = ops.ones_like(timeline[..., :1]) if counted is None else counted
        frames = ops.maximum(ops.sum(counted, 1, keepdims=True), 1.0)
        by_rate, outputs = ops.sum(timeline, 1), {"evidence": evidence}
        variants = self._equal_variants if training else self._variants
        if count > len(self.families):
            outputs = {"evidence": variants.join(evidence), "variant_evidence": evidence}
            timeline, by_rate = variants.join_timelines(timeline, by_rate, counted / frames)

        grid, log_shares = (len(self.families), len(RATES)), constant(np.log(variants.shares))
        by_rate = ops.reshape(by_rate, [batch, *grid]) + self._log_prior(frames)
        by_family = log_sum_exp(by_rate)
        belief = ops.softmax(ops.reshape(by_rate + column(log_shares), [batch, grid[0] * grid[1]]))
        return {
            "stego": log_sum_exp(by_family + log_shares),
            "rate": ops.sum(belief * constant(np.tile(RATES, grid[0])), -1),
            **{family: by_family[:, place] for place, family in enumerate(self.families)},
            "timeline": ops.reshape(timeline, [batch, -1, *grid]),
            **outputs,
        }

    def _log_prior(self, frames: Tensor) -> Tensor:
        if not self.fewest_carriers:
            return constant(-np.log(len(RATES)))
        weights = ops.square(ops.minimum(frames * constant(RATES * self.steps_per_frame), self.fewest_carriers))
        return ops.log(weights / ops.sum(weights, -1, keepdims=True))

    def get_config(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("families", "steps_per_frame", "fewest_carriers", "priors")}
        return super().get_config() | own
