"""Stretches of a stream, each as its start and its end."""

from collections.abc import Iterable, Sequence


def union(spans: Iterable[Sequence[float]]) -> list[list[float]]:
    """In order and in the same unit, with those that overlap or touch joined."""
    joined: list[list[float]] = []
    for start, end in sorted(map(tuple, spans)):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined
