"""One training run, from clips to a preset."""

import inspect
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from keras_steg.atomic import write_bytes
from keras_steg.codecs import Codec
from keras_steg.data.clips import Clips
from keras_steg.data.labels import Families, families_of
from keras_steg.errors import InputError
from keras_steg.layers.backend import ON_TENSORFLOW
from keras_steg.models.migration import still_accepted
from keras_steg.models.registry import architecture
from keras_steg.presets.config import PresetConfig, preset_folder, read_config
from keras_steg.presets.model_input import ModelInput
from keras_steg.presets.windowing import default_weighting, default_windowing
from keras_steg.training import covers
from keras_steg.training.fit import CHECKPOINT, Loop, fit
from keras_steg.training.fit_svm import fit_svm
from keras_steg.training.outputs import kept_outputs, named_families, pooled_families
from keras_steg.training.preset import load_model, load_network, write_preset
from keras_steg.training.provenance import provenance
from keras_steg.training.settings import CALIBRATION_CLIPS, Settings
from keras_steg.training.visibility import check_visible

_THRESHOLDS_ORIGIN = "the validation covers, which training didn't see"


def _has_nonspeech(clips: Clips) -> bool:
    return bool((clips.manifest["content"] == "nonspeech").any())


def _storable(value: Any) -> bool:
    try:
        json.dumps(value)
    except TypeError:
        return False
    return True


def _inherited(settings: Settings, start: PresetConfig, families: Families) -> dict[str, Any]:
    """The arguments of the preset to start from, with any families that are new to it."""
    if start.builder != settings.model:
        raise InputError(f"preset {settings.start_from}: its model is {start.builder}, not {settings.model}")
    arguments = still_accepted(start.builder, start.arguments or {})
    if "families" in arguments:
        arguments["families"] = arguments["families"] | {
            name: own for name, own in families.items() if name not in start.families
        }
    return arguments


def _arguments(settings: Settings, clips: Clips, start: PresetConfig | None) -> dict[str, Any]:
    """All of the builder's. The user's come first, then those of the preset to start from, the data's, the defaults."""
    accepted = inspect.signature(architecture(settings.model).build).parameters
    if unknown := set(settings.arguments) - set(accepted):
        raise InputError(f"{settings.model} has no argument {min(unknown)!r}: it takes {', '.join(accepted)}")
    arguments = {name: one.default for name, one in accepted.items() if _storable(one.default)}
    families = families_of(clips.methods, clips.codec.name)
    if "families" in accepted:
        arguments["families"] = families
    if "finds_speech" in accepted and not _has_nonspeech(clips):
        arguments["finds_speech"] = False  # scanning then asks the shipped preset
    if "finds_matching" in accepted and set(clips.methods) <= families.keys():
        arguments["finds_matching"] = False  # the plain methods alone can't teach it
    if "finds_bits" in accepted and clips.marks is None:
        arguments["finds_bits"] = False  # it learns from the frames that are known to be clean
    if start:
        arguments |= _inherited(settings, start, families)
    arguments |= settings.arguments
    if "codec" in accepted:
        arguments["codec"] = clips.codec.name
    if "steps" in accepted:
        if len(set(settings.seconds)) > 1:
            raise InputError(f"{settings.model} is trained for one window length, not for {settings.seconds}")
        arguments["steps"] = clips.codec.steps(settings.seconds[0])
    return arguments


class _Origin(NamedTuple):
    """As a `PresetConfig` has them."""

    builder: str
    arguments: dict[str, Any] | None
    fields: tuple[str, ...]


def _origin(settings: Settings, clips: Clips, start: PresetConfig | None) -> _Origin:
    """A preset is fine-tuned as it is stored, unless the arguments or the data ask its builder for another network."""
    if start and start.arguments is None:
        if settings.arguments:
            raise InputError(f"preset {settings.start_from}: was trained with plain Keras, so it takes no --arguments")
        return _Origin(start.builder, None, start.fields)
    arguments = _arguments(settings, clips, start)
    if start and start.arguments and not settings.arguments:
        as_stored = json.loads(json.dumps(arguments))  # tuples become lists
        if all(start.arguments.get(name, value) == value for name, value in as_stored.items()):
            return _Origin(start.builder, start.arguments, start.fields)
    return _Origin(settings.model, arguments, architecture(settings.model).fields_read(arguments, clips.codec))


def _new_model(settings: Settings, origin: _Origin, start: PresetConfig | None, codec: Codec) -> Any:
    if start and origin.arguments is start.arguments:
        model = load_network(preset_folder(str(settings.start_from)))
    else:
        model = architecture(origin.builder).build(**origin.arguments or {})
    if isinstance(model, keras.Model):
        wanted = ModelInput.taking(model.input.dtype, codec)
        if (model.input.dtype, model.input.shape[2:]) != (wanted.dtype, wanted.step_shape):
            raise InputError(
                f"{origin.builder} takes {model.input.dtype} {model.input.shape}, which {codec.name} is not"
            )
    return model


def _describe(model: Any, settings: Settings, origin: _Origin, clips: Clips) -> PresetConfig:
    steps, outputs = model.input.shape[1] if isinstance(model, keras.Model) else None, kept_outputs(model, clips)
    families = named_families(model, clips)
    if not families and "timeline" in outputs:
        unknown = [family for family in families_of(clips.methods, clips.codec.name) if family not in outputs]
        raise InputError(f"{origin.builder} has no output for {', '.join(unknown)}: give its builder `families`")
    if missing := [name for name in origin.fields if name not in clips.fields]:
        raise InputError(f"{origin.builder} needs fields that the files lack: {' '.join(missing)}")
    if steps and {clips.codec.steps(seconds) for seconds in settings.seconds} != {steps}:
        raise InputError(
            f"{origin.builder} takes only windows of {steps * clips.codec.step_seconds:g} s: see --seconds"
        )
    return PresetConfig(
        codec=clips.codec.name,
        **origin._asdict(),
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


def _freeze(preset: str, model: keras.Model) -> list[keras.Layer]:
    """So that new families can be learnt beside the preset's, which stay as they are. Returns the layers it froze."""
    shapes = {layer.name: [weight.shape for weight in layer.weights] for layer in load_model(preset).layers}
    frozen = [layer for layer in model.layers if layer.trainable_weights and layer.name in shapes]
    for layer in frozen:
        if shapes[layer.name] != [weight.shape for weight in layer.weights]:
            raise InputError(f"preset {preset}: can't be frozen, as the new families need its layer {layer.name}")
        layer.trainable = False
    if not model.trainable_weights:
        raise InputError(f"preset {preset}: has every layer already, so --freeze would leave nothing to train")
    return frozen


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
    start = read_config(preset_folder(settings.start_from)) if settings.start_from else None
    run, origin, loop = Path(run), _origin(settings, clips, start), Loop(settings.distribute)
    keras.utils.set_random_seed(settings.seed)
    with loop.scope():
        model = _new_model(settings, origin, start, clips.codec)
        teacher = load_model(settings.teacher) if settings.teacher else None
    config = _describe(model, settings, origin, clips)
    check_visible(clips, config.builder, config.fields)
    _claim(run, config.recipe)
    if not (preset := run / "preset").exists():
        config = replace(config, recipe=config.recipe | {"provenance": provenance(settings, clips)})
        if settings.start_from:
            _start_from(settings.start_from, model)
        frozen = _freeze(settings.freeze, model) if settings.freeze else []
        if isinstance(model, keras.Model):
            fit(model, clips, validation, settings, run, teacher, loop)
            if not ON_TENSORFLOW:
                return run / CHECKPOINT
        else:
            fit_svm(model, clips, settings)
        for layer in frozen:  # the preset's architecture would keep them frozen
            layer.trainable = True
        if loop.is_chief:
            write_preset(model, config, preset, covers.of_clips(validation, calibration_clips), _THRESHOLDS_ORIGIN)
        loop.wait_for_all()
    return preset
