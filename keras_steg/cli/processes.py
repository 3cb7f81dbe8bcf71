"""The worker processes of a scan on this machine."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import get_context, parent_process

from keras_steg.errors import InputError
from keras_steg.presets.runtime import core_count, limit_cores

_MOST_PROCESSES = 8  # each takes about 200 to 600 MB
_CORES_EACH = 4  # one process can't keep more busy, as its checks hold Python's lock


def process_count() -> int:
    return min(core_count(), _MOST_PROCESSES)


def _end_with_the_parent() -> None:
    """A pool's workers would wait for ever, and keep the scan's output open, if the scan were killed."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _start() -> None:
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:
        os.setpgrp()  # a terminal and `timeout` signal the whole group
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    limit_cores(_CORES_EACH)


@contextmanager
def process_pool(count: int) -> Iterator[ProcessPoolExecutor]:
    """Its processes start when they get work, and leave Ctrl-C and SIGTERM to this one."""
    pool = ProcessPoolExecutor(count, get_context("spawn"), _start)
    try:
        yield pool
    except BrokenProcessPool:
        raise InputError("a process of the scan was killed, so the rest of the input was not examined") from None
    finally:
        pool.shutdown(cancel_futures=True)
