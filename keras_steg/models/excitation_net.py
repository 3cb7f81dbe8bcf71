"""The default G.729 detector: it undoes the codec first, then weighs each frame's evidence."""

import keras
from keras import KerasTensor, layers, ops

from keras_steg.codecs.catalogue import G729, G729_VARIANTS
from keras_steg.layers import (
    DecodeLsf,
    EvidencePooling,
    FrameMask,
    LsfFeatures,
    Neighbours,
    PitchFeatures,
    UnpackFrames,
)
from keras_steg.models.blocks import LSF_FIELDS, look_up, payload_input, pitch_vector, residual_stack
from keras_steg.models.registry import register


def _embedded(fields: KerasTensor, width: int, name: str) -> KerasTensor:
    return layers.Concatenate()(look_up(fields, LSF_FIELDS, width, name))


@register("excitation_net")
def build_excitation_net(
    qim_width: int = 80,
    pitch_width: int = 48,
    embedding: int = 32,
    finds_speech: bool = True,
    lag_embedding: int = 0,
    qim_reads_lags: bool = False,
    variants: bool = False,
    fewest_carriers: int = 0,
) -> keras.Model:
    """Takes uint8 `[batch, time, 10]`. Returns what `EvidencePooling` does, and `speech`, a logit for each frame.

    Args:
        finds_speech: False leaves that last output out, for clips that have no labels to train it.
        lag_embedding: The width of a learned vector for each frame's lags and gains, beside the search's features.
        qim_reads_lags: Give the search's features to the QIM stack too.
        variants: Weigh `pitch` and `pitch-parity` apart, which needs clips of both.
        fewest_carriers: See `EvidencePooling`.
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
    qim = residual_stack(qim_features, mask, qim_width, (1, 2, 4), "qim")
    methods, pitch_features = G729_VARIANTS if variants else G729.methods, layers.Concatenate()([lags, gains, *learned])
    pitch = residual_stack(pitch_features, mask, pitch_width, (1, 2, 4), "pitch", len(methods) - 1)
    speech = residual_stack(layers.Concatenate()([envelope, lags, gains]), mask, 16, (2, 6, 18), "speech")

    outputs = EvidencePooling(methods, 1, fewest_carriers, name="pooling")(layers.Concatenate()([qim, pitch]), mask)
    return keras.Model(
        frames, outputs | ({"speech": ops.squeeze(speech, -1)} if finds_speech else {}), name="excitation_net"
    )
