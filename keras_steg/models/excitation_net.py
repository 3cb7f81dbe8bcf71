"""The default G.729 detector: it undoes the codec first, then weighs each frame's evidence."""

import keras
from keras import KerasTensor, layers, ops

from keras_steg.codecs import G729
from keras_steg.data.labels import Families
from keras_steg.layers import (
    DecodeLsf,
    EvidencePooling,
    FrameMask,
    LsfFeatures,
    Neighbours,
    PitchFeatures,
    UnpackFrames,
)
from keras_steg.models.blocks import (
    G729_FAMILIES,
    LSF_FIELDS,
    frame_vector,
    look_up,
    payload_input,
    pitch_vector,
    residual_stack,
    without_variants,
)
from keras_steg.models.registry import register


def _embedded(fields: KerasTensor, width: int, name: str) -> KerasTensor:
    return layers.Concatenate()(look_up(fields, LSF_FIELDS, width, name))


@register("excitation_net")
def build_excitation_net(
    qim_width: int = 64,
    pitch_width: int = 48,
    embedding: int = 32,
    finds_speech: bool = True,
    lag_embedding: int = 16,
    qim_reads_lags: bool = True,
    variants: bool = True,
    fewest_carriers: int = 7,
    families: Families = G729_FAMILIES,
) -> keras.Model:
    """Takes uint8 `[batch, time, 10]`. Returns what `EvidencePooling` does, and `speech`, a logit for each frame.

    The defaults build the network of the preset `g729`.

    Args:
        finds_speech: False leaves that last output out, for clips that have no labels to train it.
        lag_embedding: The width of a learned vector for each frame's lags and gains, beside the search's features.
        qim_reads_lags: Give the search's features to the QIM stack too.
        variants: Weigh each family's variants apart.
        fewest_carriers, families: See `EvidencePooling`. Each family gets a stack of its own. One that is new to
            this model reads what the others do, and all of the frame's fields.
    """
    frames = payload_input(G729)
    fields = UnpackFrames(name="unpack")(frames)
    mask = FrameMask(name="parity")(fields)
    lsf = DecodeLsf(name="lsf")(fields)
    envelope, change = LsfFeatures(name="envelope")(fields, lsf)
    lags, gains = PitchFeatures(name="pitch_search")(fields, lsf)

    # A substitution pushes the track of frequencies in a direction that the index tells: look for that push.
    track = Neighbours(range(-2, 6), name="track")(change * mask)
    push = layers.Dense(3 * embedding, name="push")(track) * _embedded(fields, embedding, "direction")
    learned = [pitch_vector(fields, lag_embedding, fine=True)] if lag_embedding else []
    searched = [lags] if qim_reads_lags else []
    qim_features = layers.Concatenate()([envelope, gains, push, _embedded(fields, embedding, "index"), *searched])
    pitch_features = layers.Concatenate()([lags, gains, *learned])

    # Each stack's input, width and name
    designed = {"qim": (qim_features, qim_width, "qim"), "pitch": (pitch_features, pitch_width, "pitch")}
    families, evidence = families if variants else without_variants(families), []
    for number, (family, its_variants) in enumerate(families.items()):
        if family in designed:
            features, width, name = designed[family]
        else:
            everything = [qim_features, pitch_features, frame_vector(fields, embedding, f"family{number}_index")]
            features, width, name = layers.Concatenate()(everything), pitch_width, f"family{number}"
        evidence.append(residual_stack(features, mask, width, (1, 2, 4), name, len(its_variants)))
    speech = residual_stack(layers.Concatenate()([envelope, lags, gains]), mask, 16, (2, 6, 18), "speech")

    outputs = EvidencePooling(families, 1, fewest_carriers, name="pooling")(layers.Concatenate()(evidence), mask)
    if finds_speech:
        outputs["speech"] = ops.squeeze(speech, -1)
    return keras.Model(frames, outputs, name="excitation_net")
