"""Scans payloads without files or packets in between, and makes the sounds that mislead models."""

import numpy as np

from keras_steg.codecs import CODECS
from keras_steg.formats.events import Audio, Closed, Opened, Stream
from keras_steg.scanning.inputs import Input
from keras_steg.scanning.scanner import Scanner


def coded(audio, codec):
    return np.array(CODECS[codec].encode(np.rint(audio).astype(np.int16)))


def judged(payload, codec="g729", preset=None, segment=None):
    """Its record. With `segment`, the payload comes in pieces of that many steps with a break after each."""
    stream, size = Stream(codec), segment or len(payload)
    audio = [Audio(stream.id, at, payload[at : at + size]) for at in range(0, len(payload), size)]
    (result,) = Scanner(preset).results([Input("", [Opened(stream.id, stream), *audio, Closed(stream.id)])])
    return result.record()


def melody(seconds, wave, seed=0, level=3000):
    """Two voices of notes a quarter of a second long. `wave` maps a phase from 0 to 1 to a value."""
    notes = 220 * 2 ** (np.random.default_rng(seed).integers(0, 18, (2, 4 * seconds)) / 12)
    return level * wave(np.cumsum(notes.repeat(2000, 1), 1) / 8000 % 1).sum(0) / 2


def sine(phase):
    return np.sin(2 * np.pi * phase)
