"""Which of a model's outputs are trained, and how."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from keras_steg.codecs import FrameRules
from keras_steg.data.clips import Clips
from keras_steg.data.windows import AUXILIARY, EVIDENCE, FLIPS, SURPRISE, UNKNOWN
from keras_steg.presets.detector import BIT_EVIDENCE, MATCHING, MATCHING_RATE
from keras_steg.training.outputs import output_names, trained_families
from keras_steg.training.sample_losses import with_burst_penalty

# A window's score sums many steps, so its gradient is far larger and noisier than that of their own labels.
_WINDOW_WEIGHT = {"frames": 0.15, "samples": 0.01}
_EVIDENCE_WEIGHT = {"evidence": 1.0, "variant_evidence": 1.5}  # the loss is a mean over two columns, or three
_LEAST_COLUMN_WEIGHT = 0.5  # so that a model with more families learns each as well
_SPEECH_WEIGHT = 0.1
_SPEECH_TEMPERATURE = 4.0  # a scan tells logits apart down to -12, where their chances hardly differ
_SURPRISE_WEIGHT = 0.3
_RATE_WEIGHT = 0.3
_FLIPS_WEIGHT = 30.0  # its loss is a mean over hundreds of places, of which one or two were flipped


def _masked_cross_entropy(labels: Any, logits: Any, known: Any) -> Any:
    losses = ops.binary_crossentropy(ops.cast(labels, "float32"), logits, from_logits=True)
    return ops.mean(losses * ops.cast(known, "float32"), axis=tuple(range(1, len(logits.shape))))


def _prior(signed_rates: Any) -> tuple[Any, Any]:
    """The log-odds that a step carries bits, and where they count: at rates 0 and 1 there is nothing to tell apart."""
    rates = ops.abs(signed_rates)
    prior = ops.clip(rates, 1e-4, 1 - 1e-4)
    return ops.log(prior / (1 - prior)), rates == prior


def evidence_loss(signed_rates: Any, evidence: Any) -> Any:
    """Adding the true prior leaves the evidence a likelihood ratio."""
    prior, known = _prior(signed_rates)
    return _masked_cross_entropy(signed_rates > 0, evidence + prior, known)


def distillation_loss(signed_rates: Any, own_and_taught: Any) -> Any:
    """A teacher's belief that each step carries bits takes the place of the label, which is mostly noise.

    That belief is right only at the clip's own rate. Taught on covers too, a student would read too little evidence.
    """
    evidence, taught = ops.split(own_and_taught, 2, -1)
    prior, known = _prior(signed_rates)
    return _masked_cross_entropy(ops.sigmoid(taught + prior), evidence + prior, known)


def taught_speech_loss(_: Any, own_and_taught: Any) -> Any:
    logits, taught = ops.split(own_and_taught / _SPEECH_TEMPERATURE, 2, -1)
    return _masked_cross_entropy(ops.sigmoid(taught), logits, True)


def known_labels_loss(labels: Any, logits: Any) -> Any:
    labels = ops.reshape(labels, ops.shape(logits))
    return _masked_cross_entropy(labels > 0, logits, labels != UNKNOWN)


def rate_loss(rates: Any, estimates: Any) -> Any:
    """Covers have no rate to learn."""
    return ops.binary_crossentropy(rates, estimates) * ops.cast(rates > 0, "float32")


def surprise_loss(is_clean: Any, surprise: Any) -> Any:
    """A clean frame shows the bits that an encoder picks, which teaches far more than its one label does."""
    return ops.mean(is_clean * surprise, -1)


def flip_loss(is_clean: Any, evidence: Any) -> Any:
    """Cross-entropy for telling a clean frame from its copy with one bit flipped, for each bit in turn.

    The evidence for the copy is minus that for the frame, so the copy's own loss would be the same.
    """
    return surprise_loss(is_clean, ops.mean(ops.softplus(evidence), -1))


def choose_losses(
    model: keras.Model, clips: Clips, taught: bool = False, window_weight: float | None = None, burst_penalty: float = 0
) -> tuple[dict[str, Callable], dict[str, float]]:
    """Losses and their weights by output. A branch for each family is trained in place of the fused score."""
    outputs, windows = output_names(model), trained_families(model, clips) or ["stego"]
    windows += [name for name in outputs if name.endswith(AUXILIARY)]
    losses: dict[str, Callable] = dict.fromkeys(windows, known_labels_loss)
    finest = next((name for name in EVIDENCE if name in outputs), None)
    if finest is None or clips.marks is None:
        return losses, dict.fromkeys(windows, 1.0)
    weights = dict.fromkeys(
        windows, _WINDOW_WEIGHT[clips.codec.rules.step_name] if window_weight is None else window_weight
    )
    losses[finest], weights[finest] = distillation_loss if taught else evidence_loss, _EVIDENCE_WEIGHT[finest]
    columns = model.output[finest].shape[-1] // (2 if taught else 1)
    if isinstance(clips.codec.rules, FrameRules):
        weights[finest] = max(weights[finest], _LEAST_COLUMN_WEIGHT * columns)
    elif burst_penalty:
        losses[finest] = with_burst_penalty(losses[finest], burst_penalty, columns)
    if "speech" in outputs:
        has_teachers = len(model.output["speech"].shape) == 3
        losses["speech"] = taught_speech_loss if has_teachers else known_labels_loss
        weights["speech"] = 1.0 if has_teachers else _SPEECH_WEIGHT
    if MATCHING in outputs:
        losses[MATCHING], weights[MATCHING] = known_labels_loss, 1.0
        losses[MATCHING_RATE], weights[MATCHING_RATE] = rate_loss, _RATE_WEIGHT
    if SURPRISE in outputs:
        losses[SURPRISE], weights[SURPRISE] = surprise_loss, _SURPRISE_WEIGHT
    if FLIPS in outputs:
        losses[FLIPS], weights[FLIPS] = evidence_loss, _FLIPS_WEIGHT
    elif BIT_EVIDENCE in outputs:
        losses[BIT_EVIDENCE], weights[BIT_EVIDENCE] = flip_loss, 1.0
    return losses, weights
