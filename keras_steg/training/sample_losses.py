"""Losses on the evidence for single samples. Unlike those in `losses`, they also count in covers."""

from collections.abc import Callable
from typing import Any

from keras import ops

from keras_steg.training.losses import evidence_loss

_BURST_SAMPLES, _BURST_RATE, _BURST_EVIDENCE = 400, 0.8, 7.0
_TAUGHT_PRIOR = -0.85  # the log-odds of a rate of 30 %
_TAUGHT_WEIGHT = 5.0  # a teacher's evidence holds no label noise, so it can outweigh the loss on whole windows


def false_bursts(signed_rates: Any, evidence: Any) -> Any:
    """How strong the bursts in each cover are. No sample of it has a label, and its sum hides a few bad ones."""
    batch, length, columns = ops.shape(evidence)
    ratios = ops.log(1 - _BURST_RATE + _BURST_RATE * ops.exp(evidence)) * ops.cast(signed_rates == 0, "float32")
    runs = ops.reshape(ratios[:, : length // _BURST_SAMPLES * _BURST_SAMPLES], [batch, -1, _BURST_SAMPLES, columns])
    return ops.mean(ops.softplus(ops.sum(runs, 2) - _BURST_EVIDENCE), (1, 2))


def with_burst_penalty(penalty: float, taught: bool) -> Callable[[Any, Any], Any]:
    """Takes the place of `evidence_loss`, or with a teacher of `distillation_loss`."""

    def loss(signed_rates: Any, evidence: Any) -> Any:
        if not taught:
            return evidence_loss(signed_rates, evidence) + penalty * false_bursts(signed_rates, evidence)
        own, teachers = ops.split(evidence, 2, -1)
        misses = ops.binary_crossentropy(ops.sigmoid(teachers + _TAUGHT_PRIOR), own + _TAUGHT_PRIOR, from_logits=True)
        return _TAUGHT_WEIGHT * ops.mean(misses, (1, 2)) + penalty * false_bursts(signed_rates, own)

    return loss
