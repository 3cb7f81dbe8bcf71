"""The default G.729 detector: it undoes the codec first, then weighs each frame's evidence."""

import keras
from keras import KerasTensor, layers, ops

from keras_steg.codecs.catalogue import G729
from keras_steg.layers import (
    DecodeLsf,
    EvidencePooling,
    FrameMask,
    LsfFeatures,
    Neighbours,
    PitchFeatures,
    UnpackFrames,
)
from keras_steg.models.blocks import LSF_FIELDS, look_up, payload_input, residual_stack
from keras_steg.models.registry import register


def _embedded(fields: KerasTensor, width: int, name: str) -> KerasTensor:
    return layers.Concatenate()(look_up(fields, LSF_FIELDS, width, name))


@register("excitation_net")
def build_excitation_net(
    qim_width: int = 80, pitch_width: int = 48, embedding: int = 32, finds_speech: bool = True
) -> keras.Model:
    """Takes uint8 `[batch, time, 10]`. Returns what `EvidencePooling` does, and `speech`, a logit for each frame.

    `finds_speech=False` leaves that last output out, for clips that have no labels to train it.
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
    qim_features = layers.Concatenate()([envelope, gains, push, _embedded(fields, embedding, "index")])
    qim = residual_stack(qim_features, mask, qim_width, (1, 2, 4), "qim")
    pitch = residual_stack(layers.Concatenate()([lags, gains]), mask, pitch_width, (1, 2, 4), "pitch")
    speech = residual_stack(layers.Concatenate()([envelope, lags, gains]), mask, 16, (2, 6, 18), "speech")

    outputs = EvidencePooling(G729.methods, name="pooling")(layers.Concatenate()([qim, pitch]))
    return keras.Model(
        frames, outputs | ({"speech": ops.squeeze(speech, -1)} if finds_speech else {}), name="excitation_net"
    )
