"""What an exported model and its clients agree on."""

import re
from enum import IntEnum
from pathlib import Path

from keras_steg.presets.config import WEIGHTS, PresetConfig

SERVING_RELEASE = "2.21.0"
MAX_SECONDS = 60
MAX_PAYLOADS = 4096  # in one request, and in one batch of requests
DEFAULT, DENSE, DETAILED = "serving_default", "dense", "detailed"


class Status(IntEnum):
    SCORED = 0
    EMPTY = 1
    NOT_WHOLE_FRAMES = 2
    FAILS_PARITY = 3
    TOO_LONG = 4
    TOO_SHORT = 5
    ENCRYPTED = 6


def model_name(folder: Path) -> str:
    """A folder's name, in letters that a URL and a config file can hold."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", folder.resolve().name)


def identity(config: PresetConfig) -> str:
    """The `detailed` signature returns this, so that a client's thresholds never meet another model's scores."""
    return f"{config.codec}:{config.sha256[WEIGHTS]}"
