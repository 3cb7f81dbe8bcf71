"""Reads the inputs in this process, and shares their streams out among others, which check and judge them."""

import pickle
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from pathlib import Path

from keras_steg.cli.plugins import IMPORTED, import_plugins
from keras_steg.cli.processes import process_count, process_pool
from keras_steg.errors import InputError
from keras_steg.formats.events import Closed, Event, Opened
from keras_steg.outputs.entries import Entry
from keras_steg.scanning.inputs import Input
from keras_steg.scanning.records import Result
from keras_steg.scanning.scanner import Scanner

_FEWEST_BYTES = 10**7  # a scan of so many takes seconds, which repays the start of the workers
_BYTES_IN_A_SHARE = 2**21  # of pickled events: enough to fill the model's batches
_SHARES_AHEAD = 3  # for each worker, so that none waits for the reader


@dataclass
class _Round:
    """A stretch of one input, with a share of its events for each worker."""

    path: str
    shares: list[list[bytes]]
    size: int = 0  # of the shares, in bytes
    closed: list[int] = field(default_factory=list)  # the streams that end in it, in order
    is_interrupted: bool = False  # the input holds more of those streams
    error: InputError | None = None

    def add(self, worker: int, event: Event) -> None:
        self.shares[worker].append(pickled := pickle.dumps(event, pickle.HIGHEST_PROTOCOL))
        self.size += len(pickled)
        if isinstance(event, Closed):
            self.closed.append(event.stream_id)


def _rounds(source: Input, workers: int, turns: Iterator[int]) -> Iterator[_Round]:
    """All events of a stream go to one worker."""

    def new_round(is_interrupted: bool, error: InputError | None = None) -> _Round:
        return _Round(source.path, [[] for _ in range(workers)], is_interrupted=is_interrupted, error=error)

    worker_of: dict[int, int] = {}
    filling = new_round(source.is_interrupted())
    try:
        for event in filter(None, source.events):
            if filling.size >= workers * _BYTES_IN_A_SHARE or filling.is_interrupted != source.is_interrupted():
                yield filling
                filling = new_round(source.is_interrupted())
            if isinstance(event, Opened):
                worker_of[event.stream_id] = next(turns)
            filling.add(worker_of[event.stream_id], event)
            if isinstance(event, Closed):
                del worker_of[event.stream_id]
    except InputError as error:
        yield filling
        filling = new_round(True, error)
        for stream_id, worker in worker_of.items():
            filling.add(worker, Closed(stream_id))
    yield filling


@dataclass(frozen=True)
class _Options:
    presets: tuple[str, ...]
    plugins: tuple[Path, ...]
    timelines: bool


@cache
def _scanner(options: _Options) -> Scanner:
    """A worker's own, which keeps the open streams from one round to the next."""
    import_plugins(list(options.plugins))
    return Scanner(options.presets)


def _check(options: _Options, path: str, share: list[bytes], is_interrupted: bool) -> dict[int, Entry]:
    part = Input(path, map(pickle.loads, share), is_interrupted=lambda: is_interrupted)
    entries = (Entry.of(result, options.timelines) for result in _scanner(options).results_of_part(part))
    return {entry.stream.id: entry for entry in entries}


def _entries(done: _Round, answers: list[Future[dict[int, Entry]]]) -> Iterator[Entry]:
    by_stream = {stream_id: entry for answer in answers for stream_id, entry in answer.result().items()}
    yield from (by_stream[stream_id] for stream_id in done.closed if stream_id in by_stream)  # some need no record
    if done.error:
        yield Entry.of(Result.error(done.path, done.error))


def gains_from_workers(sizes: Sequence[int]) -> bool:
    """For files of those sizes, in bytes."""
    return process_count() > 1 and sum(sizes) >= _FEWEST_BYTES


def scan_in_workers(inputs: Iterable[Input], presets: Sequence[str], timelines: bool) -> Iterator[Entry]:
    """What one process would give, in the same order. No input may be live."""
    options, workers = _Options(tuple(presets), tuple(IMPORTED), timelines), process_count()
    turns = cycle(range(workers))
    running: deque[tuple[_Round, list[Future[dict[int, Entry]]]]] = deque()
    with ExitStack() as stack:
        pools = [stack.enter_context(process_pool(1)) for _ in range(workers)]
        for source in inputs:
            for due in _rounds(source, workers, turns):
                shares = [(pool, share) for pool, share in zip(pools, due.shares, strict=True) if share]
                answers = [pool.submit(_check, options, due.path, share, due.is_interrupted) for pool, share in shares]
                running.append((due, answers))
                while sum(len(its) or 1 for _, its in running) > workers * _SHARES_AHEAD:
                    yield from _entries(*running.popleft())
        while running:
            yield from _entries(*running.popleft())
