"""Runs one function over many jobs, on all local cores or on a dask.distributed cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from keras_steg.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120
_JOBS_AHEAD = 10_000  # of the one whose result is due; the scheduler holds all of these in memory


def run_all(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None = None, scheduler: str | None = None
) -> Iterator[Result]:
    """The results, in the order of the jobs. On a cluster, a job whose worker dies runs again on another."""
    if scheduler:
        return _on_cluster(function, jobs, scheduler)
    if len(jobs) < 2 or workers == 1:
        return map(function, jobs)
    from joblib import Parallel, delayed

    return Parallel(n_jobs=workers or -1, return_as="generator")(delayed(function)(job) for job in jobs)


def _on_cluster(function: Callable[[Job], Result], jobs: Sequence[Job], scheduler: str) -> Iterator[Result]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError:
        raise InputError('--scheduler needs the extra `cluster`: pip install ".[cluster]"') from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"scheduler {scheduler}: can't be reached: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        running: deque[Any] = deque()
        for job in jobs:
            running.append(client.submit(function, job, pure=False))
            if len(running) > _JOBS_AHEAD:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except (TimeoutError, KilledWorker, FutureCancelledError) as error:
        raise InputError(f"scheduler {scheduler}: {error}") from None
    finally:
        client.close()
