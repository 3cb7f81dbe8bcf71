"""A loss on the evidence for single samples. Unlike that on their labels, it also counts in covers."""

from collections.abc import Callable
from typing import Any

from keras import ops

_BURST_SAMPLES, _BURST_RATE, _BURST_EVIDENCE = 400, 0.8, 7.0


def false_bursts(signed_rates: Any, evidence: Any) -> Any:
    """How strong the bursts in each cover are. No sample of it has a label, and its sum hides a few bad ones."""
    batch, length, columns = ops.shape(evidence)
    ratios = ops.log(1 - _BURST_RATE + _BURST_RATE * ops.exp(evidence)) * ops.cast(signed_rates == 0, "float32")
    runs = ops.reshape(ratios[:, : length // _BURST_SAMPLES * _BURST_SAMPLES], [batch, -1, _BURST_SAMPLES, columns])
    return ops.mean(ops.softplus(ops.sum(runs, 2) - _BURST_EVIDENCE), (1, 2))


def with_burst_penalty(loss: Callable[[Any, Any], Any], penalty: float, columns: int) -> Callable[[Any, Any], Any]:
    """`columns` are those of the model's own evidence, which a teacher's may follow."""

    def penalised(signed_rates: Any, evidence: Any) -> Any:
        return loss(signed_rates, evidence) + penalty * false_bursts(signed_rates, evidence[..., :columns])

    return penalised
