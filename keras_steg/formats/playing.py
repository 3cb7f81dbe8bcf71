"""A file's or a capture's streams laid out in time, with their gaps: to extract from, and to listen to."""

from pathlib import Path

import numpy as np
import soundfile

from keras_steg.codecs import CODECS, PCM16
from keras_steg.codecs.codec import SPEECH_RATE
from keras_steg.errors import InputError
from keras_steg.formats.events import Stream
from keras_steg.formats.reading import Recording, Segment, read_events, recordings
from keras_steg.formats.sources import Source
from keras_steg.formats.speech import LOSSLESS_SUFFIXES, read_bare_samples

# Gaps cost memory and no bytes of input, so they may last an hour or some times as long as the audio.
_GAP_SECONDS, _GAPS_TO_AUDIO = 3600, 4


def whole_recordings(path: Path) -> list[Recording]:
    """The streams that have whole frames or samples of a known codec. There is at least one."""
    try:
        found = recordings(read_events(Source.of_file(path)))
        usable = [one for one in found if one.segments and not one.stream.refusal]
        if not usable:
            raise InputError(next((one.stream.refusal for one in found if one.stream.refusal), "holds no audio"))
        if missing := usable[0].stream.missing_fields:
            raise InputError(f"lacks the fields {' '.join(missing)}, and whole frames are needed")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return usable


def as_stored(path: Path, recordings: list[Recording]) -> Recording | None:
    """A file's one channel of samples as it holds them, where its `recordings` are something else.

    The readers turn 16-bit samples that have G.711's levels back into codes, stretch by stretch, and leave out what
    looks like ciphertext. Both lose bits that were embedded there.
    """
    if bare := read_bare_samples(path):
        codec, rate, payload = bare
    elif path.suffix.lower() in LOSSLESS_SUFFIXES and recordings[0].stream.packets is None:
        try:
            with path.open("rb") as file:
                codec, (payload, rate) = PCM16, soundfile.read(file, dtype="int16")
        except soundfile.LibsndfileError:  # as for G.729 in a WAV file
            return None
    else:
        return None
    first = recordings[0]
    read_whole = first.stream.codec == codec.name and len(first.segments[0].payload) == len(payload)
    if read_whole or payload.ndim > 1 or rate != codec.clock_rate:
        return None
    return Recording(Stream(codec.name), [Segment(0, payload)])


def arrivals(recording: Recording) -> np.ndarray:
    """bool `[steps]`, from the first step that arrived to the last: False in the gaps."""
    starts = np.array([segment.start for segment in recording.segments])
    lengths = np.array([len(segment.payload) for segment in recording.segments])
    gaps = np.diff(starts, prepend=starts[0]) - np.append(0, lengths[:-1])
    gaps = gaps.clip(0)
    codec = CODECS[str(recording.stream.codec)]
    if gaps.sum() > max(codec.steps(_GAP_SECONDS), _GAPS_TO_AUDIO * lengths.sum()):
        raise InputError(f"has gaps of {gaps.sum() * codec.step_seconds / 3600:.1f} hours in all: split it")
    return np.tile([False, True], len(gaps)).repeat(np.stack([gaps, lengths], 1).ravel())


def _spread(values: np.ndarray, arrived: np.ndarray) -> np.ndarray:
    spread = np.zeros((len(arrived), *values.shape[1:]), values.dtype)
    spread[arrived] = values
    return spread


def _joined(recording: Recording) -> np.ndarray:
    return np.concatenate([segment.payload for segment in recording.segments])


def laid_out(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """The payload with zeros in its gaps, and its `arrivals`."""
    arrived = arrivals(recording)
    return _spread(_joined(recording), arrived), arrived


def play(recording: Recording) -> np.ndarray:
    """int16 samples at 8 kHz, with silence in the gaps."""
    arrived, payload = arrivals(recording), _joined(recording)
    samples = CODECS[str(recording.stream.codec)].decode(payload)
    return _spread(samples.reshape(len(payload), -1), arrived).ravel()


def play_together(streams: list[Recording]) -> np.ndarray:
    """int16 `[samples, streams]`. Streams that overlap in time keep their distance; others all start at once."""
    channels = [play(recording) for recording in streams]
    starts = np.array([recording.stream.start or 0.0 for recording in streams])
    delays = np.rint((starts - starts.min()) * SPEECH_RATE)
    if delays.max() >= len(channels[starts.argmin()]):
        delays[:] = 0
    channels = [np.pad(channel, (int(delay), 0)) for channel, delay in zip(channels, delays, strict=True)]
    longest = max(map(len, channels))
    return np.stack([np.pad(channel, (0, longest - len(channel))) for channel in channels], 1)
