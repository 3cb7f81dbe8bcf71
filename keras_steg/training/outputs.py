"""What a model returns, and which of that is trained and kept."""

from typing import Any

import keras

from keras_steg.data.clips import Clips
from keras_steg.data.labels import Families, families_of
from keras_steg.data.windows import AUXILIARY, EVIDENCE
from keras_steg.embed import methods_of
from keras_steg.layers import EvidencePooling


def output_names(model: Any) -> list[str]:
    if not isinstance(model, keras.Model):
        return ["stego", *model.features]
    return list(model.output) if isinstance(model.output, dict) else ["stego"]


def pooled_families(model: keras.Model) -> Families | None:
    """The columns of its evidence, if it has any."""
    return next((layer.families for layer in model.layers if isinstance(layer, EvidencePooling)), None)


def _family_outputs(outputs: list[str], clips: Clips) -> list[str]:
    known = [*(method.name for method in methods_of(clips.codec.name)), *clips.methods]
    return [family for family in families_of(known) if family in outputs]


def trained_families(model: Any, clips: Clips) -> list[str]:
    """The outputs that learn a family each from these clips, in the order of the model's columns.

    If the clips hold a family that the model has no output for, none does: `stego` must then learn them all.
    """
    if not isinstance(model, keras.Model):
        return list(model.features)
    own = list(pooled_families(model) or _family_outputs(output_names(model), clips))
    return own if set(families_of(clips.methods)) <= set(own) else []


def kept_outputs(model: Any, clips: Clips) -> tuple[str, ...]:
    """Those of a preset, in order. Those that only training needs are left out."""
    outputs, families = output_names(model), trained_families(model, clips)
    dropped = {"stego", *families, *_family_outputs(outputs, clips), *EVIDENCE}
    return ("stego", *families, *sorted(name for name in set(outputs) - dropped if not name.endswith(AUXILIARY)))
