"""One training run, from clips to a preset."""

import inspect
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_steg.atomic import write_bytes
from keras_steg.data.clips import Clips
from keras_steg.data.labels import families_of
from keras_steg.errors import InputError
from keras_steg.layers.backend import ON_TENSORFLOW
from keras_steg.models.registry import architecture
from keras_steg.presets.config import PresetConfig, preset_folder, read_config
from keras_steg.presets.windowing import default_weighting, default_windowing
from keras_steg.training.fit import CHECKPOINT, Loop, fit
from keras_steg.training.fit_svm import fit_svm
from keras_steg.training.outputs import kept_outputs, named_families, pooled_families
from keras_steg.training.preset import build_model, load_model, write_preset
from keras_steg.training.settings import CALIBRATION_CLIPS, Settings
from keras_steg.training.visibility import check_visible


def _has_nonspeech(clips: Clips) -> bool:
    return bool((clips.manifest["content"] == "nonspeech").any())


def _storable(value: Any) -> bool:
    try:
        json.dumps(value)
    except TypeError:
        return False
    return True


def _arguments(settings: Settings, clips: Clips) -> dict[str, Any]:
    """All of the builder's. The user's come first, then those of the preset to start from, the data's, the defaults."""
    accepted = inspect.signature(architecture(settings.model).build).parameters
    if unknown := set(settings.arguments) - set(accepted):
        raise InputError(f"{settings.model} has no argument {min(unknown)!r}: it takes {', '.join(accepted)}")
    arguments = {name: one.default for name, one in accepted.items() if _storable(one.default)}
    if "families" in accepted:
        arguments["families"] = families_of(clips.methods)
    if "finds_speech" in accepted and not _has_nonspeech(clips):
        arguments["finds_speech"] = False  # scanning then asks the shipped preset
    if "finds_matching" in accepted and set(clips.methods) <= families_of(clips.methods).keys():
        arguments["finds_matching"] = False  # the plain methods alone can't teach it
    if settings.start_from:
        start = read_config(preset_folder(settings.start_from))
        if start.builder != settings.model:
            raise InputError(f"preset {settings.start_from}: its model is {start.builder}, not {settings.model}")
        arguments |= start.arguments
        if "families" in start.arguments:
            added = {name: own for name, own in families_of(clips.methods).items() if name not in start.families}
            arguments["families"] = start.arguments["families"] | added
    arguments |= settings.arguments
    if "codec" in accepted:
        arguments["codec"] = clips.codec.name
    if "steps" in accepted:
        if len(set(settings.seconds)) > 1:
            raise InputError(f"{settings.model} is trained for one window length, not for {settings.seconds}")
        arguments["steps"] = clips.codec.steps(settings.seconds[0])
    return arguments


def _fields_read(settings: Settings, clips: Clips) -> tuple[str, ...]:
    declared = architecture(settings.model).fields
    fields = declared if declared and clips.codec.fields else clips.codec.fields
    if missing := [name for name in fields if name not in clips.fields]:
        raise InputError(f"{settings.model} needs fields that the files lack: {' '.join(missing)}")
    return fields


def _describe(model: Any, settings: Settings, arguments: dict[str, Any], clips: Clips) -> PresetConfig:
    steps, outputs = model.input.shape[1] if isinstance(model, keras.Model) else None, kept_outputs(model, clips)
    families = named_families(model, clips)
    if not families and "timeline" in outputs:
        unknown = [family for family in families_of(clips.methods) if family not in outputs]
        raise InputError(f"{settings.model} has no output for {', '.join(unknown)}: give its builder `families`")
    return PresetConfig(
        codec=clips.codec.name,
        builder=settings.model,
        arguments=arguments,
        fields=_fields_read(settings, clips),
        steps=steps,
        outputs=outputs,
        families=tuple(families),
        windowing=default_windowing(clips.codec, steps, outputs),
        weighting=default_weighting(clips.codec),
        recipe={"training": asdict(settings), "data": clips.recipe},
    )


def _start_from(preset: str, model: keras.Model) -> None:
    """A model that has grown takes the weights of those layers that kept their names and shapes.

    A Dense layer that has gained inputs gives them weights of 0, and so computes at first what it did before.
    """
    start = load_model(preset)
    if [weight.shape for weight in start.weights] == [weight.shape for weight in model.weights]:
        model.set_weights(start.get_weights())
        return
    learnt = {layer.name: layer.get_weights() for layer in start.layers}
    for layer in model.layers:
        values = learnt.get(layer.name, [])
        if values and isinstance(layer, keras.layers.Dense) and pooled_families(start) == pooled_families(model):
            values[0] = np.pad(values[0], [(0, max(layer.kernel.shape[0] - len(values[0]), 0)), (0, 0)])
        if [value.shape for value in values] == [weight.shape for weight in layer.weights]:
            layer.set_weights(values)


def _freeze(preset: str, model: keras.Model) -> None:
    """So that new families can be learnt beside those of the preset, which stay exactly as they are."""
    shapes = {layer.name: [weight.shape for weight in layer.weights] for layer in load_model(preset).layers}
    for layer in model.layers:
        if layer.weights and layer.name in shapes:
            if shapes[layer.name] != [weight.shape for weight in layer.weights]:
                raise InputError(f"preset {preset}: can't be frozen, as the new families need its layer {layer.name}")
            layer.trainable = False
    if not model.trainable_weights:
        raise InputError(f"preset {preset}: has every layer already, so --freeze would leave nothing to train")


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
    if settings.freeze and not settings.start_from:
        raise InputError("--freeze needs --start_from, which gives the weights to keep")
    run, arguments, loop = Path(run), _arguments(settings, clips), Loop(settings.distribute)
    keras.utils.set_random_seed(settings.seed)
    with loop.scope():
        model = build_model(settings.model, arguments, clips.codec)
        teacher = load_model(settings.teacher) if settings.teacher else None
    config = _describe(model, settings, arguments, clips)
    check_visible(clips, settings.model, config.fields)
    _claim(run, config.recipe)
    if not (preset := run / "preset").exists():
        if settings.start_from:
            _start_from(settings.start_from, model)
            if settings.freeze:
                _freeze(settings.freeze, model)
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
