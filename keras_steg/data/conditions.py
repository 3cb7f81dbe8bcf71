"""What happens to speech on its way to an encoder. A detector that never met these calls them stego."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import soxr
from scipy import signal as dsp

from keras_steg.codecs import g711
from keras_steg.codecs.g729 import encoder, ffmpeg
from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.data import equipment
from keras_steg.formats.speech import read_speech, to_int16

Random = np.random.Generator
_read_sound = lru_cache(maxsize=16)(read_speech)

CHANCES = {
    "speed": 0.6, "room": 0.1, "filter": 0.35, "noise": 0.3, "level": 0.6,
    "dither": 0.25, "g711": 0.2, "tandem": 0.04, "loss": 0.04, "interruptions": 0.35,
    # A new condition goes last, so that a recipe without it keeps its random draws.
    "lossy": 0.1, "clipping": 0.04, "coarse": 0.04, "robbed": 0.04, "concealment": 0.06, "reordering": 0.06,
    "gate": 0.15, "chiptune": 0.06, "suppression": 0.08, "bridge": 0.3,
    "ambience": 0.12, "renumbering": 0.03, "crackle": 0.03, "amr": 0.04,
}  # fmt: skip


def rms(audio: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(audio, dtype=float)))) + 1e-6


def change_speed(audio: np.ndarray, random: Random) -> np.ndarray:
    quality = str(random.choice(["QQ", "LQ", "HQ"]))
    return soxr.resample(audio.astype(np.float32), SAMPLE_RATE * random.uniform(0.85, 1.18), SAMPLE_RATE, quality)


def coloured_noise(length: int, random: Random) -> np.ndarray:
    pole = random.choice([0.0, random.uniform(-0.5, 0.9), random.uniform(0.9, 0.99)])
    return dsp.lfilter([1], [1, -pole], random.standard_normal(length))


def _room(audio: np.ndarray, random: Random) -> np.ndarray:
    length = random.integers(400, 4000)
    echoes = random.standard_normal(length) * np.exp(-7 * np.arange(length) / length)
    echoes *= random.uniform(0.1, 0.8) / np.linalg.norm(echoes)
    echoes[0] = 1
    return dsp.fftconvolve(audio, echoes)[: len(audio)]


def _filter(audio: np.ndarray, random: Random) -> np.ndarray:
    if random.random() < 0.5:
        band = [random.uniform(80, 350), random.uniform(3000, 3900)]
        audio = dsp.sosfilt(dsp.butter(random.integers(1, 6), band, "bandpass", fs=SAMPLE_RATE, output="sos"), audio)
    return dsp.lfilter([1, *random.uniform(-0.4, 0.4, 2)], [1, *random.uniform(-0.4, 0.4, 2)], audio)


def _mixed(audio: np.ndarray, noise: np.ndarray, random: Random) -> np.ndarray:
    return audio + noise * rms(audio) / rms(noise) * 10 ** (-random.uniform(5, 35) / 20)


def _noise(audio: np.ndarray, random: Random) -> np.ndarray:
    if random.random() < 0.25:  # babble, from this talker alone so that no voice crosses the split
        voices = (np.roll(change_speed(audio, random), random.integers(len(audio))) for _ in range(5))
        noise = np.sum([np.resize(voice, len(audio)) for voice in voices], axis=0)
    else:
        noise = coloured_noise(len(audio), random)
    return _mixed(audio, noise, random)


def _ambience(audio: np.ndarray, sounds: Sequence[Path], random: Random) -> np.ndarray:
    sound = _read_sound(sounds[int(random.integers(len(sounds)))])
    return _mixed(audio, sound.take(random.integers(len(sound)) + np.arange(len(audio)), mode="wrap"), random)


def _level(audio: np.ndarray, random: Random) -> np.ndarray:
    return audio / rms(audio) * 32768 * 10 ** (random.triangular(-52, -24, -12) / 20)


def _dither(audio: np.ndarray, random: Random) -> np.ndarray:
    return audio + random.normal(0, random.uniform(0.1, 1.5), len(audio))


def _g711(audio: np.ndarray, random: Random) -> np.ndarray:
    law = str(random.choice(list(g711.SUBTYPES)))
    # A gateway's gain may follow, which leaves gaps between the values in use.
    return g711.decode(g711.encode(to_int16(audio), law), law) * random.choice([1, random.uniform(0.4, 2)])


def _tandem(audio: np.ndarray, random: Random) -> np.ndarray:
    return np.roll(ffmpeg.decode(encoder.encode(to_int16(audio)))[: len(audio)], random.choice([0, -40, -17]))


_KEEPING_TIME = {
    "room": _room, "filter": _filter, "noise": _noise, "level": _level,
    "dither": _dither, "g711": _g711, "tandem": _tandem,
    "lossy": equipment.code_lossily, "clipping": equipment.clip, "coarse": equipment.drop_low_bits,
    "robbed": equipment.rob_bits, "concealment": equipment.conceal_packets, "reordering": equipment.swap_packets,
    "suppression": equipment.suppress_noise, "bridge": equipment.bridge, "amr": equipment.code_as_amr,
    "crackle": equipment.crackle,
}  # fmt: skip


def draw_conditions(allowed: tuple[str, ...], random: Random) -> list[str]:
    return [name for name, chance in CHANCES.items() if name in allowed and random.random() < chance]


def degrade(
    audio: np.ndarray, conditions: list[str], random: Random, sounds: Sequence[Path] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The int16 audio in whole frames, and which of them were loud before any noise was added.

    `ambience` puts one of the recorded `sounds` under it, if there are any.
    """
    audio = change_speed(audio, random) if "speed" in conditions else audio
    audio = audio[: len(audio) // FRAME * FRAME].astype(float)
    energy = np.square(np.diff(audio, prepend=audio[0])).reshape(-1, FRAME).mean(1)
    energy = np.convolve(energy, np.ones(5) / 5, "same")
    loud = energy > max(np.quantile(energy, 0.95) / 1000, min(4 * np.quantile(energy, 0.05), energy.mean() / 4), 1)
    if "ambience" in conditions and sounds:
        audio = _ambience(audio, sounds, random)
    for name in conditions:
        if name in _KEEPING_TIME:
            audio = _KEEPING_TIME[name](audio, random)
    if "gate" in conditions:
        audio, loud = equipment.gate(audio, loud, random)
    return to_int16(audio), loud


def surviving_frames(count: int, random: Random) -> np.ndarray:
    """For a recorder that joins what arrived, with no sign of the 20 ms packets that didn't."""
    return np.repeat(random.random(count) > random.uniform(0.01, 0.2), 2)[:count]


def renumbered_frames(count: int, random: Random) -> np.ndarray:
    """The order of coded frames after a relay has swapped some 20 ms packets and numbered them anew."""
    places = equipment.swap_packets(np.arange(count * FRAME), random)
    return places[::FRAME] // FRAME
