"""Holds a stream's evidence against the thresholds, and describes what passes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keras_steg.checks.check import Finding
from keras_steg.checks.model import statistics
from keras_steg.checks.model.evidence import Blocks, Part
from keras_steg.checks.model.twin_counts import Run
from keras_steg.checks.spans import NEAR_SECONDS, union
from keras_steg.codecs import Codec
from keras_steg.presets.thresholds import KNOWN_RATES, Thresholds

_SECOND_FAMILY_SHARE = 0.15  # of the first's score; below it, one family's evidence is only the other's side effect
IN_LOWEST_BITS = "lsb"


@dataclass(frozen=True)
class Trial:
    """One part of a stream, and what it is held against."""

    sound: str  # what the part holds, in words
    part: Part
    families: tuple[str, ...]
    clean_rates: Mapping[str, float]
    allowance: float | list[float]
    threshold: float

    @cached_property
    def _likelihoods(self) -> dict[str, np.ndarray]:
        return dict(zip(self.families, self.part.less(self.allowance).swapaxes(0, 1), strict=True))

    @cached_property
    def scores(self) -> dict[str, float]:
        return {name: statistics.score(values, self.clean_rates[name]) for name, values in self._likelihoods.items()}

    @cached_property
    def passing(self) -> dict[str, float]:
        """The scores that reach the threshold."""
        if not statistics.could_reach(self.part.likelihood, self.threshold):
            return {}
        return {name: score for name, score in self.scores.items() if score >= self.threshold}

    def flagged(self, family: str) -> np.ndarray:
        """bool `[places]`."""
        return statistics.flagged(self._likelihoods[family], self.clean_rates[family], self.threshold)


def label(family: str) -> str:
    return "embedding" if family == "stego" else family


def hidden_bytes(family: str, codec: Codec, seconds: float) -> int | None:
    """What the family's plain method can hide in that much audio at full rate. None if no such method is known."""
    from keras_steg.embed import methods_of  # only a finding needs the embedders

    methods = [method for method in methods_of(codec.name) if method.family == family]
    if not methods:
        return None
    plain = min(methods, key=lambda method: method.name != family)
    return max(round(seconds / codec.step_seconds * plain.bits / 8), 1)


def true_rate(apparent: float, family: str, thresholds: Thresholds) -> float:
    """Models read high rates too low, by as much as calibration has measured."""
    readings = thresholds.apparent_rates.get(family, KNOWN_RATES)
    return float(np.interp(apparent, (0, *readings), (0, *KNOWN_RATES)))


def _joined(blocks: Blocks, places: np.ndarray, evidence: np.ndarray) -> list[slice]:
    """Runs of the blocks at those places, with the gaps between them that are short or whose `evidence` agrees."""
    so_far = evidence.cumsum()
    agrees = so_far[places[1:] - 1] > so_far[places[:-1]]
    short = blocks.starts[places[1:]] - blocks.ends[places[:-1]] <= NEAR_SECONDS
    return [slice(run[0], run[-1] + 1) for run in np.split(places, np.flatnonzero(~(agrees | short)) + 1)]


def _finding(family: str, trials: list[Trial], blocks: Blocks, thresholds: Thresholds, tells_rate: bool) -> Finding:
    """`trials` are those that the family passes."""
    column = trials[0].families.index(family)
    flagged = [(trial.part, trial.flagged(family)) for trial in trials]
    places = np.unique(np.concatenate([part.places[chosen] for part, chosen in flagged]))
    likelihood = np.concatenate([part.likelihood[chosen, column] for part, chosen in flagged])
    apparent = statistics.likeliest_rate(likelihood.sum(0, dtype=float))
    runs = _joined(blocks, places, blocks.evidence_at(apparent)[:, column])

    detail, rate, size = f"signs of {label(family)}", None, None
    if tells_rate:
        rate = round(true_rate(apparent, family, thresholds), 2)
        seconds = sum(blocks.frames[run].sum() for run in runs) * blocks.codec.frame_seconds
        size = hidden_bytes(family, blocks.codec, rate * seconds)
        detail += f" in about {rate:.0%} of the {blocks.codec.step_name}"
    if len(trials) == 1 and trials[0].sound != "speech":
        detail += f" of {trials[0].sound}" if tells_rate else f" in {trials[0].sound}"
    return Finding(
        method=None if family == "stego" else family,
        score=round(max(trial.passing[family] for trial in trials), 2),
        spans=tuple((round(blocks.starts[run][0].item(), 3), round(blocks.ends[run][-1].item(), 3)) for run in runs),
        detail=detail,
        packets=blocks[places].packet_range(),
        size=size,
        rate=rate,
    )


def finding_in_noise(runs: list[Run], blocks: Blocks) -> Finding:
    """From those runs of `TwinCounts` that pass its threshold."""
    spans = union(((round(run.start, 3), round(run.end, 3)) for run in runs), NEAR_SECONDS)
    covered = blocks[(blocks.ends > spans[0][0]) & (blocks.starts < spans[-1][1])]
    seconds = min(sum(run.seconds for run in runs), sum(end - start for start, end in spans))  # runs may overlap
    return Finding(
        method=IN_LOWEST_BITS,
        score=round(max(runs).score, 2),
        spans=tuple((start, end) for start, end in spans),
        detail="signs of lsb in all the samples of noise: codes that differ only in the lowest bit are equally common",
        packets=covered.packet_range(),
        size=hidden_bytes(IN_LOWEST_BITS, blocks.codec, seconds),
        rate=1.0,
    )


def find(trials: list[Trial], blocks: Blocks, thresholds: Thresholds, tells_rate: bool) -> tuple[Finding, ...]:
    """One finding for each family that passes a trial, in the order of the families."""
    strongest = max((score for trial in trials for score in trial.passing.values()), default=0)
    findings = []
    for family in trials[0].families:
        passed = [trial for trial in trials if family in trial.passing]
        if any(trial.passing[family] >= _SECOND_FAMILY_SHARE * strongest for trial in passed):
            findings.append(_finding(family, passed, blocks, thresholds, tells_rate))
    return tuple(findings)
