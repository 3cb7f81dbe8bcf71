"""What has been learnt about one stream, kept in half-second blocks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_steg.codecs import Codec
from keras_steg.presets.rates import RATES

BLOCK_SECONDS = 0.5
LEAST_SPEECH_SECONDS = 0.3  # of a stream, for any of it to be judged as speech
# A block holds speech if enough of the frames around it are: a few in the middle of music are a model's mistake.
_SPEECH_REACH_BLOCKS, _SPEECH_SHARE = 4, 0.12
_WINDOWS_IN_A_CHUNK = 64
COUNTS, LIKELIHOODS = 5, 6  # in the sums: how many columns come before any evidence, and before the likelihoods


class Part(NamedTuple):
    """The evidence of one kind of sound, speech or background, in the blocks that hold any of it."""

    places: np.ndarray  # of those blocks among all
    frames: np.ndarray  # in each
    likelihood: np.ndarray  # `[places, families, rates]`: log ratio against a cover

    def less(self, allowance: float | list[float]) -> np.ndarray:
        """The likelihood, less a small bias in each frame that would otherwise add up to a finding in a long call.

        The allowance is for a frame at full rate: one for all families, or one for each.
        """
        return self.likelihood - np.reshape(allowance, (-1, 1)) * RATES * self.frames[:, None, None]


@dataclass(frozen=True)
class Blocks:
    """In order of time; there may be gaps between them.

    Attributes:
        starts, ends: In seconds since the stream began.
        packets: `[blocks, (first, last)]`; zeros outside a capture.
        frames: How many were judged.
        spoken: How many of those hold speech.
        monotonous: How many span only a few levels, or code a steady sound.
        weight: How many count as speech, with a part of the pauses between words.
        carrying: How many frames' worth of steps seem to carry bits, by the model's `matching_rate`.
        matching: The log-odds of the model's output of that name, or 0.
        of_speech, of_background: `[blocks, families, rates]`. They add up to the model's own log ratio.
    """

    codec: Codec
    starts: np.ndarray
    ends: np.ndarray
    packets: np.ndarray
    frames: np.ndarray
    spoken: np.ndarray
    monotonous: np.ndarray
    weight: np.ndarray
    carrying: np.ndarray
    matching: np.ndarray
    of_speech: np.ndarray
    of_background: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Blocks":
        codec, *arrays = vars(self).values()
        return Blocks(codec, *(values[chosen] for values in arrays))

    def packet_range(self) -> tuple[int, int] | None:
        """The numbers of the first and the last packet; None outside a capture."""
        return (int(self.packets.min()), int(self.packets.max())) if self.packets.any() else None

    def spoken_seconds(self, part: Part) -> float:
        return float(self.spoken[part.places].sum()) * self.codec.frame_seconds

    def evidence_at(self, rate: float) -> np.ndarray:
        """`[blocks, families]`: the log ratio of speech and background together, at the nearest of `RATES`."""
        nearest = np.abs(RATES - rate).argmin()
        return self.of_speech[..., nearest] + self.of_background[..., nearest]

    def parts(self) -> tuple[Part, Part]:
        """Speech, and background."""
        spoken = self._amid_speech()
        weight = self.weight * spoken
        background = np.flatnonzero(self.frames - weight >= 0.5)
        likelihood = self.of_background + self.of_speech * ~spoken[:, None, None]
        speech = np.flatnonzero(weight)
        return (
            Part(speech, self.frames[speech], self.of_speech[speech]),
            Part(background, (self.frames - weight)[background], likelihood[background]),
        )

    def trusted(self, part: Part, mimicked: list[bool]) -> Part:
        """As much of the background as may give a finding.

        A speech decoder can make faint hiss look like full-rate embedding, so such blocks of samples are left out.
        A steady sound in coded frames can only speak against the families that are `mimicked` by tones.
        """
        monotonous = 2 * self.monotonous[part.places] >= self.frames[part.places]
        if not self.codec.step_shape:
            return Part(*(values[~monotonous] for values in part))
        distrusted = np.outer(monotonous, mimicked)[..., None]
        return part._replace(likelihood=np.where(distrusted, np.minimum(part.likelihood, 0), part.likelihood))

    def matching_in_speech(self) -> np.ndarray:
        """`[blocks]`. A steady sound would repeat the same chance evidence, so it gives none."""
        return self.matching * self._amid_speech()

    def _amid_speech(self) -> np.ndarray:
        if self.spoken.sum() * self.codec.frame_seconds < LEAST_SPEECH_SECONDS:
            return np.zeros(len(self), bool)
        reach = (_SPEECH_REACH_BLOCKS + 0.5) * BLOCK_SECONDS
        first, end = self.starts.searchsorted([self.starts - reach, self.starts + reach])
        spoken, frames = (np.concatenate([[0], counts.cumsum()]) for counts in (self.spoken, self.frames))
        return spoken[end] - spoken[first] >= _SPEECH_SHARE * (frames[end] - frames[first])


class Evidence:
    """Takes a stream's windows in any order."""

    def __init__(self, codec: Codec, families: int) -> None:
        self._codec, self._families = codec, families
        self._block_steps = codec.steps(BLOCK_SECONDS)
        # Places and sums, as in a `Tally`.
        self._chunks: list[tuple[np.ndarray, np.ndarray]] = []
        self._recent: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, places: np.ndarray, sums: np.ndarray) -> None:
        """Takes those of one window's `Tally`."""
        self._recent.append((places, sums))
        if len(self._recent) >= _WINDOWS_IN_A_CHUNK:
            self._chunks.append(self._merged(self._recent))
            self._recent = []

    def _merged(self, tables: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        """With one row for each block."""
        if len(tables) == 1:
            return tables[0]
        if not tables:
            columns = LIKELIHOODS + 2 * self._families * len(RATES)
            return np.zeros((0, 4), np.int64), np.zeros((0, columns), np.float32)
        places, sums = map(np.concatenate, zip(*tables, strict=True))
        order = places[:, 0].argsort(kind="stable")
        places, sums = places[order], sums[order]
        numbers = places[:, 0] // self._block_steps
        firsts = np.flatnonzero(np.concatenate([[True], numbers[1:] != numbers[:-1]]))
        bounds = np.minimum.reduceat(places[:, :2], firsts), np.maximum.reduceat(places[:, 2:], firsts)
        return np.concatenate(bounds, 1), np.add.reduceat(sums, firsts)

    def blocks(self) -> Blocks:
        places, sums = self._merged(self._chunks + self._recent)
        totals = sums[:, :LIKELIHOODS].T.astype(float)
        likelihoods = sums[:, LIKELIHOODS:].reshape(-1, 2, self._families, len(RATES)).swapaxes(0, 1)
        starts, ends = places[:, ::2].T * self._codec.step_seconds
        return Blocks(self._codec, starts, ends, places[:, 1::2], *totals, *likelihoods)
