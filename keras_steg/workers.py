"""Runs one function over many jobs, on all cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_all(function: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None = None) -> Iterator[Result]:
    """The results, in the order of the jobs."""
    if len(jobs) < 2 or workers == 1:
        return map(function, jobs)
    from joblib import Parallel, delayed

    return Parallel(n_jobs=workers or -1, return_as="generator")(delayed(function)(job) for job in jobs)
