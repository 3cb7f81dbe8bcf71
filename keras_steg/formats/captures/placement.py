"""Lays one codec's packets out in time: where each frame belongs, where the gaps are, and what was lost."""

import numpy as np

from keras_steg.codecs.catalogue import FRAMES_PER_SECOND, Codec
from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.formats.stream import Segment, Stream

_CLOCK_SLACK_SECONDS = 1.0
_LONGEST_GAP_SECONDS = 1e6  # only a damaged capture claims more


def frame_bytes(codec: Codec) -> int:
    return codec.step_bytes * codec.steps_per_frame


def first_bytes(packets: np.ndarray, sizes: np.ndarray) -> bytes:
    """The payloads joined, each cut to its size."""
    payloads = packets["payload"].tolist()
    for place in np.flatnonzero(packets["captured"] != sizes).tolist():
        payloads[place] = payloads[place][: sizes[place]]
    return b"".join(payloads)


def _previous(first: float, values: np.ndarray) -> np.ndarray:
    return np.concatenate([[first], values[:-1]])


class Placer:
    """Adds packets to a Stream as segments."""

    def __init__(self, stream: Stream, codec: Codec) -> None:
        self._stream, self._codec = stream, codec
        self._missing = 0  # packets, since the last one with audio
        self._last: tuple[int, float, int] | None = None  # that one's timestamp, time and frames
        self._position = 0  # and where it begins, in frames
        self._joins = False  # whether audio that follows on from it continues its segment
        self.last_heard = float("inf")  # the time of the newest audio whose segment hasn't been ended

    def pause(self) -> None:
        self._joins, self.last_heard = False, float("inf")
        self._stream.segments.append(Segment(self._position, self._codec.from_bytes(b"")))

    def add(self, packets: np.ndarray, damaged: np.ndarray) -> None:
        stream, size = self._stream, frame_bytes(self._codec)
        frames, sent, late = packets["captured"] // size, packets["size"] // size, packets["missing"] < 0
        missing = self._missing + np.maximum(packets["missing"], 0).cumsum()
        audio = np.flatnonzero(~late & (sent > 0))
        stream.frames = (stream.frames or 0) + int(frames.sum())
        self._missing = int(missing[-1] - missing[audio[-1:]].sum())
        if len(audio):
            heard = packets if len(audio) == len(packets) else packets[audio]
            self._add_audio(heard, damaged[audio], missing[audio] - _previous(0, missing[audio]))
        stream.lost = max(stream.lost - int(sent[late].sum()), 0)

    def _add_audio(self, packets: np.ndarray, damaged: np.ndarray, missing: np.ndarray) -> None:
        stream, size = self._stream, frame_bytes(self._codec)
        frames, sent = packets["captured"] // size, packets["size"] // size
        positions, in_step = self._place(packets["timestamp"], packets["time"], sent, missing)
        joins = ~damaged & (packets["captured"] == sent * size)
        follows, self._joins = in_step & _previous(self._joins, joins), bool(joins[-1])
        if cut := int((sent - frames).sum()):
            stream.lost += cut
            stream.note = "the capture kept only the start of its packets (a short snaplen)"

        frames[damaged] = 0
        payload, numbers = first_bytes(packets, frames * size), packets["number"].repeat(frames)
        firsts = np.flatnonzero((frames > 0) & ~(follows & (np.arange(len(packets)) > 0)))
        bounds = [*(frames.cumsum() - frames)[firsts].tolist(), len(numbers)]
        for first, begin, end in zip(firsts, bounds, bounds[1:], strict=False):
            part = self._codec.from_bytes(payload[begin * size : end * size])
            stream.segments.append(Segment(int(positions[first]), part, numbers[begin:end], bool(follows[first])))

    def _place(
        self, timestamps: np.ndarray, times: np.ndarray, frames: np.ndarray, missing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each packet's position in frames, and whether it follows the last without a gap. Counts what was lost."""
        if self._last is None:  # SID frames may have come first
            waited = np.clip(times[0] - (self._stream.start or times[0]), 0, _LONGEST_GAP_SECONDS)
            self._last, self._position = (timestamps[0], times[0], 0), round(waited * FRAMES_PER_SECOND)
        last_timestamps, last_times, last_frames = map(_previous, self._last, (timestamps, times, frames))
        ticks, elapsed = timestamps - last_timestamps & 0xFFFFFFFF, np.minimum(times - last_times, _LONGEST_GAP_SECONDS)
        in_step = ticks == last_frames * FRAME
        seconds = np.where(np.abs(ticks / SAMPLE_RATE - elapsed) < _CLOCK_SLACK_SECONDS, ticks / SAMPLE_RATE, elapsed)
        gaps = np.maximum(np.rint(seconds * FRAMES_PER_SECOND) - last_frames, 0).astype(np.int64) * ~in_step
        positions = self._position + (last_frames + gaps).cumsum()
        self._stream.lost += int(np.minimum(missing * last_frames, gaps).sum())
        self._last, self._position = (timestamps[-1], times[-1], frames[-1]), int(positions[-1])
        self.last_heard = float(times[-1])
        return positions, in_step
