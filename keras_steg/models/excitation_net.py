"""The default G.729 detector: it undoes the codec first, then weighs each frame's evidence."""

from collections.abc import Mapping

import keras
from keras import KerasTensor, layers, ops

from keras_steg.codecs import G729
from keras_steg.data.labels import Families, variant_columns
from keras_steg.data.windows import SURPRISE
from keras_steg.layers import (
    DecodeLsf,
    EvidencePooling,
    FrameMask,
    LsfFeatures,
    Neighbours,
    PitchFeatures,
    UnpackFrames,
)
from keras_steg.models.blocks import payload_input, residual_stack
from keras_steg.models.codebook_branch import ALL_FAMILIES, PRIORS, by_family, gain_vectors, in_codebook, weigh_pulses
from keras_steg.models.flip_branch import weigh_flips
from keras_steg.models.g729_blocks import LSF_FIELDS, frame_vector, look_up, pitch_vector
from keras_steg.models.registry import register
from keras_steg.presets.detector import BIT_EVIDENCE

_GAIN_EMBEDDING = 12
_PIECE = 360  # frames, so that a scan's window of 4 s is one piece with its run-in


def _embedded(fields: KerasTensor, width: int, name: str) -> KerasTensor:
    return layers.Concatenate()(look_up(fields, LSF_FIELDS, width, name))


@register("excitation_net")
def build_excitation_net(
    qim_width: int = 64,
    pitch_width: int = 48,
    embedding: int = 32,
    finds_speech: bool = True,
    lag_embedding: int = 16,
    fewest_carriers: int = 7,
    families: Families = ALL_FAMILIES,
    codebook_width: int = 40,
    priors: Mapping[str, float] = PRIORS,
    finds_bits: bool = True,
) -> keras.Model:
    """Takes uint8 `[batch, time, 10]`. Returns what `EvidencePooling` does, and `speech`, a logit for each frame.

    The defaults build the network of the preset `g729`.

    Args:
        finds_speech: False leaves that last output out, for clips that have no labels to train it.
        lag_embedding: The width of a learned vector for each frame's lags and gains, beside the search's features.
        fewest_carriers, priors: See `EvidencePooling`.
        families: See `EvidencePooling`. `pulse` and `gain` share a stack, and every other family
            has its own. One that is new to this model reads what the others do, and all of the frame's fields.
        codebook_width: Of the stack for `pulse` and `gain`. With it comes the output `surprise`, for training.
        finds_bits: Adds the output `bit_evidence`, `[batch, frames, 79]`, for bits that were overwritten.
    """
    with_pulses = bool(in_codebook(families))
    search = PitchFeatures(
        with_pulses, exact_short_lags=False, piece=_PIECE, with_flips=finds_bits, name="pitch_search"
    )
    pooling = EvidencePooling(families, 1, fewest_carriers, priors, name="pooling")
    widths = qim_width, pitch_width, codebook_width, embedding, lag_embedding
    return excitation_network(search, pooling, *widths, finds_speech)


def excitation_network(
    search: PitchFeatures,
    pooling: EvidencePooling,
    qim_width: int,
    pitch_width: int,
    codebook_width: int,
    embedding: int,
    lag_embedding: int,
    finds_speech: bool,
    qim_reads_lags: bool = True,
) -> keras.Model:
    """What lies between a given search and a given pooling."""
    frames = payload_input(G729)
    fields = UnpackFrames(name="unpack")(frames)
    mask = FrameMask(name="parity")(fields)
    lsf = DecodeLsf(name="lsf")(fields)
    envelope, change = LsfFeatures(name="envelope")(fields, lsf)
    families = pooling.families
    sharing = in_codebook(families)
    lags, gains, *of_pulses = search(fields, lsf)

    # A substitution pushes the track of frequencies in a direction that the index tells: look for that push.
    track = Neighbours(range(-2, 6), name="track")(change * mask)
    push = layers.Dense(3 * embedding, name="push")(track) * _embedded(fields, embedding, "direction")
    learned = [pitch_vector(fields, lag_embedding)] if lag_embedding else []
    searched = [lags] if qim_reads_lags else []
    qim_features = layers.Concatenate()([envelope, gains, push, _embedded(fields, embedding, "index"), *searched])
    pitch_features = layers.Concatenate()([lags, gains, *learned])

    # Each stack's input, width and name
    designed = {"qim": (qim_features, qim_width, "qim"), "pitch": (pitch_features, pitch_width, "pitch")}
    evidence, extras = {}, {}
    if sharing:
        weighed, extras[SURPRISE] = weigh_pulses(fields, of_pulses[0], gains, mask)
        features = layers.Concatenate()([*weighed, gain_vectors(fields, _GAIN_EMBEDDING), lags, gains])
        columns = len(variant_columns(sharing))
        evidence = by_family(residual_stack(features, mask, codebook_width, (1, 2), "codebook", columns), sharing)
    for number, (family, its_variants) in enumerate(families.items()):
        if family in sharing:
            continue
        if family in designed:
            features, width, name = designed[family]
        else:
            everything = [qim_features, pitch_features, frame_vector(fields, embedding, f"family{number}_index")]
            features, width, name = layers.Concatenate()(everything), pitch_width, f"family{number}"
        evidence[family] = residual_stack(features, mask, width, (1, 2, 4), name, len(its_variants))
    speech = residual_stack(layers.Concatenate()([envelope, lags, gains]), mask, 16, (2, 6, 18), "speech")

    if finds_speech:
        extras["speech"] = ops.squeeze(speech, -1)
    if search.with_flips:
        extras[BIT_EVIDENCE] = weigh_flips(fields, lsf, lags, gains, *of_pulses, mask=mask)

    in_order = layers.Concatenate()([evidence[family] for family in families])
    outputs = pooling(in_order, mask)
    return keras.Model(frames, outputs | extras, name="excitation_net")
