"""The shard format: an `.npz` of clips laid end to end, with one row of the manifest for each."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keras_steg.atomic import staged
from keras_steg.errors import InputError

FORMAT_VERSION = 1
MANIFEST, RECIPE = "manifest.csv", "recipe.json"
# Bits of `marks`, one byte for each frame or sample. Neither SPEECH nor NOT_SPEECH means unknown.
CARRIER, SPEECH, NOT_SPEECH = 1, 2, 4


@dataclass(frozen=True)
class Clip:
    payload: np.ndarray
    marks: np.ndarray
    row: dict[str, Any]


def write_shard(path: Path, clips: Sequence[Clip]) -> None:
    rows, offset = [], 0
    for clip in clips:
        rows.append({"shard": path.name, "offset": offset, "length": len(clip.payload), **clip.row})
        offset += len(clip.payload)
    with staged(path) as draft:
        np.savez(
            draft,
            format_version=FORMAT_VERSION,
            payload=np.concatenate([clip.payload for clip in clips] or [np.zeros(0, np.uint8)]),
            marks=np.concatenate([clip.marks for clip in clips] or [np.zeros(0, np.uint8)]),
            rows=np.frombuffer(json.dumps(rows).encode(), np.uint8),
        )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with np.load(path) as shard:
            if (version := shard["format_version"]) > FORMAT_VERSION:
                raise InputError(f"format {version} is newer than this release reads ({FORMAT_VERSION})")
            yield shard
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise InputError(f"{path}: not a readable shard: {error}") from None


def read_rows(path: Path) -> list[dict[str, Any]]:
    with _opened(path) as shard:
        return json.loads(shard["rows"].tobytes())


def read_shard(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The payload and the marks."""
    with _opened(path) as shard:
        return shard["payload"], shard["marks"]
