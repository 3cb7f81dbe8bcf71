"""Coded frames stored end to end, as in a bare G.729 file."""

from collections.abc import Iterable, Iterator

import numpy as np

from keras_steg.codecs import CODECS, Codec
from keras_steg.errors import InputError
from keras_steg.formats.events import Event, Stored
from keras_steg.formats.files.channel import Channel
from keras_steg.runs import runs

_MOSTLY_VALID = 0.9
# Random bytes pass G.729's check half of the time: only a long run proves an alignment, and its ends stay in doubt.
_PROOF_FRAMES, _DOUBTFUL_FRAMES = 32, 8


def _whole_frames(codec: Codec, data: bytes) -> np.ndarray:
    return codec.from_bytes(data[: len(data) // codec.step_bytes * codec.step_bytes])


def holds_frames(codec: Codec, head: bytes) -> bool:
    """For bytes that no name speaks for. Those that only repeat can pass a codec's check by luck."""
    if not codec.step_shape or codec.chance_valid > 0.5:
        return False
    frames = _whole_frames(codec, head)
    is_varied = len(np.unique(frames[:, codec.step_bytes // 4])) >= 8
    return is_varied and len(frames) >= _PROOF_FRAMES and codec.valid(frames).mean() > 0.95


def codec_of_frames(head: bytes) -> Codec | None:
    return next((codec for codec in CODECS.values() if holds_frames(codec, head)), None)


def refuse_if_invalid(codec: Codec, frames: np.ndarray) -> None:
    """Frames that a recorder zeroed say nothing either way."""
    is_valid, is_filled = codec.valid(frames), frames.any(1)
    if len(frames) and not is_valid.all() and is_valid[is_filled].sum() <= _MOSTLY_VALID * is_filled.sum():
        failing = f"{1 - is_valid.mean():.0%} of its frames fail the {codec.check_name} check"
        raise InputError(f"not {codec.name}, or encrypted: {failing}")


def _aligned_runs(codec: Codec, data: bytes) -> list[tuple[int, int]]:
    """Byte ranges in which frames are in step, the longest first where they overlap."""
    size, found = codec.step_bytes, []
    for phase in range(size):
        is_valid = codec.valid(_whole_frames(codec, data[phase:]))
        found += [(phase + first * size, phase + end * size) for first, end in runs(is_valid, _PROOF_FRAMES)]
    taken, kept, doubt = np.zeros(len(data), bool), [], _DOUBTFUL_FRAMES * size
    for start, end in sorted(found, key=lambda run: run[0] - run[1]):
        start, end = start + doubt * (start > 0), end - doubt * (end < len(data))
        if not taken[start:end].any():
            taken[start:end] = True
            kept.append((start, end))
    return sorted(kept)


def read_frames(codec: Codec, pieces: Iterable[bytes], channel: Channel, offset: int = 0) -> Iterator[Event]:
    """Each piece but the last holds a whole number of frames' bytes. `offset` is the first one's place in its file."""
    size, done = codec.step_bytes, 0
    for data in pieces:
        frames, first = _whole_frames(codec, data), done // size
        if not done and not len(frames):
            raise InputError(f"is cut off: {len(data)} bytes are less than one {codec.name} frame")
        is_valid = codec.valid(frames)
        kept = [] if is_valid.all() else _aligned_runs(codec, data)
        recovered = sum(end - start for start, end in kept) // size
        if any(start % size for start, _ in kept) and recovered > len(frames) / 4:
            for start, end in kept:
                positions = first + start // size + np.arange((end - start) // size)
                yield from channel.add_frames(codec.from_bytes(data[start:end]), positions)
            yield from channel.skip((len(frames) - recovered) * codec.step_seconds, "frames out of alignment")
            yield from channel.note("misaligned", "SID frames or missing bytes broke the alignment of its frames")
        else:
            if not done:
                refuse_if_invalid(codec, frames)
            if is_valid[frames.any(1)].sum() < _MOSTLY_VALID * frames.any(1).sum():
                yield from _long_runs_only(codec, frames, first, channel)
            else:
                yield from channel.add_frames(frames, first + np.arange(len(frames)))
            if spare := len(data) % size:
                yield from channel.note("cut-off", f"the file is cut off: its last {spare} bytes are not a whole frame")
        yield Stored(channel.stream_id, offset + done, data, sample_bytes=size)
        done += len(data)


def _long_runs_only(codec: Codec, frames: np.ndarray, first: int, channel: Channel) -> Iterator[Event]:
    """Where a file turns to something else, such as ciphertext, many of its frames would pass by luck."""
    is_proven = np.zeros(len(frames), bool)
    for start, end in runs(codec.valid(frames), _PROOF_FRAMES):
        is_proven[start + _DOUBTFUL_FRAMES : end - _DOUBTFUL_FRAMES] = True
    yield from channel.add_frames(frames[is_proven], first + np.flatnonzero(is_proven))
    yield from channel.skip((~is_proven).sum() * codec.step_seconds, "damaged frames")
