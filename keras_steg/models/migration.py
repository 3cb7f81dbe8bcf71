"""Makes the networks of presets in formats 1 and 2, which hold a builder's name and arguments but no architecture.

Some of those arguments chose forms that builders no longer offer. A change to a builder must leave these as they are.
"""

import inspect
from functools import partial
from typing import Any

import keras

from keras_steg.codecs import CODECS
from keras_steg.data.labels import variant_columns
from keras_steg.layers import EvidencePooling, PitchFeatures, ResidualFeatures
from keras_steg.models.blocks import payload_input, sample_net, speech_logits
from keras_steg.models.codebook_branch import in_codebook
from keras_steg.models.excitation_net import excitation_network
from keras_steg.models.g729_blocks import pitch_vector
from keras_steg.models.lookup_net import lookup_network
from keras_steg.models.registry import architecture, as_classifier

Arguments = dict[str, Any]


def _pooling(stored: Arguments) -> EvidencePooling:
    families = stored["families"] if stored["variants"] else list(stored["families"])
    return EvidencePooling(families, 1, stored["fewest_carriers"], stored["priors"], name="pooling")


def _excitation_net(stored: Arguments) -> keras.Model:
    with_pulses = bool(in_codebook(stored["families"]))
    search = PitchFeatures(with_pulses, stored["exact_short_lags"], stored["piece"], name="pitch_search")
    same = (
        "qim_width",
        "pitch_width",
        "codebook_width",
        "embedding",
        "lag_embedding",
        "finds_speech",
        "qim_reads_lags",
    )
    return excitation_network(search, _pooling(stored), **{name: stored[name] for name in same})


def _lookup_net(stored: Arguments) -> keras.Model:
    width, fine = stored["width"], stored["fine_codes"]
    read_pitch = partial(pitch_vector, width=width if fine else width // 2, fine=fine)
    return lookup_network(read_pitch, _pooling(stored), width, stored["finds_speech"])


def _slow_residual_net(stored: Arguments) -> keras.Model:
    codec, width, families = CODECS[stored["codec"]], stored["width"], stored["families"]
    payload = payload_input(codec)
    front_end = ResidualFeatures(codec.name, stored["two_sided"], stored["masks_robbed_bits"], name="residuals")
    features, usable, bands = front_end(payload)
    evidence = sample_net(features, (width, width), len(variant_columns(families))) * usable
    outputs = EvidencePooling(families, codec.steps_per_frame, name="pooling")(evidence)
    if stored["finds_speech"]:
        outputs["speech"] = speech_logits(bands, 32)
    return keras.Model(payload, outputs, name="residual_net")


def still_accepted(builder: str, stored: Arguments) -> Arguments:
    """Those of the arguments that the builder takes today."""
    accepted = inspect.signature(architecture(builder).build).parameters
    return {name: value for name, value in stored.items() if name in accepted}


def build_as_stored(builder: str, stored: Arguments) -> Any:
    """Exactly the network that those arguments gave when they were stored."""
    match builder, stored:  # each earlier form is told by an argument that its builder has lost
        case "excitation_net", {"variants": _}:
            return as_classifier(_excitation_net(stored))
        case "lookup_net", {"variants": _}:
            return as_classifier(_lookup_net(stored))
        case "residual_net", {"quick": False}:
            return as_classifier(_slow_residual_net(stored))
    return architecture(builder).build(**still_accepted(builder, stored))
