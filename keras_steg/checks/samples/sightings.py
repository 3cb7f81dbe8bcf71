"""Sums up the places where a check saw hidden data as one finding, in bounded memory."""

import numpy as np

from keras_steg.checks.check import Finding

_JOINED_GAP_SECONDS = 2.0
_MOST_SPANS = 64


class Sightings:
    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate
        self._spans: list[tuple[float, float]] = []
        self._packets: list[int] = []
        self._score = self._bits = 0.0

    def add(self, steps: np.ndarray, packets: np.ndarray, score: float, bits: float) -> None:
        """`steps` and `packets` place a stretch's first and last sample, as `Chunk.locate` gives them."""
        spans = sorted([*self._spans, (int(steps[0]) / self._sample_rate, int(steps[-1] + 1) / self._sample_rate)])
        self._spans = spans[:1]
        for start, end in spans[1:]:
            last_start, last_end = self._spans[-1]
            if start - last_end <= _JOINED_GAP_SECONDS or len(self._spans) == _MOST_SPANS:
                self._spans[-1] = last_start, max(last_end, end)
            else:
                self._spans.append((start, end))
        if numbers := [number for number in (*self._packets, *packets.tolist()) if number]:
            self._packets = [min(numbers), max(numbers)]
        self._score, self._bits = self._score + score, self._bits + bits

    def findings(self, method: str, detail: str) -> tuple[Finding, ...]:
        if not self._spans:
            return ()
        spans = tuple((round(start, 3), round(end, 3)) for start, end in self._spans)
        packets = (self._packets[0], self._packets[1]) if self._packets else None
        return (Finding(method, round(self._score, 2), spans, detail, packets, round(self._bits / 8)),)
