"""What has been learnt about one stream, kept in half-second blocks."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from keras_steg.checks.spans import running_sums
from keras_steg.codecs import Codec
from keras_steg.presets.rates import BIT_RATES, RATES

BLOCK_SECONDS = 0.5
CALIBRATED_SECONDS = 10  # the length of a short call, for which thresholds are set
# A block holds speech if enough of the frames around it are: a few in the middle of music are a model's mistake.
_SPEECH_REACH_BLOCKS, _SPEECH_SHARE = 4, 0.12
_LEAST_BACKGROUND_FRAMES = 0.5  # in a block; less is the rounding of its weights
_TABLES_IN_A_CHUNK = 64  # so that a stream in tiny segments takes no more memory than another
_MERGED_BY = {
    "first_steps": np.minimum,
    "first_packets": np.minimum,
    "end_steps": np.maximum,
    "last_packets": np.maximum,
}


class Part(NamedTuple):
    """The evidence of one kind of sound, speech or background, in the blocks that hold any of it."""

    places: np.ndarray  # of those blocks among all
    frames: np.ndarray  # in each
    shown: np.ndarray  # `[places, families]`: in how many of those frames each family could be seen
    likelihood: np.ndarray  # `[places, families, rates]`: log ratio against a cover

    def less(self, allowance: float | list[float]) -> np.ndarray:
        """The likelihood, less a small bias in each frame that would otherwise add up to a finding in a long call.

        The allowance is for a frame at full rate: one for all families, or one for each.
        """
        return self.likelihood - np.reshape(allowance, (-1, 1)) * RATES * self.shown[..., None]


@dataclass(frozen=True)
class Blocks:
    """In order of time; there may be gaps between them. Each array has a row for each block.

    Attributes:
        first_steps, end_steps: Since the stream began.
        first_packets, last_packets: Their numbers; zeros outside a capture.
        frames: How many were counted.
        spoken: How many of those hold speech.
        monotonous: How many span only a few levels, or code a steady sound.
        weight: How many count as speech, with a part of the pauses between words.
        carrying: How many frames' worth of steps seem to carry bits, by the model's `matching_rate`.
        matching: The log-odds of the model's output of that name, or 0.
        shown: `[blocks, families]`: in how many frames each family could be seen.
        of_speech, of_background: `[blocks, families, rates]`. They add up to the model's own log ratio.
        of_bits: float16 `[blocks, places, BIT_RATES]`: the log ratio that a place was overwritten, in speech.
    """

    codec: Codec
    first_steps: np.ndarray
    end_steps: np.ndarray
    first_packets: np.ndarray
    last_packets: np.ndarray
    frames: np.ndarray
    spoken: np.ndarray
    monotonous: np.ndarray
    weight: np.ndarray
    carrying: np.ndarray
    matching: np.ndarray
    shown: np.ndarray
    of_speech: np.ndarray
    of_background: np.ndarray
    of_bits: np.ndarray

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, chosen: np.ndarray | slice | tuple[int, slice]) -> "Blocks":
        return Blocks(self.codec, *(getattr(self, name)[chosen] for name in _ARRAYS))

    @property
    def starts(self) -> np.ndarray:
        """In seconds since the stream began."""
        return self.first_steps * self.codec.step_seconds

    @property
    def ends(self) -> np.ndarray:
        return self.end_steps * self.codec.step_seconds

    def seconds(self, frames: np.ndarray) -> float:
        """How long those counts of frames last together."""
        return float(frames.sum(dtype=float)) * self.codec.frame_seconds

    def between(self, start: float, end: float) -> slice:
        """Those whose middles lie between two times."""
        return slice(
            *(self.first_steps + self.end_steps).searchsorted(np.divide([start, end], self.codec.step_seconds / 2))
        )

    def packet_range(self) -> tuple[int, int] | None:
        """The numbers of the first and the last packet; None outside a capture."""
        return (int(self.first_packets.min()), int(self.last_packets.max())) if self.last_packets.any() else None

    def evidence_at(self, rate: float) -> np.ndarray:
        """`[blocks, families]`: the log ratio of speech and background together, at the nearest of `RATES`."""
        nearest = np.abs(RATES - rate).argmin()
        return self.of_speech[..., nearest] + self.of_background[..., nearest]

    def amid_speech(self) -> np.ndarray:
        """bool `[blocks]`."""
        reach, starts = (_SPEECH_REACH_BLOCKS + 0.5) * BLOCK_SECONDS, self.starts
        first, end = starts.searchsorted([starts - reach, starts + reach])
        spoken, frames = running_sums(self.spoken), running_sums(self.frames)
        return spoken[end] - spoken[first] >= _SPEECH_SHARE * (frames[end] - frames[first])

    def parts(self) -> tuple[Part, Part]:
        """Speech, and background."""
        amid_speech = self.amid_speech()
        weight = self.weight * amid_speech
        speech = np.flatnonzero(weight)
        places = np.flatnonzero(self.frames - weight >= _LEAST_BACKGROUND_FRAMES)
        frames = (self.frames - weight)[places]
        shown = self.shown[places] * (frames / self.frames[places])[:, None]
        likelihood = self.of_background + self.of_speech * ~amid_speech[:, None, None]
        return (
            Part(speech, self.frames[speech], self.shown[speech], self.of_speech[speech]),
            Part(places, frames, shown, likelihood[places]),
        )


_ARRAYS = [field.name for field in fields(Blocks) if field.type is np.ndarray]


def _merged(tables: list[Blocks]) -> Blocks:
    """With one row for each block, which two windows may share."""
    if len(tables) == 1:
        return tables[0]
    codec = tables[0].codec

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(table, name) for table in tables])

    first_steps = joined("first_steps")
    order = first_steps.argsort(kind="stable")
    _, firsts = np.unique(first_steps[order] // codec.steps(BLOCK_SECONDS), return_index=True)
    return Blocks(codec, *(_MERGED_BY.get(name, np.add).reduceat(joined(name)[order], firsts) for name in _ARRAYS))


class Evidence:
    """Gathers the blocks of a stream's windows."""

    def __init__(self, codec: Codec, families: int) -> None:
        likelihood = (0, families, len(RATES))
        shapes = {"shown": (0, families), "of_speech": likelihood, "of_background": likelihood}
        shapes["of_bits"] = (0, 0, len(BIT_RATES))
        self._none = Blocks(codec, *(np.zeros(shapes.get(name, 0)) for name in _ARRAYS))
        self._chunks: list[Blocks] = []
        self._recent: list[Blocks] = []

    def add(self, blocks: Blocks) -> None:
        self._recent.append(blocks)
        if len(self._recent) >= _TABLES_IN_A_CHUNK:
            self._chunks.append(_merged(self._recent))
            self._recent = []

    def blocks(self) -> Blocks:
        if self._chunks or self._recent:  # a long stream is then neither held twice nor merged again
            self._chunks, self._recent = [_merged(self._chunks + self._recent)], []
        return self._chunks[0] if self._chunks else self._none
