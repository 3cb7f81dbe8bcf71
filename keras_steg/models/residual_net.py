"""The LSB detector: evidence from each sample's two-sided prediction residual."""

import keras
from keras import layers, ops

from keras_steg.codecs import CODECS
from keras_steg.layers import EvidencePooling, ResidualFeatures
from keras_steg.models.blocks import payload_input, residual_stack
from keras_steg.models.registry import register


@register("residual_net")
def build_residual_net(codec: str = "pcmu", width: int = 32, finds_speech: bool = True) -> keras.Model:
    """Takes `[batch, samples]` of `pcmu`, `pcma` or `pcm16`, and returns what `build_excitation_net` does."""
    payload = payload_input(CODECS[codec])
    features, usable, bands = ResidualFeatures(codec, name="residuals")(payload)
    hidden = layers.Dense(width, "relu", name="lsb_hidden")(layers.Dense(width, "relu", name="lsb_in")(features))
    evidence = layers.Dense(1, kernel_initializer="zeros", name="lsb_out")(hidden) * usable
    speech = residual_stack(bands, None, 32, (1, 3, 9, 18), "speech")
    outputs = EvidencePooling(("lsb",), CODECS[codec].steps_per_frame, name="pooling")(evidence)
    return keras.Model(
        payload, outputs | ({"speech": ops.squeeze(speech, -1)} if finds_speech else {}), name="residual_net"
    )
