"""Finds where the audio of a FLAC file and its like ends, which no header says, by asking the decoder."""

import io
from bisect import bisect_left
from typing import IO, Any

import soundfile

_READ_AHEAD_BYTES = 2**16  # more than a decoder reads before it needs them


class CutOff(io.RawIOBase):
    """A file as if it ended at `size`."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size, self._at = file, size, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(offset + (0, self._at, self._size)[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._at)
        data = self._file.read(max(min(len(buffer), self._size - self._at), 0))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def end_of_audio(file: IO[bytes], samples: int, read_up_to: int) -> int:
    """The least length at which the file still gives its last sample. Decoding them all has `read_up_to` there."""

    def is_enough(size: int) -> bool:
        try:
            with soundfile.SoundFile(CutOff(file, size)) as sound:
                return sound.frames == samples and sound.seek(samples - 1) >= 0 and len(sound.read(1)) == 1
        except soundfile.LibsndfileError:
            return False

    if not is_enough(read_up_to - 1):  # as nearly always
        return read_up_to
    return bisect_left(range(read_up_to), True, max(read_up_to - _READ_AHEAD_BYTES, 0), key=is_enough)
