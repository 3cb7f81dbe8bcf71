"""A call as it sounded."""

from collections.abc import Sequence

import numpy as np

from keras_steg.codecs import CODECS
from keras_steg.codecs.codec import SPEECH_RATE
from keras_steg.errors import InputError
from keras_steg.formats.playing import play
from keras_steg.formats.reading import Recording
from keras_steg.outputs.calls import sender_of

MAX_HOURS = 6
_LONGEST_PAUSE_SECONDS = 3600  # between streams; silence costs no bytes of input, and a wrong clock can make much


def _side(recording: Recording) -> str:
    stream = recording.stream
    return sender_of(stream) or str(stream.source or stream.name or "the audio")


def _start(recording: Recording) -> float:
    step_seconds = CODECS[str(recording.stream.codec)].step_seconds
    return (recording.stream.start or 0.0) + recording.segments[0].start * step_seconds


def check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"it lasts over {MAX_HOURS} hours")


def mix(recordings: Sequence[Recording]) -> tuple[list[str], np.ndarray]:
    """The names of the sides, the caller first, and int16 `[samples, sides]` at 8 kHz with silence in the gaps."""
    playable = [one for one in recordings if one.segments and not (one.stream.refusal or one.stream.missing_fields)]
    if not playable:
        refusals = (one.stream.refusal for one in recordings if one.stream.refusal)
        raise InputError(next(refusals, "it holds no whole frames"))
    sides = sorted(dict.fromkeys(map(_side, playable)), key=lambda side: side != "caller")
    starts = np.array([_start(one) for one in playable])
    played = [play(one) for one in playable]
    if np.ptp(starts) - sum(map(len, played)) / SPEECH_RATE > _LONGEST_PAUSE_SECONDS:
        raise InputError("its streams lie over an hour apart")
    check_length(np.ptp(starts))
    offsets = np.rint((starts - starts.min()) * SPEECH_RATE).astype(int)
    mixed = np.zeros((max(offsets + [len(samples) for samples in played]), len(sides)), np.int16)
    for recording, offset, samples in zip(playable, offsets, played, strict=True):
        # A side's streams take turns, and each is silent during the others.
        np.copyto(mixed[offset : offset + len(samples), sides.index(_side(recording))], samples, where=samples != 0)
    return sides, mixed
