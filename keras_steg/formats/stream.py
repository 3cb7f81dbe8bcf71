"""What every reader yields."""

from dataclasses import dataclass, field

import numpy as np

from keras_steg.codecs.catalogue import CODECS, FRAMES_PER_SECOND
from keras_steg.codecs.g729.layout import FIELDS


@dataclass
class Segment:
    """Payload with no gap in it."""

    start: int  # in 10 ms frames since the stream began
    payload: np.ndarray
    packets: np.ndarray | None = None  # in a capture: the number of the packet that each frame came in
    continues: bool = False  # the stream's previous segment, which was only cut off to be handed over


@dataclass
class Stream:
    """One codec from one source. A capture's streams grow: each time one is yielded, take its `segments`."""

    codec: str | None
    segments: list[Segment] = field(default_factory=list)
    name: str | None = None
    frames: int | None = None  # all that were received, also those that can't be analysed
    lost: int = 0  # frames that were sent but are not here
    unsupported: str | None = None  # why it can't be analysed
    note: str | None = None  # a flaw of the input that the verdict should mention
    fields: tuple[str, ...] = FIELDS  # codeword text may lack some; those are filled with zeros
    start: float | None = None  # seconds since 1970
    packets: tuple[int, int] | None = None
    call: dict[str, str] | None = None
    ended: bool = True

    @classmethod
    def whole(cls, codec: str, payload: np.ndarray, name: str | None = None) -> "Stream":
        return cls(codec, [Segment(0, payload)], name, len(payload) // CODECS[codec].steps_per_frame)

    @property
    def seconds(self) -> float | None:
        return None if self.frames is None else self.frames / FRAMES_PER_SECOND


def runs(flags: np.ndarray, shortest: int = 1) -> list[tuple[int, int]]:
    """The start and end of every stretch in which the flags hold."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start, end) for start, end in edges[edges[:, 1] - edges[:, 0] >= shortest].tolist()]
