"""Stretches of a stream, each as its start and its end."""

from collections.abc import Iterable, Sequence

NEAR_SECONDS = 2.0  # a finding's spans are joined across a gap of up to this


def union(spans: Iterable[Sequence[float]], gap: float = 0, most: int | None = None) -> list[list[float]]:
    """In order and in the same unit, with those joined that overlap or lie at most `gap` apart.

    Where that leaves more than the `most`, the last one takes in all that follow.
    """
    joined: list[list[float]] = []
    for start, end in sorted(map(tuple, spans)):
        if joined and (start <= joined[-1][1] + gap or len(joined) == most):
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined
