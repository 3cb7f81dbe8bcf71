"""The LSB detector: evidence from each sample's two-sided prediction residual."""

import keras
from keras import layers, ops

from keras_steg.codecs import CODECS
from keras_steg.data.labels import Families, variant_columns
from keras_steg.layers import ChangeFeatures, EvidencePooling, ResidualFeatures
from keras_steg.models.blocks import payload_input, residual_stack
from keras_steg.models.registry import register

LSB_FAMILIES: Families = {"lsb": ["lsb"]}


@register("residual_net")
def build_residual_net(
    codec: str = "pcmu",
    width: int = 32,
    finds_speech: bool = True,
    quick: bool = True,
    two_sided: bool = True,
    masks_robbed_bits: bool = True,
    families: Families = LSB_FAMILIES,
) -> keras.Model:
    """Takes `[batch, samples]`, and returns what `build_excitation_net` does. The defaults build the preset `pcmu`.

    Args:
        codec: `pcmu`, `pcma` or `pcm16`.
        width: Of the first of the two hidden layers that each sample passes through. LiteRT is quickest at 16 and 32.
        finds_speech: Adds the output `speech`.
        quick: Reads `ChangeFeatures` in place of `ResidualFeatures`, and halves the second hidden layer.
        two_sided, masks_robbed_bits: As for `ResidualFeatures`.
        families: Each gets an output. Training fills this in from its data.
    """
    payload, per_frame = payload_input(CODECS[codec]), CODECS[codec].steps_per_frame
    if quick:
        features, usable, bands = ChangeFeatures(codec, name="residuals")(payload)
    else:
        features, usable, bands = ResidualFeatures(codec, two_sided, masks_robbed_bits, name="residuals")(payload)
    hidden = layers.Dense(width, "relu", name="lsb_in")(features)
    hidden = layers.Dense(width // 2 if quick else width, "relu", name="lsb_hidden")(hidden)
    evidence = layers.Dense(len(variant_columns(families)), kernel_initializer="zeros", name="lsb_out")(hidden) * usable
    speech = residual_stack(bands, None, 32, (1, 3, 9, 18), "speech")

    outputs = EvidencePooling(families, per_frame, name="pooling")(evidence)
    if finds_speech:
        outputs["speech"] = ops.squeeze(speech, -1)
    return keras.Model(payload, outputs, name="residual_net")
