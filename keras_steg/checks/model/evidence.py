"""What has been learnt about one stream, kept in half-second blocks."""

from dataclasses import dataclass, replace

import numpy as np

from keras_steg.codecs.catalogue import FRAMES_PER_SECOND
from keras_steg.presets.rates import RATES

BLOCK_FRAMES = 50
BLOCK_SECONDS = BLOCK_FRAMES / FRAMES_PER_SECOND
# A block counts if enough of the frames around it are speech: pauses do, and tones and music don't.
_SPEECH_REACH_BLOCKS, _SPEECH_SHARE = 4, 0.12
_SPEECH_LOGIT = 1.0


@dataclass(frozen=True)
class Blocks:
    """In order of time; there may be gaps between them."""

    starts: np.ndarray  # in frames
    ends: np.ndarray
    frames: np.ndarray  # how many were analysed
    speech: np.ndarray  # how many of those hold speech
    packets: np.ndarray  # [blocks, (first, last)]; zeros outside a capture
    likelihood: np.ndarray  # [blocks, methods, rates]: log ratio against a cover

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Blocks":
        return Blocks(*(values[chosen] for values in vars(self).values()))

    def less(self, allowance: float) -> "Blocks":
        """A small bias in each frame's evidence would otherwise add up to a finding in a long call."""
        return replace(self, likelihood=self.likelihood - allowance * self.frames[:, None, None] * RATES)

    def near_speech(self) -> "Blocks":
        numbers = self.starts // BLOCK_FRAMES
        first, last = np.searchsorted(numbers, [numbers - _SPEECH_REACH_BLOCKS, numbers + _SPEECH_REACH_BLOCKS + 1])
        speech, frames = (np.r_[0, np.cumsum(counts)] for counts in (self.speech, self.frames))
        return self[speech[last] - speech[first] >= _SPEECH_SHARE * (frames[last] - frames[first])]


class Evidence:
    def __init__(self, methods: tuple[str, ...]) -> None:
        self.methods = methods
        # A row for each block of each window: start, first packet, end, last packet, then sums.
        self._places: list[np.ndarray] = [np.zeros((0, 4), np.int64)]
        self._sums: list[np.ndarray] = [np.zeros((0, 2 + len(methods) * len(RATES)), np.float32)]

    def add(self, start: int, timeline: np.ndarray, speech: np.ndarray | None, packets: np.ndarray | None) -> None:
        """Consecutive frames from `start`. Without `speech` logits, all of them count as speech."""
        count = len(timeline)
        bounds = np.array([0, *range(BLOCK_FRAMES - start % BLOCK_FRAMES, count, BLOCK_FRAMES), count])
        firsts, ends = bounds[:-1], bounds[1:]
        places, values = np.zeros((len(firsts), 4), np.int64), np.ones((count, self._sums[0].shape[1]), np.float32)
        places[:, 0], places[:, 2], values[:, 2:] = start + firsts, start + ends, timeline.reshape(count, -1)
        if packets is not None:
            places[:, 1], places[:, 3] = packets[firsts], packets[ends - 1]
        if speech is not None:
            values[:, 1] = speech > _SPEECH_LOGIT
        self._places.append(places)
        self._sums.append(np.add.reduceat(values, firsts))
        if len(self._sums) > 64:
            self._merge()

    def _merge(self) -> None:
        places, sums = np.concatenate(self._places), np.concatenate(self._sums)
        if len(places):
            order = places[:, 0].argsort(kind="stable")
            places, sums = places[order], sums[order]
            firsts = np.flatnonzero(np.diff(places[:, 0] // BLOCK_FRAMES, prepend=-1))
            places = np.hstack([np.minimum.reduceat(places[:, :2], firsts), np.maximum.reduceat(places[:, 2:], firsts)])
            sums = np.add.reduceat(sums, firsts)
        self._places, self._sums = [places], [sums]

    def blocks(self) -> Blocks:
        self._merge()
        places, sums = self._places[0], self._sums[0].astype(float)
        likelihood = sums[:, 2:].reshape(-1, len(self.methods), len(RATES))
        return Blocks(places[:, 0], places[:, 2], sums[:, 0], sums[:, 1], places[:, 1::2], likelihood)
