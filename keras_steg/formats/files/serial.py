"""The ITU's serial format for G.729, which has a 16-bit word for each bit."""

from collections.abc import Iterator

import numpy as np

from keras_steg.codecs import G729
from keras_steg.errors import InputError
from keras_steg.formats.events import Event, Lost, Stream
from keras_steg.formats.files.channel import Channel
from keras_steg.formats.files.frames import refuse_if_invalid
from keras_steg.formats.sources import Source

_GOOD, _ERASED, _ONE, _ZERO = 0x6B21, 0x6B20, 0x81, 0x7F
_SPEECH_BITS = 8 * G729.step_bytes
_SIZES = (0, 15, 16, _SPEECH_BITS)  # nothing sent, a SID frame in two forms, speech
_PIECE_BYTES = 2**21


def _word_type(head: bytes) -> str | None:
    for word_type in ("<u2", ">u2"):
        sync, size = np.frombuffer(head[:4].ljust(4, b"\xff"), word_type).tolist()
        if sync in (_GOOD, _ERASED) and size in _SIZES:
            return word_type
    return None


def is_serial(head: bytes) -> bool:
    return _word_type(head) is not None


def read_serial(source: Source) -> Iterator[Event]:
    """A frame is a sync word, a count, and a word for each bit. An erased frame's bits are zero words."""
    channel, held, position, word_type = Channel(Stream(G729.name)), b"", 0, None
    for piece in source.pieces(_PIECE_BYTES):
        held, is_first = held + piece, word_type is None
        word_type = word_type or _word_type(held)
        words = np.frombuffer(held, word_type, len(held) // 2)
        at, starts, positions = 0, [], []
        while at + 2 <= len(words):
            sync, size = words[at : at + 2].tolist()
            if sync not in (_GOOD, _ERASED) or size not in _SIZES:
                raise InputError(f"frame {position + 1} of the ITU serial bitstream is damaged, or not 8 kbit/s G.729")
            if at + 2 + size > len(words):
                break
            if size == _SPEECH_BITS:
                starts.append(at)
                positions.append(position)
            at, position = at + 2 + size, position + 1
        held = held[2 * at :]

        rows = words[np.array(starts, int)[:, None] + np.arange(2 + _SPEECH_BITS)]
        is_good = (rows[:, 0] == _GOOD) & np.isin(rows[:, 2:], (_ONE, _ZERO)).all(1)
        frames = np.packbits(rows[is_good, 2:] == _ONE, axis=1)
        if is_first:
            refuse_if_invalid(G729, frames)
        yield from channel.add_frames(frames, np.array(positions, int)[is_good])
        if not is_good.all():
            yield Lost(channel.stream_id, float((~is_good).sum() * G729.step_seconds))
    if held:
        yield from channel.note("cut-off", f"the file is cut off in frame {position + 1}")
    yield from channel.close()
