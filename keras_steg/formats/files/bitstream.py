"""G.729 files: bare frames, and the ITU's serial format."""

import numpy as np

from keras_steg.codecs.catalogue import G729
from keras_steg.codecs.g729.layout import FRAME_BYTES, parity_holds
from keras_steg.errors import InputError
from keras_steg.formats.stream import Segment, Stream, runs

_SERIAL_GOOD, _SERIAL_ERASED, _SERIAL_ONE, _SERIAL_ZERO = 0x6B21, 0x6B20, 0x81, 0x7F
_SERIAL_SIZES = (0, 15, 16, 80)  # bits: nothing sent, a SID frame in two forms, speech
_MOSTLY_WHOLE = 0.9
# Parity holds by chance half of the time: only a long run proves an alignment, and its ends stay in doubt.
_PROOF_FRAMES, _DOUBTFUL_FRAMES = 32, 8


def from_frames(frames: np.ndarray, positions: np.ndarray | None = None) -> Stream:
    """Frames that fail their parity check count as lost, and end a segment, as does a leap in `positions`."""
    whole = parity_holds(frames)
    if len(frames) and whole[frames.any(1)].sum() <= _MOSTLY_WHOLE * frames.any(1).sum():
        raise InputError(f"not G.729, or encrypted: {1 - whole.mean():.0%} of its frames fail the parity check")
    positions = (np.arange(len(frames)) if positions is None else positions)[whole]
    breaks = np.flatnonzero(np.diff(positions) != 1) + 1
    pieces = zip(np.split(positions, breaks), np.split(frames[whole], breaks), strict=True)
    segments = [Segment(int(places[0]), payload) for places, payload in pieces if len(places)]
    return Stream(G729.name, segments, frames=int(whole.sum()), lost=int((~whole).sum()))


def _aligned_runs(data: bytes) -> list[tuple[int, int]]:
    """Byte ranges in which frames are in step, the longest first where they overlap."""
    found = []
    for phase in range(FRAME_BYTES):
        whole = parity_holds(G729.from_bytes(data[phase:][: (len(data) - phase) // FRAME_BYTES * FRAME_BYTES]))
        found += [(phase + a * FRAME_BYTES, phase + b * FRAME_BYTES) for a, b in runs(whole, _PROOF_FRAMES)]
    taken, kept, doubt = np.zeros(len(data), bool), [], _DOUBTFUL_FRAMES * FRAME_BYTES
    for start, end in sorted(found, key=lambda run: run[0] - run[1]):
        start, end = start + doubt * (start > 0), end - doubt * (end < len(data))
        if not taken[start:end].any():
            taken[start:end] = True
            kept.append((start, end))
    return sorted(kept)


def is_frames(head: bytes) -> bool:
    """For a file whose name doesn't say so. Bytes that only repeat can pass the parity check by luck."""
    frames = G729.from_bytes(head[: len(head) // FRAME_BYTES * FRAME_BYTES])
    return len(np.unique(frames[:, 2])) >= 8 and len(frames) >= _PROOF_FRAMES and parity_holds(frames).mean() > 0.95


def read_frames(data: bytes) -> Stream:
    count, spare = divmod(len(data), FRAME_BYTES)
    if not count:
        raise InputError(f"is cut off: {len(data)} bytes are less than one G.729 frame")
    frames = G729.from_bytes(data[: count * FRAME_BYTES])
    if not parity_holds(frames).all():
        kept = _aligned_runs(data)
        recovered = sum(end - start for start, end in kept) // FRAME_BYTES
        if any(start % FRAME_BYTES for start, _ in kept) and recovered > count / 4:
            segments = [Segment(start // FRAME_BYTES, G729.from_bytes(data[start:end])) for start, end in kept]
            note = (
                f"SID frames or missing bytes broke the alignment; {recovered} of about {count} frames were recovered"
            )
            return Stream(G729.name, segments, frames=recovered, lost=count - recovered, note=note)
    stream = from_frames(frames)
    if spare:
        stream.note = f"the file is cut off: its last {spare} bytes are not a whole frame"
    return stream


def is_serial(head: bytes) -> bool:
    return _serial_order(head) is not None


def _serial_order(head: bytes) -> str | None:
    for order in ("<u2", ">u2"):
        words = np.frombuffer(head[:6].ljust(6, b"\xff"), order).tolist()
        if words[0] in (_SERIAL_GOOD, _SERIAL_ERASED) and words[1] in _SERIAL_SIZES:
            return order
    return None


def read_serial(data: bytes) -> Stream:
    """A frame is a sync word, a count, and a word for each bit. An erased frame's bits are zero words."""
    words = np.frombuffer(data, _serial_order(data), len(data) // 2)
    at, position, starts, positions = 0, 0, [], []
    while at + 2 <= len(words):
        sync, size = words[at : at + 2].tolist()
        if sync not in (_SERIAL_GOOD, _SERIAL_ERASED) or size not in _SERIAL_SIZES:
            raise InputError(f"frame {position + 1} of the ITU serial bitstream is damaged, or not 8 kbit/s G.729")
        if at + 2 + size > len(words):
            break
        if size == 8 * FRAME_BYTES:
            starts.append(at)
            positions.append(position)
        at, position = at + 2 + size, position + 1
    rows = words[np.array(starts, int)[:, None] + np.arange(2 + 8 * FRAME_BYTES)]
    good = (rows[:, 0] == _SERIAL_GOOD) & np.isin(rows[:, 2:], (_SERIAL_ONE, _SERIAL_ZERO)).all(1)
    stream = from_frames(np.packbits(rows[good, 2:] == _SERIAL_ONE, axis=1), np.array(positions, int)[good])
    stream.lost += int((~good).sum())
    if 2 * at < len(data):
        stream.note = f"the file is cut off in frame {position + 1}"
    return stream
