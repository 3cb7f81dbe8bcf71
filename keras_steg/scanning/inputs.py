"""From the paths and open inputs that a user gives to the events of the streams in them."""

import io
import os
import stat
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from keras_steg.errors import InputError
from keras_steg.formats.captures.capture import Tap, read_capture
from keras_steg.formats.captures.containers import Packets, read_packets
from keras_steg.formats.events import Event
from keras_steg.formats.reading import read_events
from keras_steg.formats.sources import Source, pipe_chunks

STANDARD_INPUT = "-"
_FIRST_PACKET_BYTES = 2**20  # holds it, with the headers before it

Target = str | Source | OSError  # a path, an open input, or why a path can't be listed


@dataclass(frozen=True)
class Input:
    path: str
    events: Iterable[Event | None]  # None after each batch of a capture; raises InputError where reading fails
    live: bool = False
    is_interrupted: Callable[[], bool] = lambda: False  # whether reading has stopped before the input's end


def _failing(path: str, cause: str) -> Input:
    def events() -> Iterator[None]:
        yield None
        raise InputError(cause)

    return Input(path, events())


def status_of(path: str | os.PathLike | OSError) -> os.stat_result | None:
    """None for a path that can't be looked at. Reading it then gives the error."""
    with suppress(OSError, ValueError):
        return None if isinstance(path, OSError) else Path(path).stat()
    return None


def file_size(path: str | os.PathLike | OSError) -> int | None:
    """None for anything but a regular file."""
    status = status_of(path)
    return status.st_size if status and stat.S_ISREG(status.st_mode) else None


def _files_in(top: str) -> list[str | OSError]:
    """Linked folders are followed, each folder once, as a link may lead back up."""
    found: list[str | OSError] = []
    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=found.append, followlinks=True):
        status = status_of(folder)
        identity = (status.st_dev, status.st_ino) if status else folder
        if identity in visited:
            subfolders.clear()
            continue
        visited.add(identity)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for path in (str(Path(folder, name)) for name in sorted(names) if not name.startswith(".")):
            status = status_of(path)
            is_special = status and not stat.S_ISREG(status.st_mode)  # reading it might never end
            found.append(
                OSError(0, "is a pipe, a socket or a device: name it to read it", path) if is_special else path
            )
    return found


def expand(paths: Iterable[str | os.PathLike]) -> Iterator[str | OSError]:
    """Folders become the files in them, at any depth, without hidden ones."""
    for path in map(os.fsdecode, paths):
        status = None if path == STANDARD_INPUT else status_of(path)
        if status and stat.S_ISDIR(status.st_mode):
            yield from _files_in(path) or [OSError(0, "the folder holds no files", path)]
        else:
            yield path


def _name(target: str | Source) -> str:
    return target if isinstance(target, str) else target.name


@dataclass
class Reader:
    payload_types: Mapping[int, str] = field(default_factory=dict)  # RTP's, where SDP doesn't name them
    join: bool = False  # the files are pieces of one capture
    progress: Callable[[int], None] = lambda done: None  # gets the bytes read so far
    stop: threading.Event = field(default_factory=threading.Event)  # ends reading early, keeping what is known
    folder: Path = Path()  # where relative paths begin
    tap: Tap = None  # sees each batch of a capture's packets
    _bytes_read: int = 0
    _has_stopped: bool = False

    def inputs(self, targets: Sequence[Target]) -> Iterator[Input]:
        pieces: list[str | Source] = []
        for target in targets:
            if isinstance(target, OSError):
                yield _failing(target.filename, str(target.strerror))
            elif self.stop.is_set():
                yield _failing(_name(target), "the scan was interrupted before this input and those after it")
                return
            elif (source := self._source(target)).live:
                yield Input(_name(target), read_events(source, self.payload_types, self.tap), live=True)
            elif self.join:
                # Sorting reads each piece's start. A file can be opened again, but a pipe must be kept open.
                can_be_reopened = isinstance(target, str) and file_size(self.folder / target) is not None
                pieces.append(target if can_be_reopened else replace(source, name=_name(target)))
            else:
                yield self._input(_name(target), read_events(source, self.payload_types, self.tap))
        if pieces:
            yield from self._joined(sorted(pieces, key=self._first_time))

    def _input(self, path: str, events: Iterator[Event | None]) -> Input:
        return Input(path, events, is_interrupted=lambda: self._has_stopped)

    def _source(self, target: str | Source) -> Source:
        """Opens nothing until it is read."""
        if isinstance(target, Source):
            return target
        if target == STANDARD_INPUT:
            return Source(target, pipe_chunks(io.FileIO(sys.stdin.fileno(), closefd=False), self.stop), live=True)
        return Source.of_file(self.folder / target, self._advance)

    def _first_time(self, target: str | Source) -> float:
        with suppress(InputError):
            head = self._source(target).peek(lambda head: len(head) >= _FIRST_PACKET_BYTES)
            for packets in read_packets([head]):
                if len(packets.times):
                    return float(packets.times[0])
        return float("inf")

    def _advance(self, size: int) -> None:
        self._bytes_read += size
        self.progress(self._bytes_read)
        if self.stop.is_set():
            self._has_stopped = True
            raise InputError("the scan was interrupted before the end of this file")

    def _joined(self, targets: list[str | Source]) -> Iterator[Input]:
        failures = []

        def batches() -> Iterator[Packets]:
            for target in targets:
                try:
                    yield from read_packets(self._source(target).chunks())
                except InputError as error:
                    failures.append(_failing(_name(target), str(error)))
                    if self._has_stopped:
                        return

        yield self._input(_name(targets[0]), read_capture(batches(), self.payload_types, tap=self.tap))
        yield from failures
