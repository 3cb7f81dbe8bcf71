"""Audio as stored, each channel alone: resampling, mixing or floats would destroy the lowest bits."""

import io
import struct
from collections.abc import Iterator

import numpy as np
import soundfile

from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import CODECS, PCM16
from keras_steg.codecs.g711.recognition import looks_random
from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.errors import InputError
from keras_steg.formats.files.bitstream import read_frames
from keras_steg.formats.stream import Segment, Stream, runs

_G729_WAV_TAGS = (0x83, 0x133, 0x134)
_LAWS = {subtype: law for law, subtype in g711.SUBTYPES.items()}
_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"fLaC", b"NIST_1A", b"OggS", b"ID3", b"FORM", b".snd", b"caff")
_CIPHER_RUN = 20  # frames


def is_audio(head: bytes) -> bool:
    return head.startswith(_SIGNATURES)


def from_samples(codec: str, samples: np.ndarray, name: str | None = None) -> Stream:
    """Recognises G.711 that was expanded to 16 bits, and leaves out ciphertext that poses as G.711."""
    if codec == PCM16.name:
        law = next((law for law in g711.SUBTYPES if g711.is_expanded(samples, law)), None)
        if law is None:
            return Stream.whole(codec, samples, name)
        codec, samples = law, g711.encode(np.ascontiguousarray(samples), law)
    stream = Stream.whole(codec, samples, name)
    if len(samples) < _CIPHER_RUN * FRAME:
        return stream
    random = looks_random(samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME), codec)
    encrypted = np.convolve(random, np.ones(_CIPHER_RUN), "same") >= _CIPHER_RUN / 4
    if encrypted.mean() > 0.9:
        return Stream(codec, name=name, unsupported="its bytes are random, so it is encrypted or not G.711")
    if encrypted.any():
        stream.segments = [Segment(start, samples[start * FRAME : end * FRAME]) for start, end in runs(~encrypted)]
        stream.note = f"{encrypted.mean():.0%} of it is random bytes, as ciphertext is, and was left out"
    return stream


def read_raw(codec: str, data: bytes) -> Stream:
    if len(data) % CODECS[codec].step_bytes:
        raise InputError("is cut off: 16-bit samples take an even number of bytes")
    return from_samples(codec, CODECS[codec].from_bytes(data))


def _wav_chunks(data: bytes) -> dict[bytes, tuple[int, int]]:
    """Where each chunk's body starts, and the size that it claims."""
    chunks: dict[bytes, tuple[int, int]] = {}
    at = 12
    while data.startswith(b"RIFF") and at + 8 <= len(data) and b"data" not in chunks:
        name, size = struct.unpack_from("<4sI", data, at)
        chunks[name] = at + 8, size
        at += 8 + size + size % 2
    return chunks


def _channels(data: bytes) -> Iterator[Stream]:
    file = io.BytesIO(data)
    with soundfile.SoundFile(file) as sound:
        codec = _LAWS.get(sound.subtype, PCM16.name if sound.subtype == "PCM_16" else None)
        if codec is None:
            found = f"{sound.format} with {sound.subtype_info}"
            yield Stream(None, unsupported=f"only 16-bit PCM and G.711 are analysed, and this is {found}")
        elif sound.samplerate != SAMPLE_RATE:
            yield Stream(codec, unsupported=f"only 8000 Hz is analysed, and this is {sound.samplerate} Hz")
        else:
            sound.seek(0)
            start, blocks = file.tell(), list(iter(lambda: sound.buffer_read(2**20, "int16")[:], b""))
            samples: np.ndarray = np.frombuffer(b"".join(blocks), np.int16)
            if not len(samples):
                raise InputError("holds no samples")
            if codec != PCM16.name:  # the stored codes, as decoding would merge µ-law's two zeros
                stored = np.frombuffer(data[start : start + len(samples)], np.uint8)
                samples = stored if np.array_equal(g711.decode(stored, codec), samples) else g711.encode(samples, codec)
            for number, channel in enumerate(samples.reshape(-1, sound.channels).T, 1):
                yield from_samples(codec, np.ascontiguousarray(channel), f"channel {number}")


def read_audio(data: bytes) -> list[Stream]:
    if data.startswith(b"NIST_1A") and b"shorten" in data[:1024]:
        return [Stream(None, unsupported="this SPHERE file is compressed with shorten; unpack it with sph2pipe first")]
    chunks = _wav_chunks(data)
    start, size = chunks.get(b"data", (0, 0))
    tag = int.from_bytes(data[chunks[b"fmt "][0] :][:2], "little") if b"fmt " in chunks else None
    try:
        streams = [read_frames(data[start : start + size])] if tag in _G729_WAV_TAGS else list(_channels(data))
    except soundfile.LibsndfileError as error:
        raise InputError(f"not readable as audio: {error.error_string}") from None
    if len(data) < start + size < 2**31 - 2**16:  # writers that can't seek leave a huge size
        for stream in streams:
            stream.note = f"the file is cut off: {start + size - len(data)} bytes of its audio are missing"
    return streams
