"""The fast G.729 detector: learned tables and a few small products, with no signal rebuilt."""

import keras
from keras import KerasTensor, layers, ops

from keras_steg.codecs import G729
from keras_steg.data.labels import Families, variant_columns
from keras_steg.layers import DecodeLsf, EvidencePooling, FrameMask, LsfChange, Neighbours, UnpackFrames
from keras_steg.models.blocks import (
    G729_FAMILIES,
    LSF_FIELDS,
    frame_vector,
    look_up,
    payload_input,
    pitch_vector,
    without_variants,
)
from keras_steg.models.registry import register


@register("lookup_net")
def build_lookup_net(
    width: int = 32,
    finds_speech: bool = True,
    fine_codes: bool = True,
    variants: bool = True,
    fewest_carriers: int = 10,
    families: Families = G729_FAMILIES,
) -> keras.Model:
    """Takes and returns what `build_excitation_net` does. The defaults build the network of the preset `g729-fast`.

    `fine_codes` reads the lags through more and wider tables. For a family that is new to it, it reads all fields too.
    """
    frames = payload_input(G729)
    fields = UnpackFrames(name="unpack")(frames)
    mask = FrameMask(name="parity")(fields)

    def convolve(x: KerasTensor, offsets: tuple[int, ...], units: int, name: str) -> KerasTensor:
        return layers.Dense(units, name=name)(Neighbours(offsets, name=f"{name}_context")(x * mask))

    change = LsfChange(name="change")(DecodeLsf(name="lsf")(fields))
    direction = layers.Add()(look_up(fields, LSF_FIELDS, width, "direction"))
    push = convolve(change, (-1, 0, 1, 2, 3), width, "push") * direction
    pitch = pitch_vector(fields, width if fine_codes else width // 2, fine_codes)
    features = [push, change, pitch]
    if families.keys() - G729_FAMILIES.keys():
        features.append(frame_vector(fields, width, "frame_index"))

    x = layers.Dense(width, "relu", name="mix")(layers.Concatenate()(features))
    x = layers.ReLU()(x + convolve(x, (-1, 0, 1), width, "near"))
    families = families if variants else without_variants(families)
    evidence = layers.Dense(len(variant_columns(families)), kernel_initializer="zeros", name="evidence_out")(x) * mask
    speech = layers.Dense(4, "relu", name="speech_in")(x)
    speech = layers.ReLU()(convolve(speech, (-12, -4, 0, 4, 12), 8, "speech_conv"))
    speech = ops.squeeze(layers.Dense(1, name="speech_out")(speech), -1)

    outputs = EvidencePooling(families, 1, fewest_carriers, name="pooling")(evidence, mask)
    return keras.Model(frames, outputs | ({"speech": speech} if finds_speech else {}), name="lookup_net")
