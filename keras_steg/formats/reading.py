"""Tells what a file is and hands it to its reader."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

import numpy as np

from keras_steg.codecs.catalogue import G729
from keras_steg.errors import InputError
from keras_steg.formats.captures.capture import read_capture
from keras_steg.formats.captures.containers import is_capture, read_packets
from keras_steg.formats.files import audio, bitstream, codewords
from keras_steg.formats.sources import file_chunks
from keras_steg.formats.stream import Stream
from keras_steg.formats.suffixes import AUDIO_SUFFIXES, RAW_CODECS

MAX_FILE_BYTES = 2**30  # of anything but a capture: 18 hours of 16-bit audio
MAX_TEXT_BYTES = 2**26  # four hours of all 15 fields
_HEAD_BYTES = 4096


def _joined(chunks: Iterable[bytes], limit: int) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > limit:
            raise InputError(f"is larger than the limit of {limit // 2**20} MiB for its kind: split it")
    return bytes(data)


def read_streams(
    chunks: Iterator[bytes], name: str, payload_types: Mapping[int, str] | None = None, live: bool = False
) -> Iterator[Stream | None]:
    """The streams of any input, as `read_capture` gives them. Errors leave the file's name to the caller."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= _HEAD_BYTES or is_capture(head):
            break
    if not head:
        raise InputError("is empty")
    chunks, head, suffix = chain([head], chunks), head[:_HEAD_BYTES], Path(name.lower().removesuffix(".gz")).suffix
    if is_capture(head):
        yield from read_capture(read_packets(chunks), payload_types, live)
    elif audio.is_audio(head) or suffix in AUDIO_SUFFIXES:
        yield from audio.read_audio(_joined(chunks, MAX_FILE_BYTES))
    elif (codec := RAW_CODECS.get(suffix, G729.name)) != G729.name:
        yield audio.read_raw(codec, _joined(chunks, MAX_FILE_BYTES))
    elif bitstream.is_serial(head):
        yield bitstream.read_serial(_joined(chunks, MAX_FILE_BYTES))
    elif codewords.is_text(head):
        yield codewords.read_codewords(_joined(chunks, MAX_TEXT_BYTES))
    elif suffix in RAW_CODECS or bitstream.is_frames(head):
        yield bitstream.read_frames(_joined(chunks, MAX_FILE_BYTES))
    else:
        raise InputError("not a capture, G.729, codeword text or audio (name bare G.711 .ulaw or .alaw)")


def read_single_stream(path: Path, codec: str | None = None) -> Stream:
    """The one stream that a file holds, whole."""
    try:
        streams = [stream for stream in read_streams(file_chunks(path), path.name) if stream and stream.ended]
        usable = [stream for stream in streams if not stream.unsupported]
        if not usable:
            raise InputError(str(streams[0].unsupported))
        if len(usable) > 1:
            raise InputError(f"holds {len(usable)} streams, and one was expected (`scan --save` separates them)")
        if codec and usable[0].codec != codec:
            raise InputError(f"holds {usable[0].codec}, and {codec} was expected")
        if not usable[0].segments:
            raise InputError("holds no speech frames")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return usable[0]


def read_payload(path: Path, codec: str | None = None) -> np.ndarray:
    """All the frames or samples of a file's one stream, joined."""
    stream = read_single_stream(path, codec)
    if stream.fields != Stream.fields:
        raise InputError(f"{path}: has only the fields {' '.join(stream.fields)}, and whole frames are needed")
    return np.concatenate([segment.payload for segment in stream.segments])
