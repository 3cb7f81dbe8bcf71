"""Scans files in other processes: on this machine, or on a cluster's workers, which must see the same paths."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from keras_steg.cli.plugins import IMPORTED, import_plugins
from keras_steg.cli.processes import process_count, process_pool
from keras_steg.outputs.entries import Entry
from keras_steg.presets.config import preset_folder
from keras_steg.scanning.inputs import Reader, file_size
from keras_steg.scanning.scanner import Scanner
from keras_steg.workers import run_all

# Enough to fill the model's batches, and few enough to keep every worker busy.
_BYTES_IN_A_JOB, _FILES_IN_A_JOB = 250_000, 200
# Threads share out a large file's work, but small files are mostly Python. From so many, processes repay their start.
_FEWEST_FILES, _SMALL_FILE_BYTES = 2000, 250_000

Paths = Sequence[str | OSError]


def _scan(paths: Paths, presets: list[str | Path], reader: dict, timelines: bool, plugins: list[Path]) -> list[Entry]:
    import_plugins(plugins)
    return [Entry.of(result, timelines) for result in Scanner(presets).results(Reader(**reader).inputs(paths))]


def _size(path: str | OSError) -> int:
    return file_size(path) or 0


def _jobs(paths: Paths) -> Iterator[Paths]:
    first = size = 0
    for end, path in enumerate(paths, 1):
        size += _size(path)
        if size >= _BYTES_IN_A_JOB or end - first >= _FILES_IN_A_JOB or end == len(paths):
            yield paths[first:end]
            first, size = end, 0


def gains_from_processes(sizes: Sequence[int]) -> bool:
    """For files of those sizes, in bytes."""
    return process_count() > 1 and len(sizes) >= _FEWEST_FILES and sum(sizes) <= _SMALL_FILE_BYTES * len(sizes)


def _in_processes(scan: Callable[[Paths], list[Entry]], jobs: list[Paths]) -> Iterator[list[Entry]]:
    with process_pool(process_count()) as pool:
        yield from pool.map(scan, jobs)


def scan_spread(
    scheduler: str | None, paths: Paths, presets: Sequence[str], reader: Reader, timelines: bool
) -> Iterator[Entry]:
    """What one process would give, in the same order."""
    folders = [preset_folder(name).absolute() if Path(name).is_dir() else name for name in presets]
    options = {"payload_types": reader.payload_types, "srtp_keys": reader.srtp_keys, "folder": Path.cwd()}
    jobs, done, scanned = list(_jobs(paths)), 0, 0
    scan = partial(_scan, presets=folders, reader=options, timelines=timelines, plugins=list(IMPORTED))
    results = run_all(scan, jobs, scheduler=scheduler) if scheduler else _in_processes(scan, jobs)
    for job, entries in zip(jobs, results, strict=True):
        yield from entries
        done, scanned = done + sum(map(_size, job)), scanned + len(job)
        reader.progress(done)
        if reader.stop.is_set():  # the reader then names the first input that was left out
            yield from map(Entry.of, Scanner().results(reader.inputs(paths[scanned : scanned + 1])))
            return
