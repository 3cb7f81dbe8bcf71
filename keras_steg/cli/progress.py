"""How far a scan has come. Reading runs well ahead of scoring, so the bytes that were read don't tell."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic

from keras_steg.checks.model.scorers import Scorers
from keras_steg.cli.terminal import progress_bar
from keras_steg.formats.captures.capture import Batch
from keras_steg.formats.events import Arrived, Event
from keras_steg.scanning.inputs import Input

_EVERY_SECONDS = 0.1
_READING_SHARE, _SCORING_SHARE = 0.2, 0.75  # of a scan's time, roughly; judging the last streams takes the rest
_STEPS = 1000


class ScanProgress:
    """What has been scored is what was read, less the shares of packets and of windows that are still waiting."""

    def __init__(self, total_bytes: int, scorers: Scorers) -> None:
        self._total, self._scorers = total_bytes, scorers
        self._read = self._read_before = 0  # bytes: in all, and before the current input
        self._count_waiting: Callable[[], int] = lambda: 0
        self._waiting = self._handed_on = 0  # of the current input's packets
        self._counted = self._share = 0.0

    def take_bytes(self, read: int) -> None:
        self._read = read

    def take_batch(self, batch: Batch) -> None:
        self._count_waiting = batch.waiting

    def watch(self, source: Input) -> Input:
        """The input to scan in its place."""

        def events() -> Iterator[Event | None]:
            self._read_before, self._handed_on = self._read, 0
            for event in source.events:
                if isinstance(event, Arrived):
                    self._handed_on += len(event.packets)
                if event is None or monotonic() - self._counted >= _EVERY_SECONDS:
                    self._waiting, self._counted = self._count_waiting(), monotonic()
                yield event
            self._waiting = 0

        return replace(source, events=events())

    def share(self) -> float:
        """Of the work that is done, from 0 to 1. It never falls."""
        waiting_bytes = (self._read - self._read_before) * self._waiting / max(self._waiting + self._handed_on, 1)
        scorers = list(self._scorers.by_codec.values())
        submitted = sum(scorer.windows_submitted for scorer in scorers)
        scored_share = min(sum(scorer.windows_scored for scorer in scorers) / submitted, 1) if submitted else 1
        done = _READING_SHARE * self._read + _SCORING_SHARE * (self._read - waiting_bytes) * scored_share
        self._share = max(self._share, min(done / max(self._total, 1), _READING_SHARE + _SCORING_SHARE))
        return self._share

    @contextmanager
    def shown(self) -> Iterator[None]:
        """From a thread of its own, as the scan's waits for the model for seconds at a time."""
        has_ended = threading.Event()

        def follow(update: Callable[[int, int], None]) -> None:
            while not has_ended.wait(_EVERY_SECONDS):
                update(round(_STEPS * self.share()), _STEPS)

        with progress_bar("Scanning") as update:
            (thread := threading.Thread(target=follow, args=[update], daemon=True)).start()
            try:
                yield
            finally:
                has_ended.set()
                thread.join()
            update(_STEPS, _STEPS)
