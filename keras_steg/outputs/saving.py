"""Keeps streams' payloads on disk until their verdicts are known, and saves the flagged ones."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from keras_steg.atomic import DRAFT_PREFIX
from keras_steg.codecs import CODECS
from keras_steg.formats.events import Audio, Stream
from keras_steg.scanning.records import Result


def _suffix(stream: Stream) -> str | None:
    """None for a stream that a bare file of its codec can't hold."""
    codec = CODECS.get(stream.codec or "")
    is_whole = codec and not stream.missing_fields and stream.sample_rate == codec.clock_rate
    return codec.suffixes[0] if codec and is_whole and codec.suffixes else None


class Saver:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._spool = folder, TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX)

    def __enter__(self) -> "Saver":
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.cleanup()

    def _draft(self, stream: Stream) -> Path:
        return Path(self._spool.name, str(stream.id))

    def keep(self, stream: Stream, audio: Audio) -> None:
        if _suffix(stream):
            with self._draft(stream).open("ab") as file:
                file.write(audio.payload.tobytes())

    def settle(self, result: Result) -> Result:
        """Save or drop the result's stream. The reason then names the file, which never replaces another."""
        draft = self._draft(result.stream)
        if result.event == "alert" or not draft.exists():
            return result
        if result.verdict.verdict != "stego":
            draft.unlink()
            return result
        stem = re.sub(r"[^A-Za-z0-9]+", "_", f"{Path(result.path).stem[:60]} {result.stream.name or ''}").strip("_")
        numbers = (f"-{number}" if number > 1 else "" for number in count(1))
        names = (self._folder / f"{stem or 'stream'}{number}{_suffix(result.stream)}" for number in numbers)
        target = draft.rename(next(name for name in names if not name.exists() and not name.is_symlink()))
        return replace(result, verdict=replace(result.verdict, reason=f"{result.verdict.reason}; saved as {target}"))
