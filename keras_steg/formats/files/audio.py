"""Audio files with a header: WAV, FLAC, SPHERE and the others that libsndfile opens."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import numpy as np
import soundfile

from keras_steg.codecs import CODECS, G729, PCM16, g711
from keras_steg.errors import InputError
from keras_steg.formats.events import Event, Stored, Stream, refused
from keras_steg.formats.files.audio_end import CutOff, end_of_audio
from keras_steg.formats.files.channel import PIECE_SECONDS, Channel
from keras_steg.formats.files.chunks import ChunkedFile
from keras_steg.formats.files.frames import holds_frames, read_frames
from keras_steg.formats.files.samples import SampleFormat, read_samples
from keras_steg.formats.sources import Source

AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".mp3", ".ogg", ".opus", ".aif", ".aiff", ".au", ".caf")
_SIGNATURES = (
    b"RIFF",
    b"RIFX",
    b"RF64",
    b"riff.",
    b"fLaC",
    b"NIST_1A",
    b"OggS",
    b"ID3",
    b"FORM",
    b".snd",
    b"dns.",
    b"caff",
)
_G729_WAV_TAGS = (0x83, 0x133, 0x134)
_CODEC_OF_SUBTYPE = {"PCM_16": PCM16, "ALAC_16": PCM16} | {name: CODECS[law] for law, name in g711.SUBTYPES.items()}
_LINEAR_BYTES = {"PCM_U8": 1, "PCM_S8": 1, "PCM_24": 3, "PCM_32": 4}
# Formats whose samples lie in the file as they are, and whether their high bytes come first unless the header says
_IS_BIG_ENDIAN = {"WAV": False, "WAVEX": False, "RF64": False, "NIST": False, "AIFF": True, "AU": True}
_UNKNOWN_SIZE = 2**31 - 2**16  # and above: what writers leave that can't seek
_PIECE_BYTES = 2**20
_LOOKED_AT_BYTES = 2**18
_FEWEST_SAMPLES = 800
_FLAC_SYNC = (b"\xff\xf8", b"\xff\xf9")  # a frame begins so


def is_audio(head: bytes, suffix: str) -> bool:
    return head.startswith(_SIGNATURES) or suffix in AUDIO_SUFFIXES


def _sounds_like_audio(form: SampleFormat, data: bytes) -> bool:
    """Compressed and random bytes leap about as no sound does, and text keeps to one side of zero."""
    sound = form.as_sound(data)
    if len(sound) < _FEWEST_SAMPLES:
        return False
    is_faint, is_one_sided = np.abs(sound).mean() < 0.01, not 0.02 < (sound < 0).mean() < 0.98
    return bool(np.abs(np.diff(sound, axis=0)).mean() < 0.15 and (is_faint or not is_one_sided))


def _outside(
    source: Source, file: ChunkedFile, stretches: Iterable[tuple[int, int]], channel: Channel
) -> Iterator[Stored]:
    for start, end in stretches:
        for offset in range(start, end, _PIECE_BYTES):
            data = file.read(offset, min(_PIECE_BYTES, end - offset))
            yield Stored(channel.stream_id, offset, data, outside=True)
            source.on_progress(len(data))


class _StoredAudio:
    """Where the audio of an uncompressed file lies. A recorder that was stopped leaves too small a size, or zero."""

    def __init__(
        self, source: Source, file: ChunkedFile, start: int, size: int, is_audio: Callable[[bytes], bool]
    ) -> None:
        self._source, self._file, self._is_audio = source, file, is_audio
        self.start = start
        self.end = start + size if start + size <= file.size else file.start_of_last_tags(start)
        self._missing = start + size - file.size if size < _UNKNOWN_SIZE else 0
        self._claimed_end = self.end
        has_tail = not file.tag_end(file.after_padding(self.end)) and not file.is_blank(self.end, file.size)
        if has_tail and (not size or is_audio(file.read(self.end, _LOOKED_AT_BYTES))):
            self.end = file.start_of_last_tags(self.end)
        if self.end <= start:
            raise InputError("holds no samples")

    def pieces(self, size: int) -> Iterator[bytes]:
        for at in range(self.start, self.end, size):
            yield self._file.read(at, min(size, self.end - at))
            self._source.on_progress(min(size, self.end - at))

    def finish(self, channels: list[Channel], seconds_per_byte: float = 0.0) -> Iterator[Event]:
        """What lies outside the audio, the flaws of the file, and the ends of its streams."""
        leading = self._file.leading_chunks()
        before = self._file.not_tags(leading[0].start, leading[-1].start) if leading else ()
        outside = [*before, *self._file.not_tags(self.end, self._file.size)]
        yield from _outside(self._source, self._file, outside, channels[0])
        stray_bytes = sum(
            end - start
            for start, end in outside
            if self._is_audio(self._file.read(start, min(end - start, _LOOKED_AT_BYTES)))
        )
        for channel in channels:
            yield from channel.skip(stray_bytes * seconds_per_byte, "audio outside the file's samples")
            if self._missing > 0:
                yield from channel.note(
                    "cut-off", f"the file is cut off: {self._missing} bytes of its audio are missing"
                )
            if self.end > self._claimed_end:
                beyond = self.end - self._claimed_end
                yield from channel.note(
                    "stale-size", f"its audio goes on for {beyond} bytes past the size in its header"
                )
            yield from channel.close()


def _sample_format(sound: soundfile.SoundFile) -> SampleFormat | None:
    codec = _CODEC_OF_SUBTYPE.get(sound.subtype)
    sample_bytes = codec.step_bytes if codec else _LINEAR_BYTES.get(sound.subtype)
    if not sample_bytes:
        return None
    is_stored = sound.format in _IS_BIG_ENDIAN
    big_endian = is_stored and {"BIG": True, "LITTLE": False}.get(sound.endian, _IS_BIG_ENDIAN[sound.format])
    unsigned = is_stored and sound.subtype == "PCM_U8"
    return SampleFormat(codec, sample_bytes, sound.channels, sound.samplerate, big_endian, unsigned)


def _decoded_pieces(source: Source, file: IO[bytes], sound: soundfile.SoundFile, form: SampleFormat) -> Iterator[bytes]:
    """The samples of FLAC and its like, as a WAV file would store them."""
    position = length = 0
    while len(at_full_scale := sound.read(form.piece_bytes // form.block_bytes, "int32").ravel()):
        length += len(at_full_scale) // form.channels
        if form.codec:
            yield form.codec.encode((at_full_scale >> 16).astype(np.int16)).tobytes()
        else:
            yield at_full_scale.view(np.uint8).reshape(-1, 4)[:, 4 - form.sample_bytes :].tobytes()
        source.on_progress(file.tell() - position)
        position = file.tell()
    if not length:
        raise InputError("holds no samples")
    if length < sound.frames < _UNKNOWN_SIZE:
        raise InputError(f"is damaged: only {length} of its {sound.frames} samples can be decoded")


def _after_coded_audio(
    source: Source, file: ChunkedFile, end: int, seconds: float, channels: list[Channel]
) -> Iterator[Event]:
    if file.signature != b"fLaC" or file.read(end, 2) not in _FLAC_SYNC:
        yield from _outside(source, file, file.not_tags(end, file.size), channels[0])
        return
    for channel in channels:  # as when files were joined without a new header; the decoder stops where that says
        yield from channel.note("stale-size", f"its audio goes on for {file.size - end} bytes past its header's length")
        yield from channel.skip(seconds * (file.size - end) / end, "audio past the length in the header")


def _read_with_libsndfile(source: Source, file: IO[bytes], chunked: ChunkedFile) -> Iterator[Event]:
    leading = chunked.leading_chunks()
    second_file = chunked.start_of_second_file()
    first_file = CutOff(file, second_file) if second_file else None  # libsndfile refuses a file with two headers
    file.seek(0)
    with soundfile.SoundFile(first_file or os.dup(file.fileno())) as sound:
        form, seconds = _sample_format(sound), sound.frames / sound.samplerate
        found = f"{sound.format} with {sound.subtype_info}"
        if form and sound.format not in _IS_BIG_ENDIAN:
            channels = form.new_channels(named=True)
            yield from read_samples(form, _decoded_pieces(source, file, sound, form), channels)
            if sound.frames < _UNKNOWN_SIZE:
                end = end_of_audio(file, sound.frames, file.tell())
                yield from _after_coded_audio(source, chunked, end, seconds, channels)
            yield from (event for channel in channels for event in channel.close())
            return
        if leading:
            start, size = leading[-1].body, leading[-1].size
        elif form:
            sound.seek(0)
            start, size = (first_file or file).tell(), sound.frames * form.block_bytes

    if form:
        channels = form.new_channels(named=True)
        audio = _StoredAudio(source, chunked, start, size, lambda data: _sounds_like_audio(form, data))
        yield from read_samples(form, audio.pieces(form.piece_bytes), channels, start)
        yield from audio.finish(channels, 1 / (form.rate * form.block_bytes))
        return
    channel = Channel(Stream(None, refusal=f"the models read only 16-bit PCM and G.711, and this is {found}"))
    yield from channel.skip(seconds if sound.frames < _UNKNOWN_SIZE else 0, "unsupported codec")
    if not leading:
        yield from channel.close()
        return
    audio = _StoredAudio(source, chunked, start, size, lambda data: False)
    for offset, data in zip(range(start, audio.end, _PIECE_BYTES), audio.pieces(_PIECE_BYTES), strict=True):
        yield Stored(channel.stream_id, offset, data)
    yield from audio.finish([channel])


def _read_g729_wav(source: Source, chunked: ChunkedFile) -> Iterator[Event]:
    data, channel = chunked.leading_chunks()[-1], Channel(Stream(G729.name))
    audio = _StoredAudio(source, chunked, data.body, data.size, lambda tail: holds_frames(G729, tail))
    yield from read_frames(G729, audio.pieces(G729.steps(PIECE_SECONDS) * G729.step_bytes), channel, data.body)
    yield from audio.finish([channel], G729.step_seconds / G729.step_bytes)


def read_audio(source: Source, head: bytes) -> Iterator[Event]:
    if head.startswith(b"NIST_1A") and b"shorten" in head[:1024]:
        yield from refused("this SPHERE file is compressed with shorten; unpack it with sph2pipe first")
        return
    with source.seekable() as file:
        chunked = ChunkedFile(file)
        forms = (chunked.read(chunk.body, 2) for chunk in chunked.leading_chunks() if chunk.name == b"fmt ")
        try:
            if int.from_bytes(next(forms, b""), "little") in _G729_WAV_TAGS:
                yield from _read_g729_wav(source, chunked)
            else:
                yield from _read_with_libsndfile(source, file, chunked)
        except soundfile.LibsndfileError as error:
            raise InputError(f"not readable as audio: {error.error_string}") from None
