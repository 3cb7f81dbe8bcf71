"""From the paths that a user names to the streams in them."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from keras_steg.errors import InputError
from keras_steg.formats.captures.capture import read_capture
from keras_steg.formats.captures.containers import Packets, read_packets
from keras_steg.formats.reading import read_streams
from keras_steg.formats.sources import file_chunks, pipe_chunks
from keras_steg.formats.stream import Stream

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Input:
    path: str
    streams: Iterator[Stream | None]  # raises InputError where reading fails
    live: bool = False


def _failing(path: str, cause: str) -> Input:
    def streams() -> Iterator[None]:
        yield None
        raise InputError(cause)

    return Input(path, streams())


def expand(paths: Iterable[str | os.PathLike]) -> Iterator[str | OSError]:
    """Folders become the files in them, at any depth, without hidden ones."""
    for path in (os.fsdecode(path) for path in paths):
        if path == STANDARD_INPUT or not Path(path).is_dir():
            yield path
            continue
        found: list[str | OSError] = []
        for folder, subfolders, names in os.walk(path, onerror=found.append):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            found += [str(file) for file in files if file.is_file() or not file.exists()]
        yield from found or [OSError(0, "the folder holds no files", path)]


def _first_time(path: str) -> float:
    with suppress(InputError):
        for packets in read_packets(file_chunks(Path(path))):
            if len(packets.times):
                return float(packets.times[0])
    return float("inf")


@dataclass
class Reader:
    payload_types: Mapping[int, str] = field(default_factory=dict)  # RTP's, where SDP doesn't name them
    join: bool = False  # the files are pieces of one capture
    progress: Callable[[int], None] = lambda done: None  # gets the bytes read so far
    stop: threading.Event = field(default_factory=threading.Event)  # ends reading early, keeping what is known
    folder: Path = Path()  # where relative paths begin
    _bytes_read: int = 0

    def inputs(self, paths: Sequence[str | OSError]) -> Iterator[Input]:
        pieces = []
        for path in paths:
            if isinstance(path, OSError):
                yield _failing(path.filename, str(path.strerror))
            elif self.stop.is_set():
                yield _failing(path, "the scan was interrupted before this input and those after it")
                return
            elif path == STANDARD_INPUT:
                chunks = pipe_chunks(sys.stdin.fileno(), self.stop)
                yield Input(path, read_streams(chunks, path, self.payload_types, live=True), live=True)
            elif self.join:
                pieces.append(path)
            else:
                yield Input(path, read_streams(self._chunks(path), path, self.payload_types))
        if pieces:
            yield from self._joined(sorted(pieces, key=_first_time))

    def _chunks(self, path: str) -> Iterator[bytes]:
        for chunk in file_chunks(self.folder / path):
            yield chunk
            self._bytes_read += len(chunk)
            self.progress(self._bytes_read)
            if self.stop.is_set():
                raise InputError("the scan was interrupted before the end of this file")

    def _joined(self, paths: list[str]) -> Iterator[Input]:
        failures = []

        def batches() -> Iterator[Packets]:
            for path in paths:
                try:
                    yield from read_packets(self._chunks(path))
                except InputError as error:
                    failures.append(_failing(path, str(error)))

        yield Input(paths[0], read_capture(batches(), self.payload_types))
        yield from failures
