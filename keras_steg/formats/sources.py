"""Bytes in chunks, from a file that may be gzipped or from a live pipe."""

import gzip
import os
import queue
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path

from keras_steg.errors import InputError

CHUNK_BYTES = 4 * 2**20
_GZIP = b"\x1f\x8b\x08"
_TICK_SECONDS = 0.2


def file_chunks(path: Path) -> Iterator[bytes]:
    chunk = bytearray()
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(3).startswith(_GZIP) else raw
            while piece := file.read1(CHUNK_BYTES):  # read() would drop what came before a cut in a gzip file
                chunk += piece
                if len(chunk) >= CHUNK_BYTES:
                    yield bytes(chunk)
                    chunk.clear()
    except (OSError, EOFError, zlib.error) as error:
        if chunk:
            yield bytes(chunk)
        raise InputError(f"can't be read: {getattr(error, 'strerror', None) or error}") from None
    yield bytes(chunk)


def pipe_chunks(descriptor: int, stop: threading.Event) -> Iterator[bytes]:
    """What has arrived, at once; an empty chunk now and then while nothing does."""
    arrived: queue.Queue[bytes] = queue.Queue(64)

    def read() -> None:
        try:
            while piece := os.read(descriptor, 2**16):
                arrived.put(piece)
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
            return
