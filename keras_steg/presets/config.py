"""The preset folder. Loading one runs no code from it: the builder is only a name, looked up in the registry."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from keras_steg.codecs.catalogue import CODECS
from keras_steg.errors import InputError

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("shipped")
CONFIG, WEIGHTS, CONVERTED, ARRAYS, CARD = "config.json", "model.weights.h5", "model.tflite", "arrays.npz", "README.md"


@dataclass(frozen=True)
class Thresholds:
    stream: float  # on a whole stream's score
    false_alarm_rate: float  # for each stream or window, that the thresholds were set for
    clean_rates: dict[str, float]  # by method: the embedding rate that a clean talker can seem to have
    windows: dict[str, float] = field(default_factory=dict)  # on `predict`'s `stego`, by length in seconds
    calibration: dict[str, Any] = field(default_factory=dict)  # what they were measured on
    allowance: float = 0.0  # of evidence for each frame at full rate: the bias that noise can give a clean stream


@dataclass(frozen=True)
class PresetConfig:
    codec: str
    builder: str
    arguments: dict[str, Any]
    fields: tuple[str, ...]  # of a G.729 frame, that the model reads
    steps: int | None  # the only window length that the model takes, if there is one
    recipe: dict[str, Any]
    thresholds: Thresholds | None = None
    sha256: dict[str, str] = field(default_factory=dict)  # by file name
    format_version: int = FORMAT_VERSION


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def shipped_presets() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG}"))


def preset_folder(preset: str | Path) -> Path:
    """A shipped preset's name, or a path; `./g729` is a folder even though `g729` is a name."""
    if isinstance(preset, str) and preset in shipped_presets():
        return SHIPPED / preset
    if not (Path(preset) / CONFIG).is_file():
        raise InputError(f"{preset}: neither a preset ({', '.join(shipped_presets())}) nor a folder with {CONFIG}")
    return Path(preset)


def read_config(folder: Path) -> PresetConfig:
    """Also checks the files against their checksums."""
    try:
        stored = json.loads((folder / CONFIG).read_bytes())
        if (version := stored["format_version"]) > FORMAT_VERSION:
            raise InputError(f"its format {version} is newer than this release reads ({FORMAT_VERSION})")
        thresholds = stored["thresholds"] and Thresholds(**stored["thresholds"])
        config = PresetConfig(**{**stored, "fields": tuple(stored["fields"]), "thresholds": thresholds})
        if config.codec not in CODECS:
            raise InputError(f"its codec {config.codec!r} is unknown")
        for name in (ARRAYS,) if ARRAYS in config.sha256 else (WEIGHTS, CONVERTED):
            if sha256(folder / name) != config.sha256[name]:
                raise InputError(f"{name} doesn't match its SHA-256 checksum")
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = error if isinstance(error, InputError | OSError) else f"{CONFIG} is malformed ({error!r})"
        raise InputError(f"preset {folder}: {cause}") from None
    return config


def write_config(folder: Path, config: PresetConfig) -> None:
    """Records the checksums of the model files that are in the folder."""
    checksums = {name: sha256(folder / name) for name in (WEIGHTS, CONVERTED, ARRAYS) if (folder / name).exists()}
    (folder / CONFIG).write_text(json.dumps(asdict(replace(config, sha256=checksums)), indent=1) + "\n")
