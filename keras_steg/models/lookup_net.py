"""The fast G.729 detector: learned tables and a few small products, with no signal rebuilt."""

import keras
from keras import KerasTensor, layers, ops

from keras_steg.codecs.catalogue import G729, G729_VARIANTS
from keras_steg.layers import DecodeLsf, EvidencePooling, FrameMask, LsfChange, Neighbours, UnpackFrames
from keras_steg.models.blocks import LSF_FIELDS, look_up, payload_input, pitch_vector
from keras_steg.models.registry import register


@register("lookup_net")
def build_lookup_net(
    width: int = 32,
    finds_speech: bool = True,
    fine_codes: bool = False,
    variants: bool = False,
    fewest_carriers: int = 0,
) -> keras.Model:
    """Takes and returns what `build_excitation_net` does. `fine_codes` reads the lags through more and wider tables."""
    frames = payload_input(G729)
    fields = UnpackFrames(name="unpack")(frames)
    mask = FrameMask(name="parity")(fields)

    def convolve(x: KerasTensor, offsets: tuple[int, ...], units: int, name: str) -> KerasTensor:
        return layers.Dense(units, name=name)(Neighbours(offsets, name=f"{name}_context")(x * mask))

    change = LsfChange(name="change")(DecodeLsf(name="lsf")(fields))
    direction = layers.Add()(look_up(fields, LSF_FIELDS, width, "direction"))
    push = convolve(change, (-1, 0, 1, 2, 3), width, "push") * direction
    pitch = pitch_vector(fields, width if fine_codes else width // 2, fine_codes)

    x = layers.Dense(width, "relu", name="mix")(layers.Concatenate()([push, change, pitch]))
    x = layers.ReLU()(x + convolve(x, (-1, 0, 1), width, "near"))
    methods = G729_VARIANTS if variants else G729.methods
    evidence = layers.Dense(len(methods), kernel_initializer="zeros", name="evidence_out")(x) * mask
    speech = layers.Dense(4, "relu", name="speech_in")(x)
    speech = layers.ReLU()(convolve(speech, (-12, -4, 0, 4, 12), 8, "speech_conv"))
    speech = ops.squeeze(layers.Dense(1, name="speech_out")(speech), -1)

    outputs = EvidencePooling(methods, 1, fewest_carriers, name="pooling")(evidence, mask)
    return keras.Model(frames, outputs | ({"speech": speech} if finds_speech else {}), name="lookup_net")
