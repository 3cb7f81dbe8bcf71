"""Keeps a scan's packets and audio on disk until it is known which calls are wanted."""

import pickle
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_steg.formats.events import Endpoint

# One packet's record: its number in the capture, the file's header that it needs, and its bytes.
Copy = tuple[int, bytes, bytes]
Copies = tuple[Copy, ...]  # of one datagram: several if it came in fragments

NO_SSRC = -1
DATAGRAM = np.dtype([("number", np.int64), ("time", np.float64), ("ssrc", np.int64), ("is_rtp", bool)])

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    CREATE TABLE pieces (input, key, earliest, latest, datagrams, copies);
    CREATE INDEX by_key ON pieces (input, key, latest, earliest);
    CREATE TABLE audio (stream, data);
    CREATE INDEX by_stream ON audio (stream);
"""


def flow_key(source: Endpoint, destination: Endpoint) -> bytes:
    return b"".join(address + port.to_bytes(4) for address, port in (source, destination))


class Piece(NamedTuple):
    """Some datagrams of one flow, or the SIP of one call.

    Attributes:
        key: A `flow_key`, or a Call-ID.
        datagrams: `[datagrams]` of the type `DATAGRAM`. For RTCP, `ssrc` is its sender's.
        copies: For each datagram.
    """

    key: bytes | str
    datagrams: np.ndarray
    copies: list[Copies]


class Spool:
    """Each input has a number, as their packets' numbers and Call-IDs may repeat."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.executescript(f"{_SCHEMA} BEGIN;")  # never committed, as nothing outlasts the scan
        # Without a name, innocent calls can't be left behind even by a scan that is killed. Windows doesn't allow it.
        with suppress(PermissionError):
            path.unlink()

    def close(self) -> None:
        self._database.close()

    def add_audio(self, stream_id: int, data: bytes) -> None:
        self._database.execute("INSERT INTO audio VALUES (?, ?)", (stream_id, data))

    def audio(self, stream_id: int) -> Iterator[bytes]:
        rows = self._database.execute("SELECT data FROM audio WHERE stream = ? ORDER BY rowid", (stream_id,))
        return (data for (data,) in rows)

    def drop_audio(self, stream_id: int) -> None:
        self._database.execute("DELETE FROM audio WHERE stream = ?", (stream_id,))

    def add(self, input_number: int, piece: Piece) -> None:
        times = piece.datagrams["time"]
        row = (piece.key, float(times.min()), float(times.max()), piece.datagrams.tobytes(), pickle.dumps(piece.copies))
        self._database.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?)", (input_number, *row))

    def copies(
        self,
        input_number: int,
        key: bytes | str,
        period: tuple[float, float] = (-np.inf, np.inf),
        choose: Callable[[np.ndarray], np.ndarray] = lambda datagrams: np.ones(len(datagrams), bool),
    ) -> Iterator[Copy]:
        """Of the pieces that reach into the `period`. `choose` makes bool `[datagrams]` of a piece's `datagrams`."""
        query = "SELECT datagrams, copies FROM pieces WHERE input = ? AND key = ? AND latest >= ? AND earliest <= ?"
        for datagrams, pickled in self._database.execute(query, (input_number, key, *period)):
            if rows := np.flatnonzero(choose(np.frombuffer(datagrams, DATAGRAM))).tolist():
                copies = pickle.loads(pickled)
                yield from (copy for row in rows for copy in copies[row])

    def drop(
        self, input_number: int, is_needed: Callable[[bytes | str, float], bool] = lambda key, time: False
    ) -> None:
        """`is_needed` gets each piece's key and the time of its last packet."""
        pieces = self._database.execute("SELECT rowid, key, latest FROM pieces WHERE input = ?", (input_number,))
        unneeded = [(row,) for row, key, latest in pieces if not is_needed(key, latest)]
        self._database.executemany("DELETE FROM pieces WHERE rowid = ?", unneeded)
