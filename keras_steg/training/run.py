"""One training run, from clips to a preset."""

import inspect
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras

from keras_steg.atomic import write_bytes
from keras_steg.data.clips import Clips
from keras_steg.errors import InputError
from keras_steg.layers.backend import ON_TENSORFLOW
from keras_steg.models.registry import architecture
from keras_steg.presets.config import PresetConfig, preset_folder, read_config
from keras_steg.training.fit import CHECKPOINT, Loop, fit
from keras_steg.training.fit_svm import fit_svm
from keras_steg.training.preset import build_model, load_model, write_preset
from keras_steg.training.settings import CALIBRATION_CLIPS, Settings


def _has_nonspeech(clips: Clips) -> bool:
    return bool((clips.manifest["content"] == "nonspeech").any())


def _describe(settings: Settings, clips: Clips) -> PresetConfig:
    chosen, arguments = architecture(settings.model), dict(settings.arguments)
    if settings.start_from:
        start = read_config(preset_folder(settings.start_from))
        if start.builder != settings.model:
            raise InputError(f"preset {settings.start_from}: its model is {start.builder}, not {settings.model}")
        arguments = start.arguments | arguments
    accepted = inspect.signature(chosen.build).parameters
    if unknown := set(arguments) - set(accepted):
        raise InputError(f"{settings.model} has no argument {min(unknown)!r}: it takes {', '.join(accepted)}")
    if "codec" in accepted:
        arguments["codec"] = clips.codec.name
    if "finds_speech" in accepted and not settings.start_from and not _has_nonspeech(clips):
        arguments.setdefault("finds_speech", False)  # scanning then asks the shipped preset
    if "steps" in accepted:
        if len(set(settings.seconds)) > 1:
            raise InputError(f"{settings.model} is trained for one window length, not for {settings.seconds}")
        arguments["steps"] = clips.codec.steps(settings.seconds[0])
    fields = chosen.fields if clips.codec.name == "g729" else ()
    if missing := [name for name in fields if name not in clips.fields]:
        raise InputError(f"{settings.model} needs fields that the files lack: {' '.join(missing)}")
    recipe = {"training": asdict(settings), "data": clips.recipe}
    return PresetConfig(clips.codec.name, settings.model, arguments, fields, arguments.get("steps"), recipe)


def _claim(run: Path, recipe: dict[str, Any]) -> None:
    record, described = run / "recipe.json", json.dumps(recipe, indent=1).encode()
    if record.exists() and record.read_bytes() != described:
        raise InputError(f"{run}: holds a run with other settings or data, which can't be resumed with these")
    write_bytes(record, described)


def train(
    settings: Settings, clips: Clips, validation: Clips, run: Path | str, calibration_clips: int = CALIBRATION_CLIPS
) -> Path:
    """Train, or resume, in the folder `run`. Returns the preset that is written there.

    Only TensorFlow converts a model for scanning, so under JAX this returns the last checkpoint.
    """
    run, config, loop = Path(run), _describe(settings, clips), Loop(settings.distribute)
    _claim(run, config.recipe)
    if not (preset := run / "preset").exists():
        keras.utils.set_random_seed(settings.seed)
        with loop.scope():
            model, teacher = build_model(config), load_model(settings.teacher) if settings.teacher else None
        if settings.start_from:
            model.set_weights(load_model(settings.start_from).get_weights())
        if isinstance(model, keras.Model):
            fit(model, clips, validation, settings, run, teacher, loop)
            if not ON_TENSORFLOW:
                return run / CHECKPOINT
        else:
            fit_svm(model, clips, settings)
        if loop.is_chief:
            write_preset(model, config, validation, preset, calibration_clips)
        loop.wait_for_all()
    return preset
