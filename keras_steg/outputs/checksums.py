"""The hashes that tie a report or saved evidence to its inputs."""

from pathlib import Path

from keras_steg.presets.config import sha256


def checksum_or_cause(path: Path) -> str:
    """The file's SHA-256, or why there is none."""
    try:
        return sha256(path)
    except OSError as error:
        return f"can't be read: {error.strerror}"
