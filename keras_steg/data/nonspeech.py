"""What a telephone line carries besides speech, synthesised."""

import numpy as np
from scipy import signal as dsp

from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.data.conditions import Random, coloured_noise, rms
from keras_steg.formats.speech import to_int16

_CALL_PROGRESS_HZ = ((350, 440), (440, 480), (480, 620), (400, 450), (425,), (400,), (1000,), (1100,), (2100,))
# Square, pulse, sawtooth and triangle, each with the share of its period in which it is high or rises.
_WAVES = ((dsp.square, 0.5), (dsp.square, 0.5), (dsp.square, 0.25), (dsp.sawtooth, 1), (dsp.sawtooth, 0.5))


def _chord(frequencies: np.ndarray, length: int, random: Random) -> np.ndarray:
    """One sine for each frequency, `[frequencies, length]`."""
    phases = 2 * np.pi * np.outer(frequencies, np.arange(length)) / SAMPLE_RATE
    return np.sin(phases + random.uniform(0, 7, (len(frequencies), 1)))


def _tones(length: int, random: Random) -> np.ndarray:
    standard = np.array(_CALL_PROGRESS_HZ[random.integers(len(_CALL_PROGRESS_HZ))])
    frequencies = standard if random.random() < 0.5 else np.exp(random.uniform(4, 8.2, random.integers(1, 4)))
    sounding = np.arange(length) / random.uniform(2000, 32000) % 1 < random.choice([1, 0.5, 0.3])
    return _chord(frequencies, length, random).sum(0) * sounding


def _keypad(length: int, random: Random) -> np.ndarray:
    audio, held = np.zeros(length), int(random.integers(400, 2400))
    for start in range(0, length - held, held + random.integers(400, 2400)):
        pair = np.array([random.choice([697, 770, 852, 941]), random.choice([1209, 1336, 1477])])
        audio[start : start + held] = _chord(pair, held, random).sum(0)
    return audio


def _sweep(length: int, random: Random) -> np.ndarray:
    start, end = random.uniform(80, 3800, 2)
    return np.sin(2 * np.pi * np.cumsum(np.geomspace(start, end, length)) / SAMPLE_RATE)


def _buzz(length: int, random: Random) -> np.ndarray:
    fundamental = random.choice([50, 60, 100, 120, random.uniform(60, 500)])
    return dsp.sawtooth(2 * np.pi * fundamental * np.arange(length) / SAMPLE_RATE, random.choice([0.5, 1]))


def _modem(length: int, random: Random) -> np.ndarray:
    time = np.arange(length) / SAMPLE_RATE
    if random.random() < 0.4:  # frequency-shift keying, as in a fax's handshake
        shifts = random.choice([1650, 1850], length)[(time * 300).astype(int)]
        return np.sin(2 * np.pi * np.cumsum(shifts) / SAMPLE_RATE)
    symbols = random.choice([-3, -1, 1, 3], (length, 2)) @ [1, 1j]
    held = dsp.lfilter(dsp.firwin(31, 0.32), 1, symbols[(time * random.choice([1200, 1600, 2400])).astype(int)])
    return (held * np.exp(2j * np.pi * random.choice([1700, 1800]) * time)).real


def _music(length: int, random: Random) -> np.ndarray:
    audio, beat = np.zeros(length), random.integers(1000, 5000)
    for _ in range(random.integers(1, 4)):
        lowest, decay, brightness = random.uniform(60, 500), random.uniform(0, 6), random.uniform(0.5, 3)
        for start in range(0, length, beat):
            note = audio[start : start + beat * random.integers(1, 3)]
            pitch = lowest * 2 ** (random.integers(18) / 12)
            partials = np.arange(1, min(int(3900 / pitch), 8) + 1)
            envelope = np.exp(-decay * np.arange(len(note)) / len(note))
            note += partials**-brightness @ _chord(pitch * partials, len(note), random) * envelope
    drums = coloured_noise(length, random) * np.exp(-(np.arange(length) % beat) / random.uniform(50, 500))
    return audio + drums / rms(drums) * rms(audio) * random.choice([0, 0.1, 0.5])


def synthesise(length: int, random: Random) -> np.ndarray:
    """One kind of sound, drawn at random, as int16."""
    kinds = (None, None, coloured_noise, coloured_noise, _tones, _tones, _keypad, _sweep, _buzz, _modem, _music, _music)
    kind = kinds[random.integers(len(kinds))]
    if kind is None:
        return to_int16(random.normal(random.choice([0, 0, -1, 8]), random.choice([0, 0.3, 1, 3]), length))
    audio = kind(length, random)
    return to_int16(audio / rms(audio) * 32768 * 10 ** (random.uniform(-60, -10) / 20))


def chiptune(length: int, random: Random) -> np.ndarray:
    """Music as the simplest synthesisers make it, as int16: waves with sharp corners, and no filter."""
    audio, beat = np.zeros(length), int(random.integers(800, 5000))
    for _ in range(random.integers(1, 4)):
        wave, shape = _WAVES[random.integers(len(_WAVES))]
        lowest, decay = random.uniform(80, 500), random.choice([0, random.uniform(0, 6)])
        for start in range(0, length, beat):
            time = np.arange(min(beat, length - start))
            pitch = lowest * 2 ** (random.integers(18) / 12)
            note = wave(2 * np.pi * pitch * time / SAMPLE_RATE, shape) * np.exp(-decay * time / beat)
            audio[start : start + beat] += note
    return to_int16(audio / rms(audio) * 32768 * 10 ** (random.uniform(-55, -12) / 20))


def _idle_line(length: int, random: Random) -> np.ndarray:
    step = random.choice([1, 8, 16])  # near zero, of 16-bit PCM, µ-law and A-law
    offset = random.choice([0, random.uniform(-4, 4), random.uniform(-25, 25)])
    return to_int16(step * (offset + random.normal(0, random.choice([0, *random.uniform(0.1, 4, 4)]), length)))


def _steady_tone(length: int, random: Random) -> np.ndarray:
    """With a short period, so that the same samples come again and again."""
    frequency = random.choice([25, 100]) * random.integers(3, 31)
    return to_int16(_chord(np.array([frequency]), length, random)[0] * 32768 * 10 ** (random.uniform(-45, -8) / 20))


def interrupt(audio: np.ndarray, loud: np.ndarray, random: Random) -> tuple[np.ndarray, np.ndarray]:
    """Cuts other sounds into speech, as muting, ringing and keys do. `loud` marks the frames with speech."""
    audio, loud = audio.copy(), loud.copy()
    for _ in range(random.integers(1, 5)):
        start, length = random.integers(len(audio)), random.integers(800, 12_000)
        sound = (synthesise, _idle_line, _steady_tone)[random.integers(3)](12_000, random)
        audio[start : start + length] = sound[: min(length, len(audio) - start)]
        loud[start // FRAME : (start + length) // FRAME + 1] = False
    return audio, loud
