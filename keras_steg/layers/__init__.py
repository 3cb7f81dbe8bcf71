"""Keras layers that turn raw payloads into features, and evidence into scores."""

from keras_steg.layers.distillation import Distillation
from keras_steg.layers.frames import FrameMask, PitchLags, UnpackFrames
from keras_steg.layers.lookups import LsfChange, PitchCodes
from keras_steg.layers.lsf import DecodeLsf, LsfFeatures
from keras_steg.layers.pitch import PitchFeatures
from keras_steg.layers.pooling import EvidencePooling
from keras_steg.layers.samples import LogSpectrogram, ResidualFeatures, SpectrogramMasking
from keras_steg.layers.temporal import Neighbours

__all__ = [
    "DecodeLsf",
    "Distillation",
    "EvidencePooling",
    "FrameMask",
    "LogSpectrogram",
    "LsfChange",
    "LsfFeatures",
    "Neighbours",
    "PitchCodes",
    "PitchFeatures",
    "PitchLags",
    "ResidualFeatures",
    "SpectrogramMasking",
    "UnpackFrames",
]
