"""Keeps streams' frames or samples on disk until their verdicts are known, and saves the flagged ones."""

from pathlib import Path

from keras_steg.codecs import CODECS
from keras_steg.formats.events import Audio, Stream
from keras_steg.outputs.saving.folder import Folder, safe_stem
from keras_steg.outputs.saving.spool import Spool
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
    def __init__(self, folder: Folder, spool: Spool) -> None:
        self._folder, self._spool = folder, spool

    def keep(self, stream: Stream, audio: Audio) -> None:
        if _suffix(stream) and len(audio.payload):
            self._spool.add_audio(stream.id, audio.payload.tobytes())

    def settle(self, result: Result) -> Path | None:
        """Saves or drops the result's stream, and returns its file."""
        saved = self._save(result) if result.verdict.verdict == "stego" else None
        self._spool.drop_audio(result.stream.id)
        return saved

    def _save(self, result: Result) -> Path | None:
        stream, draft = result.stream, self._folder.drafts / "payload"
        with draft.open("wb") as file:
            file.writelines(self._spool.audio(stream.id))
        suffix = _suffix(stream) if draft.stat().st_size else None
        return self._folder.place(draft, stem_for(result.path, stream.name), suffix) if suffix else None
