"""Cuts a payload into stretches, each in the codec that explains its frames best."""

from collections.abc import Sequence

import numpy as np


def cheapest_stretches(costs: np.ndarray, names: Sequence[str], change_cost: float) -> list[tuple[str, int]]:
    """The name and the first frame of each stretch, by Viterbi's algorithm.

    Args:
        costs: `[frames, names]`: what it costs to take each frame to be in each codec.
        names: The first is the expected one: to begin in another counts as a change.
        change_cost: What it costs to pass from one codec to another.
    """
    totals = [0.0] + [change_cost] * (len(names) - 1)
    # For each codec, the cheapest way so far that ends in it, as a chain: (codec, first frame, the way before).
    ways: list[tuple] = [(state, 0, None) for state in range(len(names))]
    for frame, frame_costs in enumerate(costs.tolist()):
        least = min(totals)
        cheapest_way = ways[totals.index(least)]
        for state, cost in enumerate(frame_costs):
            if totals[state] > least + change_cost:
                totals[state], ways[state] = least + change_cost, (state, frame, cheapest_way)
            totals[state] += cost
    way, stretches = ways[totals.index(min(totals))], []
    while way:
        state, first, way = way
        stretches.append((names[state], first))
    return stretches[::-1]
