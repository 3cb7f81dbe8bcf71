"""An input's bytes, from a file or a live pipe, with any compression undone."""

import bz2
import gzip
import io
import lzma
import queue
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from keras_steg.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 4 * 2**20
MAX_COPIED_BYTES = 2**32  # of an audio file that is compressed or piped, and so must be copied to be read
_TICK_SECONDS = 0.2
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd", ".xz", ".bz2")
_READ_ERRORS = (OSError, ValueError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)


def _decompressed(raw: "io.BufferedReader[Any]") -> io.BufferedIOBase:
    head = raw.peek(10)
    return next((opener(raw) for signature, opener in _DECOMPRESSORS.items() if head.startswith(signature)), raw)


def _is_plain_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as raw:
        return _decompressed(raw) is raw


def _unreadable(error: Exception) -> InputError:
    return InputError(f"can't be read: {getattr(error, 'strerror', None) or error}")


def file_chunks(path: Path) -> Iterator[bytes]:
    chunk = bytearray()
    try:
        with path.open("rb") as raw:
            file = _decompressed(raw)
            while piece := file.read1(CHUNK_BYTES):  # read() would drop what came before a cut in a compressed file
                chunk += piece
                if len(chunk) >= CHUNK_BYTES:
                    yield bytes(chunk)
                    chunk.clear()
    except _READ_ERRORS as error:
        if chunk:
            yield bytes(chunk)
        raise _unreadable(error) from None
    yield bytes(chunk)


def pipe_chunks(descriptor: int, stop: threading.Event) -> Iterator[bytes]:
    """What has arrived, at once; an empty chunk now and then while nothing does."""
    arrived: queue.Queue[bytes] = queue.Queue(64)
    failures: list[Exception] = []

    def read() -> None:
        try:
            with io.BufferedReader(io.FileIO(descriptor, closefd=False)) as raw:
                pipe = _decompressed(raw)
                while piece := pipe.read1(2**16):
                    arrived.put(piece)
        except _READ_ERRORS as error:
            failures.append(error)
        finally:
            arrived.put(b"")

    threading.Thread(target=read, daemon=True).start()
    while True:
        stopping = stop.is_set()
        try:
            pieces = [arrived.get(timeout=_TICK_SECONDS)]
        except queue.Empty:
            pieces = []
        pieces += [arrived.get() for _ in range(arrived.qsize())]
        yield b"".join(pieces)
        if stopping or pieces[-1:] == [b""]:
            break
    if failures:
        raise _unreadable(failures[0])


@dataclass
class Source:
    """Can be read once: as `chunks`, as `pieces`, as a `whole`, or as a `seekable` file."""

    name: str
    unread: Iterator[bytes]
    path: Path | None = None  # where the bytes come from, if that is a file
    live: bool = False
    on_progress: Callable[[int], None] = lambda size: None  # gets each further piece's size; may raise to stop

    @classmethod
    def of_file(cls, path: Path, on_progress: Callable[[int], None] = lambda size: None) -> "Source":
        return cls(path.name, file_chunks(path), path, on_progress=on_progress)

    @property
    def suffix(self) -> str:
        """In lower case, and without that of the compression."""
        name = Path(self.name.lower())
        return Path(name.stem).suffix if name.suffix in _COMPRESSED_SUFFIXES else name.suffix

    def peek(self, is_enough: Callable[[bytes], bool]) -> bytes:
        """The first bytes, which can still be read afterwards."""
        head = b""
        for chunk in self.unread:
            head += chunk
            if is_enough(head):
                break
        self.unread = chain([head], self.unread)
        return head

    def chunks(self) -> Iterator[bytes]:
        for chunk in self.unread:
            yield chunk
            self.on_progress(len(chunk))

    def pieces(self, size: int) -> Iterator[bytes]:
        """All of that size but the last."""
        held = b""
        for chunk in self.unread:
            held += chunk
            whole = len(held) // size * size
            for start in range(0, whole, size):
                yield held[start : start + size]
                self.on_progress(size)
            held = held[whole:]
        if held:
            yield held
            self.on_progress(len(held))

    def _limited(self, limit: int) -> Iterator[bytes]:
        size = 0
        for chunk in self.unread:
            size += len(chunk)
            if size > limit:
                raise InputError(f"is larger than the limit of {limit // 2**20} MiB for its kind: split it")
            yield chunk
            self.on_progress(0)

    def whole(self, limit: int) -> bytes:
        data = b"".join(self._limited(limit))
        self.on_progress(len(data))
        return data

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The file itself or, if it is compressed or a pipe, a copy without a name. Its reader reports the progress.

        It is unbuffered, so that a library can read through its descriptor.
        """
        try:
            if self.path and _is_plain_file(self.path):
                with self.path.open("rb", buffering=0) as file:
                    yield file
            else:
                with TemporaryFile() as copy:
                    copy.writelines(self._limited(MAX_COPIED_BYTES))
                    copy.flush()
                    with io.FileIO(copy.fileno(), closefd=False) as file:
                        yield file
        except OSError as error:
            raise _unreadable(error) from None
