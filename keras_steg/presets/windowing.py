"""How a scan cuts a stream for a model and weighs the answers. A preset's thresholds hold only for its own values."""

from collections.abc import Collection
from dataclasses import dataclass

from keras_steg.codecs import Codec

SHORTEST_SECONDS = 0.1  # of any model's window


@dataclass(frozen=True)
class Windowing:
    """In the codec's frames. A window's first and last frames only give context, unless its segment ends there."""

    length: int
    before: int
    after: int
    shortest: int


@dataclass(frozen=True)
class Weighting:
    """Steady sounds repeat one frame's chance evidence, so a frame's weight rises with its logit of being speech.

    Attributes:
        speech_logits: Where the weight is 0, where it reaches `pause`, where it leaves that, and where it is 1.
        pause: The weight of a frame between words.
        odds_limit: The most that one window's log-odds count, for a model without a `timeline`.
    """

    speech_logits: tuple[float, ...]
    pause: float
    odds_limit: float


def default_windowing(codec: Codec, steps: int | None, outputs: Collection[str]) -> Windowing:
    """For a newly trained model. `steps` is the only window length that it takes, if there is one."""
    if steps:
        frames = steps // codec.steps_per_frame
        return Windowing(frames, 0, 0, frames)
    if "timeline" not in outputs:
        seconds = (1.0, 0.0, 0.0, 0.5)
    elif codec.step_shape:  # a decoder's state takes some frames to build up
        seconds = (4.0, 0.2, 0.1, SHORTEST_SECONDS)
    else:
        seconds = (2.0, 0.05, 0.05, SHORTEST_SECONDS)
    return Windowing(*(round(part / codec.frame_seconds) for part in seconds))


def default_weighting(codec: Codec) -> Weighting:
    return Weighting(speech_logits=(-12, -8, -1, 1), pause=0.6 if codec.step_shape else 0.3, odds_limit=12.0)
