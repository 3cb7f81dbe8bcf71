"""Keeps streams' payloads on disk until their verdicts are known, and saves the flagged ones."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from keras_steg.atomic import DRAFT_PREFIX
from keras_steg.formats.stream import Stream
from keras_steg.formats.suffixes import SUFFIX_OF_CODEC
from keras_steg.scanning.records import Result


class Saver:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._spool = folder, TemporaryDirectory(dir=folder, prefix=DRAFT_PREFIX)

    def __enter__(self) -> "Saver":
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.cleanup()

    def _draft(self, stream: Stream) -> Path:
        return Path(self._spool.name, str(id(stream)))

    def keep(self, stream: Stream) -> None:
        with self._draft(stream).open("ab") as file:
            file.writelines(segment.payload.tobytes() for segment in stream.segments)

    def settle(self, result: Result) -> Result:
        """Save or drop the result's stream. The reason then names the file, which never replaces another."""
        if result.event == "alert":
            return result
        draft = self._draft(result.stream)
        if result.verdict.verdict != "stego" or result.stream.fields != Stream.fields:
            draft.unlink(missing_ok=True)
            return result
        stem = re.sub(r"[^A-Za-z0-9]+", "_", f"{Path(result.path).stem[:60]} {result.stream.name or ''}").strip("_")
        suffix = SUFFIX_OF_CODEC[str(result.stream.codec)]
        names = (
            self._folder / f"{stem or 'stream'}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1)
        )
        target = draft.rename(next(name for name in names if not name.exists()))
        return replace(result, verdict=replace(result.verdict, reason=f"{result.verdict.reason}; saved as {target}"))
