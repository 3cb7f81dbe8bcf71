"""Between a trained model and its preset folder."""

import io
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np

from keras_steg.atomic import staged
from keras_steg.codecs import CODECS, Codec
from keras_steg.data.clips import Clips
from keras_steg.errors import InputError
from keras_steg.models.registry import architecture
from keras_steg.presets import config as presets
from keras_steg.presets.card import write_card
from keras_steg.presets.config import PresetConfig
from keras_steg.presets.detector import Detector
from keras_steg.presets.thresholds import Thresholds
from keras_steg.scanning import calibration
from keras_steg.training.outputs import with_family_outputs

_LOG = logging.getLogger(__name__)


def build_model(builder: str, arguments: dict[str, Any], codec: Codec) -> Any:
    model = architecture(builder).build(**arguments)
    if isinstance(model, keras.Model) and (model.input.dtype, model.input.shape[2:]) != (codec.dtype, codec.step_shape):
        raise InputError(f"{builder} takes {model.input.dtype} {model.input.shape}, which {codec.name} is not")
    return model


def load_model(preset: str | Path) -> Any:
    """A preset as a Keras model, to fine-tune or inspect; or an SVM baseline."""
    folder = presets.preset_folder(preset)
    config = presets.read_config(folder)
    model = build_model(config.builder, config.arguments, CODECS[config.codec])
    if isinstance(model, keras.Model):
        model.load_weights(folder / presets.WEIGHTS)
        return with_family_outputs(model, config.families)
    with np.load(folder / presets.ARRAYS) as arrays:
        model.arrays = dict(arrays)
    return model


def _calibrate(detector: Detector, validation: Clips, most: int) -> Thresholds:
    covers = validation.where(validation.manifest["label"] == 0)
    covers = covers.where(covers.manifest.index % -(-len(covers.manifest) // most) == 0)
    whole_frames = set(covers.codec.fields) <= set(covers.fields)
    clips = zip(covers.manifest["talker"], covers.payloads(), strict=True)
    streams = [calibration.CleanStream(talker, [payload], whole_frames) for talker, payload in clips]
    thresholds = calibration.calibrate(detector, streams, settle=True)
    if thresholds.false_alarm_rate > calibration.DEFAULT_FALSE_ALARM_RATE:
        shown = 100 * thresholds.false_alarm_rate
        _LOG.warning("The validation covers only show a false-alarm rate of %g %%; see `keras-steg calibrate`.", shown)
    return thresholds


def _save_weights(model: keras.Model, path: Path) -> None:
    """Keras's file, without the empty groups of layers that have no weights. They would take a quarter of it."""
    model.save_weights(path)
    with h5py.File(io.BytesIO(path.read_bytes())) as full, h5py.File(path, "w", libver="v108") as compact:

        def copy(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset):
                compact[name] = item[()]

        full.visititems(copy)


def write_preset(model: Any, config: PresetConfig, validation: Clips, folder: Path, calibration_clips: int) -> None:
    """Thresholds are set on at most `calibration_clips` of the validation covers."""
    with staged(folder) as draft:
        draft.mkdir()
        if isinstance(model, keras.Model):
            from keras_steg.training.convert import to_litert  # the one step that needs TensorFlow

            # A fresh model leaves the optimizer's state behind.
            uncompiled = build_model(config.builder, config.arguments, validation.codec)
            uncompiled.set_weights(model.get_weights())
            _save_weights(uncompiled, draft / presets.WEIGHTS)
            converted = to_litert(with_family_outputs(uncompiled, config.families), config.outputs)
            (draft / presets.CONVERTED).write_bytes(converted)
            presets.write_config(draft, config)
            config = replace(config, thresholds=_calibrate(Detector(draft), validation, calibration_clips))
        else:
            np.savez_compressed(draft / presets.ARRAYS, **model.arrays)
        presets.write_config(draft, config)
        write_card(draft, config)
