"""Follows a scan, and saves each flagged call once it is over."""

import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path
from time import monotonic, time

from keras_steg import __version__
from keras_steg.errors import InputError
from keras_steg.formats.captures.capture import Batch
from keras_steg.formats.events import Audio, Described, Event, Opened, Stream
from keras_steg.outputs.calls import RunningCalls
from keras_steg.outputs.checksums import checksum_or_cause
from keras_steg.outputs.entries import Entry
from keras_steg.outputs.saving.exhibits import Exhibits, Listing
from keras_steg.outputs.saving.folder import Folder
from keras_steg.outputs.saving.payloads import Payloads
from keras_steg.outputs.saving.spool import Spool
from keras_steg.outputs.saving.waiting import WaitingCalls
from keras_steg.outputs.wording import counted
from keras_steg.scanning.inputs import STANDARD_INPUT, Input, Reader
from keras_steg.scanning.records import Result
from keras_steg.scanning.scanner import Scanner
from keras_steg.scanning.times import utc

_MANIFEST_EVERY_SECONDS = 5.0  # at most, so that a long scan that is killed leaves one


class Saver:
    """Scan the inputs that `watch` returns, show it every batch and all audio, and have it `settle` every result."""

    def __init__(
        self,
        folder: Path,
        reader: Reader,
        files: Sequence[Path],
        running: RunningCalls,
        new_scanner: Callable[[], Scanner],
    ) -> None:
        """`files` are those that the reader is given. `new_scanner` gives a scanner that is `recovering`."""
        self._folder, self._running = Folder(folder), running
        self._joined = files if reader.join else ()
        self._spool = Spool(self._folder.drafts / "spool")
        self._payloads = Payloads(self._folder, self._spool)
        self._exhibits = Exhibits(self._folder, reader.payload_types, new_scanner)
        self._numbers = count()
        self._reading: WaitingCalls | None = None  # results lag behind the reading, also into later inputs
        self._owners: dict[int, WaitingCalls] = {}  # of the streams without a result, by their ids
        self._unfinished: Counter[WaitingCalls] = Counter()  # an input's streams without a result, and its reading
        self._writer = ThreadPoolExecutor(1)  # so that a live capture is read on, and loses no packets
        self._writing: deque[Future[Listing]] = deque()
        self._calls: list[Listing] = []
        self._checksums: dict[str, str | None] = {}  # of the inputs that those calls came from
        self._in_manifest, self._manifest_written = 0, monotonic()

    def __enter__(self) -> "Saver":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._spool.close()
            self._writer.shutdown(cancel_futures=True)
            self._write_manifest()
        finally:
            self._folder.close()
        if isinstance(error, sqlite3.Error):  # such as a full disk
            raise OSError(0, str(error), str(self._folder.path)) from None

    def watch(self, source: Input) -> Input:
        return replace(source, events=self._events(source))

    def _events(self, source: Input) -> Iterator[Event | None]:
        waiting = WaitingCalls(source.path, source.live, next(self._numbers), self._spool, self._running)
        self._reading = waiting
        self._unfinished[waiting] += 1
        try:
            for event in source.events:
                if isinstance(event, Opened | Described):
                    self._unfinished[waiting] += isinstance(event, Opened)
                    self._owners[event.stream_id] = waiting
                    waiting.describe(event.stream)
                elif event is None:
                    self._save(waiting)
                    waiting.tidy()
                yield event
        except InputError:  # what came before the damage is still saved
            self._count_finished(waiting)
            raise
        self._count_finished(waiting)

    def take_audio(self, stream: Stream, audio: Audio) -> None:
        self._payloads.keep(stream, audio)

    def take_batch(self, batch: Batch) -> None:
        assert self._reading
        self._reading.take_batch(batch)

    def settle(self, result: Result) -> Result:
        """The result, whose reason names the file of its frames or samples if they were saved."""
        if result.event == "alert" or not (waiting := self._owners.pop(result.stream.id, None)):
            return result
        if payload := self._payloads.settle(result):
            verdict = replace(result.verdict, reason=f"{result.verdict.reason}; saved as {payload}")
            result = replace(result, verdict=verdict)
        waiting.add(Entry.of(result), payload)
        self._count_finished(waiting)
        return result

    def _count_finished(self, waiting: WaitingCalls) -> None:
        self._unfinished[waiting] -= 1
        if not self._unfinished[waiting]:
            del self._unfinished[waiting]
            self._save(waiting, final=True)
            waiting.close()

    def _save(self, waiting: WaitingCalls, final: bool = False) -> None:
        for call, packets, payloads in waiting.due(final):
            self._writing.append(self._writer.submit(self._exhibits.write, call, packets, payloads))
            self._collect(wait=not waiting.live)
            path = call[0].record["path"]
            for name in {path, *map(str, self._joined)} - self._checksums.keys():
                is_file = name != STANDARD_INPUT and Path(name).is_file()
                self._checksums[name] = checksum_or_cause(Path(name)) if is_file else None
        self._collect(wait=False)
        if monotonic() - self._manifest_written >= _MANIFEST_EVERY_SECONDS:
            self._write_manifest()

    def _collect(self, wait: bool) -> None:
        while self._writing and (wait or self._writing[0].done()):
            self._calls.append(self._writing.popleft().result())

    def _write_manifest(self) -> None:
        """If calls have been saved that it doesn't list yet."""
        if len(self._calls) > self._in_manifest:
            inputs = [{"path": path, "sha256": checksum} for path, checksum in sorted(self._checksums.items())]
            about = {"version": __version__, "written": utc(time()), "inputs": inputs}
            self._folder.write_manifest(about | {"calls": self._calls})
            self._in_manifest, self._manifest_written = len(self._calls), monotonic()

    def finish(self) -> list[str]:
        """Waits for the last files, writes the manifest, and returns remarks for people."""
        self._collect(wait=True)
        self._write_manifest()
        if not self._calls:
            return []
        causes = Counter(call["missing"]["sound"] for call in self._calls if "sound" in call["missing"])
        return [
            f"Saved {counted(len(self._calls), 'call')}; {self._folder.manifest} lists the files",
            *(f"No WAV for {counted(calls, 'call')}: {cause}" for cause, calls in causes.most_common()),
        ]
