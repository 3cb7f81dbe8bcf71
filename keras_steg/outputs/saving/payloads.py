"""Keeps streams' frames or samples on disk until their verdicts are known, and saves the flagged ones."""

from pathlib import Path

from keras_steg.codecs import CODECS
from keras_steg.formats.events import Audio, Stream
from keras_steg.outputs.saving.folder import Folder, safe_stem
from keras_steg.scanning.records import Result

_LONGEST_INPUT_NAME = 60


def _suffix(stream: Stream) -> str | None:
    """None for a stream that a bare file of its codec can't hold."""
    codec = CODECS.get(stream.codec or "")
    is_whole = codec and not stream.missing_fields and stream.sample_rate == codec.clock_rate
    return codec.suffixes[0] if codec and is_whole and codec.suffixes else None


def stem_for(path: str, name: str | None) -> str:
    """Of the files about something with that name in that input."""
    return safe_stem(f"{Path(path).stem[:_LONGEST_INPUT_NAME]} {name or ''}")


class Payloads:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def _draft(self, stream: Stream) -> Path:
        return self._folder.drafts / str(stream.id)

    def keep(self, stream: Stream, audio: Audio) -> None:
        if _suffix(stream):
            with self._draft(stream).open("ab") as file:
                file.write(audio.payload.tobytes())

    def settle(self, result: Result) -> Path | None:
        """Saves or drops the result's stream, and returns its file."""
        draft, suffix = self._draft(result.stream), _suffix(result.stream)
        if result.verdict.verdict == "stego" and suffix and draft.exists():
            return self._folder.place(draft, stem_for(result.path, result.stream.name), suffix)
        draft.unlink(missing_ok=True)
        return None
