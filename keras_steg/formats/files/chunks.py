"""What an audio file holds beside its samples: tags, which are passed over, and anything else."""

import os
import re
from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

_TAGS = {
    b"fmt ", b"fact", b"ds64", b"LIST", b"list", b"INFO", b"id3 ", b"ID3 ", b"ID32", b"cue ", b"plst", b"smpl", b"inst",
    b"acid", b"strc", b"bext", b"iXML", b"axml", b"chna", b"cart", b"levl", b"mext", b"PEAK", b"DISP", b"CSET", b"MD5 ",
    b"_PMX", b"XMP ", b"minf", b"elm1", b"elmo", b"regn", b"umid", b"ovwf", b"DGDA", b"ResU", b"LGWV", b"AFAn", b"AFmd",
    b"SMED", b"SAUR", b"Cr8r", b"tlst", b"guan", b"wamd", b"C2PA", b"CDif", b"chan", b"CHAN", b"COMM", b"FVER", b"MARK",
    b"INST", b"COMT", b"NAME", b"AUTH", b"(c) ", b"ANNO", b"APPL", b"AESD", b"MIDI", b"basc", b"trns", b"cate",
}  # fmt: skip
_CAF_TAGS = {
    b"info", b"chan", b"free", b"kuki", b"pakt", b"strg", b"mark", b"regn", b"inst", b"midi", b"ovvw", b"peak", b"edct",
    b"umid", b"uuid",
}  # fmt: skip
_FILLERS = (b"JUNK", b"junk", b"PAD ", b"FLLR")
_LONGEST_FILLER = 2**16
_CHUNK_NAME = re.compile(rb"[\w()][\w() ]{3}")
_MOST_CHUNKS = 1000
_LAST_BYTES = 2**16  # in which tags after audio of unknown length are looked for
_ID3V1_BYTES, _ID3V2_HEADER_BYTES, _APE_HEADER_BYTES = 128, 10, 32


class Chunk(NamedTuple):
    name: bytes
    start: int  # of its header
    size: int  # that it claims for its body

    @property
    def body(self) -> int:
        return self.start + 8

    @property
    def end(self) -> int:
        return self.body + self.size


class ChunkedFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)
        self.signature = self.read(0, 4)
        self._order: Literal["big", "little"] = "big" if self.signature in (b"FORM", b"RIFX") else "little"

    def read(self, start: int, count: int) -> bytes:
        self._file.seek(start)
        return self._file.read(count)

    def _chunk(self, start: int) -> Chunk:
        header = self.read(start, 8)
        return Chunk(header[:4], start, int.from_bytes(header[4:], self._order))

    def _chunks(self) -> Iterator[Chunk]:
        """Of a WAV or an AIFF file."""
        start = 12
        for _ in range(_MOST_CHUNKS if self.signature in (b"RIFF", b"RIFX", b"FORM") else 0):
            if start + 8 > self.size:
                return
            yield (chunk := self._chunk(start))
            start = chunk.end + chunk.size % 2

    def leading_chunks(self) -> list[Chunk]:
        """Those of a WAV file, up to and with that of its samples."""
        chunks: list[Chunk] = []
        for chunk in self._chunks():
            chunks.append(chunk)
            if chunk.name == b"data":
                return chunks
        return []

    def start_of_second_file(self) -> int | None:
        """Of another of the same format, if one was appended."""
        return next((chunk.start for chunk in self._chunks() if chunk.name == self.signature), None)

    def tag_end(self, start: int) -> int | None:
        """Where the tag that begins there ends; None if there is none."""
        chunk, head = self._chunk(start), self.read(start, 16)
        is_blank_filler = (
            chunk.name in _FILLERS and chunk.size <= _LONGEST_FILLER and self.is_blank(chunk.body, chunk.end)
        )
        if self.signature == b"caff" and chunk.name in _CAF_TAGS:  # its size has 64 bits
            end = start + 12 + int.from_bytes(head[4:12])
        elif chunk.name in _TAGS or is_blank_filler:
            end = chunk.end
        elif head.startswith(b"TAG") and self.size - start == _ID3V1_BYTES:
            end = self.size
        elif head.startswith((b"ID3\2", b"ID3\3", b"ID3\4")):  # its size has seven bits in each byte
            end = start + _ID3V2_HEADER_BYTES + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        elif head.startswith(b"APETAGEX"):
            end = start + _APE_HEADER_BYTES + int.from_bytes(head[12:], "little")
        else:
            return None
        return end if end <= self.size else None

    def after_padding(self, end: int) -> int:
        """A chunk of odd size is followed by a zero, unless its writer forgot."""
        return end + 1 if end % 2 and self.read(end, 1) == b"\0" else end

    def is_blank(self, start: int, end: int) -> bool:
        """Whether those bytes are all the same."""
        first = self.read(start, 1)
        pieces = (self.read(at, min(_LAST_BYTES, end - at)) for at in range(start, end, _LAST_BYTES))
        return all(piece.count(first) == len(piece) for piece in pieces)

    def start_of_last_tags(self, earliest: int) -> int:
        """Of those that reach to the end of the file; the file's size if there are none."""
        first = max(earliest, self.size - _LAST_BYTES)
        for found in re.finditer(rb"LIST|id3 |ID3|TAG|cue ", self.read(first, _LAST_BYTES)):
            at = first + found.start()
            while end := self.tag_end(at):
                at = self.after_padding(end)
            if at >= self.size:
                return first + found.start()
        return self.size

    def not_tags(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The stretches between those places that are neither tags nor blank."""
        for _ in range(_MOST_CHUNKS):
            start = self.after_padding(start)
            chunk = self._chunk(start)
            if start >= end:
                return
            if tag_end := self.tag_end(start):
                start = tag_end
            elif _CHUNK_NAME.fullmatch(chunk.name) and chunk.end <= end:
                if not self.is_blank(chunk.body, chunk.end):
                    yield start if chunk.name == b"RIFF" else chunk.body, chunk.end
                start = chunk.end
            else:
                break
        end = min(end, self.start_of_last_tags(start))
        if start < end and not self.is_blank(start, end):
            yield start, end
