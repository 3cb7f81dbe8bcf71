"""Ways to hide random data in samples, and innocent sounds that look alike, for tests and for measure_samples.py."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soxr
from scipy import signal as dsp

from keras_steg.checks import Context, Finding
from keras_steg.checks.model.scorers import Scorers
from keras_steg.checks.samples.planes import PlaneCheck
from keras_steg.checks.samples.strided_bytes import StridedByteCheck
from keras_steg.checks.samples.strided_planes import StridedPlaneCheck
from keras_steg.codecs import CODECS, PCMU
from keras_steg.data import conditions, equipment, nonspeech
from keras_steg.embed import Scheme, embed
from keras_steg.formats.events import Audio, Stream
from keras_steg.formats.speech import to_int16

Random = np.random.Generator
CHECKS = (PlaneCheck, StridedPlaneCheck, StridedByteCheck)


class Sound(NamedTuple):
    payload: np.ndarray
    codec: str | None
    sample_rate: int = 8000

    @property
    def stream(self) -> Stream:
        covered = self.codec and self.sample_rate == 8000
        return Stream(self.codec, refusal=None if covered else "no preset covers it", sample_rate=self.sample_rate)


def findings_in(sound: Sound) -> list[Finding]:
    """Of the checks on samples alone."""
    findings: list[Finding] = []
    stream = sound.stream
    for kind in CHECKS:
        check = kind(stream, Context(Scorers()))
        check.take_audio(Audio(stream.id, 0, sound.payload))
        check.close()
        findings += check.conclude().findings
    return findings


def stored_as(form: str, audio: np.ndarray, random: Random) -> Sound:
    """`form` is a codec, `8-bit`, `24-bit` or `44.1 kHz`. The last two get the noise of a good recorder."""
    if form == "8-bit":
        return Sound(np.rint(audio / 256).clip(-128, 127).astype(np.int32), None)
    if form == "24-bit":
        return Sound(np.rint(256 * (audio + random.normal(0, 0.5, len(audio)))).astype(np.int32), None)
    if form == "44.1 kHz":
        wide = soxr.resample(audio.astype(np.float32), 8000, 44100)
        return Sound(to_int16(wide + random.normal(0, 2, len(wide))), "pcm16", 44100)
    return Sound(np.array(CODECS[form].encode(to_int16(audio))), form)


Hider = Callable[[np.ndarray, Random], Sound]


def overwritten(form: str, mask: int, where: slice = slice(None), rate: float = 1.0) -> Hider:
    """Random bits in the planes of `mask`, in the share `rate` of the samples `where`."""

    def hide(speech: np.ndarray, random: Random) -> Sound:
        sound = stored_as(form, speech, random)
        count = len(sound.payload[where])
        flips = (random.integers(2**24, size=count) & mask) * (random.random(count) < rate)
        sound.payload[where] ^= flips.astype(sound.payload.dtype)
        return sound

    return hide


def _embedded(codec: str, method: str, rate: float) -> Hider:
    def hide(speech: np.ndarray, random: Random) -> Sound:
        return Sound(embed(speech, Scheme(method, rate, int(random.integers(2**31)), codec=codec)).payload, codec)

    return hide


def _steghide(codec: str, size: int) -> Hider:
    """steghide reads no A-law, so it is told that those bytes are µ-law. On some covers it runs for minutes."""

    def hide(speech: np.ndarray, random: Random) -> Sound:
        cover = CODECS[codec].encode(speech)
        stored, encoding = cover.dtype.newbyteorder(">"), 1 if cover.itemsize == 1 else 3
        header = b".snd" + np.array([24, cover.nbytes, encoding, 8000, 1], ">u4").tobytes()
        with TemporaryDirectory() as folder:
            path = Path(folder, "cover.au")
            path.write_bytes(header + cover.astype(stored).tobytes())
            command = ["steghide", "embed", "-q", "-cf", str(path), "-ef", "-", "-p", "key"]
            subprocess.run(command, input=random.bytes(size), check=True, timeout=10)
            return Sound(np.frombuffer(path.read_bytes(), stored, offset=len(header)).astype(cover.dtype), codec)

    return hide


def _spread_spectrum(speech: np.ndarray, random: Random) -> Sound:
    """Keyed noise 30 dB under each 20 ms of the speech, whose sign carries ten bits a second."""
    chips = np.resize(random.choice([-1, 1], 800), len(speech)) * random.choice([-1, 1], len(speech) // 800).repeat(800)
    return stored_as("pcmu", speech + 0.03 * speech.reshape(-1, 160).std(1).repeat(160) * chips, random)


def _echo(speech: np.ndarray, random: Random) -> Sound:
    """An echo after 1 or 1.5 ms, for ten bits a second."""
    bits = random.integers(2, size=len(speech) // 800).repeat(800)
    return stored_as("pcmu", speech + 0.3 * np.where(bits, np.roll(speech, 8), np.roll(speech, 12)), random)


def every(stride: int) -> slice:
    return slice(stride - 1, None, stride)


HIDING: dict[str, Hider] = {
    **{f"pcm16, bit {plane}": overwritten("pcm16", 1 << plane) for plane in (0, 1, 2, 4, 8, 12)},
    **{f"{law}, bit {plane}": overwritten(law, 1 << plane) for law in ("pcmu", "pcma") for plane in (1, 3, 5)},
    **{f"44.1 kHz, bit {plane}": overwritten("44.1 kHz", 1 << plane) for plane in (0, 1, 8)},
    **{f"24-bit, bit {plane}": overwritten("24-bit", 1 << plane) for plane in (0, 16)},
    "8-bit, bit 0": overwritten("8-bit", 1),
    "pcm16, bits 0 to 3": overwritten("pcm16", 15),
    "pcm16, bits 0, 1, 8 and 9": overwritten("pcm16", 0x303),
    "pcmu, bits 0 to 3": overwritten("pcmu", 15),
    "pcm16, bit 8, first 100 bytes": overwritten("pcm16", 256, slice(800)),
    "pcm16, bit 8, 30 % of samples": overwritten("pcm16", 256, rate=0.3),
    "pcmu, bit 3, 1 s": overwritten("pcmu", 8, slice(20_000, 28_000)),
    "pcmu, bit 5, 1 s": overwritten("pcmu", 32, slice(20_000, 28_000)),
    **{f"pcmu, bit 0, stride {n}": overwritten("pcmu", 1, every(n)) for n in (8, 20, 160)},
    **{f"pcm16, bits 0 and 1, stride {n}": overwritten("pcm16", 3, every(n)) for n in (2, 20)},
    "pcm16, bit 8, stride 37": overwritten("pcm16", 256, every(37)),
    **{f"pcma, byte, stride {n}": overwritten("pcma", 255, every(n)) for n in (5, 160, 777)},
    **{f"pcm16, high byte, stride {n}": overwritten("pcm16", 0xFF00, every(n)) for n in (3, 160, 3001)},
    **{f"pcm16, low byte, stride {n}": overwritten("pcm16", 255, every(n)) for n in (20, 160, 777)},
    **{f"{c}, lsb-matching {r:.0%}": _embedded(c, "lsb-matching", r) for c in ("pcmu", "pcm16") for r in (0.3, 1)},
    **{f"{c}, steghide {n} bytes": _steghide(c, n) for c in ("pcmu", "pcma", "pcm16") for n in (1000, 4500)},
    "pcmu, spread spectrum": _spread_spectrum,
    "pcmu, echo": _echo,
}


def _any_size(random: Random, least: float, most: float) -> float:
    return float(np.exp(random.uniform(np.log(least), np.log(most))))


def _hiss(audio: np.ndarray, random: Random, most: float) -> np.ndarray:
    return audio + random.normal(0, random.choice([0, _any_size(random, 0.3, most)]), len(audio))


def _degraded(speech: np.ndarray, random: Random) -> np.ndarray:
    drawn = conditions.draw_conditions(
        tuple(conditions.CHANCES.keys() - {"tandem", "ambience", "renumbering", "amr"}), random
    )
    return conditions.degrade(speech, drawn, random)[0]


def _after_g711(speech: np.ndarray, random: Random) -> np.ndarray:
    law = CODECS[random.choice(["pcmu", "pcma"])]
    gain = random.choice([1, 0.5, 2, _any_size(random, 0.1, 4), random.uniform(0.9, 1.1)])
    return _hiss(gain * law.decode(law.encode(to_int16(speech * _any_size(random, 0.05, 2)))), random, 2)


def _eight_bits(speech: np.ndarray, random: Random) -> np.ndarray:
    dither = random.choice([0, 1]) * random.triangular(-1, 0, 1, len(speech))
    coarse = np.floor(speech * _any_size(random, 0.1, 3) / 256 + random.choice([0, 0.5]) + dither)
    gain = random.choice([1, 1, _any_size(random, 0.1, 1)])
    return _hiss(gain * (coarse * random.choice([256, 257]) + random.choice([0, 128])), random, 3)


def _offset(speech: np.ndarray, random: Random) -> np.ndarray:
    step = 2 ** random.integers(10)
    noise = random.normal(step * random.choice([1, -1, 3]), step * _any_size(random, 0.1, 1), len(speech))
    return noise + speech * random.choice([0, 0.1, 1])


def _uniform_noise(speech: np.ndarray, random: Random) -> np.ndarray:
    limit = random.choice([2.0 ** int(random.integers(1, 16)), _any_size(random, 2, 32768)])
    return random.uniform(-limit, limit, len(speech)) + speech * random.choice([0, 0, 0.01, 1])


def _square_wave(speech: np.ndarray, random: Random) -> np.ndarray:
    step, hertz = 2.0 ** int(random.integers(1, 13)), random.choice([50, 100, 1000, _any_size(random, 5, 2000)])
    wave = dsp.square(2 * np.pi * hertz * np.arange(len(speech)) / 8000 + 0.01)
    return _hiss(step * random.choice([1, 1.5, 3]) * wave, random, step)


def _signalling(speech: np.ndarray, random: Random) -> np.ndarray:
    """Robbed bits in up to four phases, with any pattern, on a line that slips."""
    codes = PCMU.encode(speech).copy()
    for stretch in np.split(codes, np.sort(random.integers(len(codes), size=random.integers(4)))):
        for phase in random.permutation(6)[: random.choice([1, 1, 2, 4])]:
            stretch[phase::6] = stretch[phase::6] & 254 | np.resize(random.integers(2, size=4), len(stretch[phase::6]))
    return PCMU.decode(codes) * random.choice([1, _any_size(random, 0.3, 2)])


def _periodic_fault(speech: np.ndarray, random: Random) -> np.ndarray:
    """One sample in so many clicks, drops out, is negated, or is left over from the packet before."""
    audio = speech * _any_size(random, 0.3, 5)
    hit = audio[every(random.choice([6, 80, 160, 240, int(random.integers(10, 2000))]))]
    click = _any_size(random, 30, 30_000) * random.choice([1, -1], random.choice([1, len(hit)]))
    hit[:] = (hit + click, 0, -hit, np.roll(hit, 1))[random.integers(4)]
    return audio


def _crackle(speech: np.ndarray, random: Random) -> np.ndarray:
    clicks = (random.random(len(speech)) < _any_size(random, 1e-4, 0.05)) * random.laplace(0, 1, len(speech))
    return speech + clicks * _any_size(random, 30, 8000)


def _upsampled(speech: np.ndarray, random: Random) -> np.ndarray:
    """By holding each sample, by straight lines, or with a filter."""
    factor, time = random.integers(2, 7), np.arange(len(speech))
    ways = speech.repeat(factor), np.interp(time / factor, time, speech), soxr.resample(speech, 1, factor)
    return ways[random.integers(3)][: len(speech)]


INNOCENT: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "training's conditions": _degraded,
    "interruptions": lambda speech, random: nonspeech.interrupt(speech, np.ones(len(speech) // 80, bool), random)[0],
    "silence, tones and modems": lambda speech, random: _hiss(nonspeech.synthesise(len(speech), random), random, 100),
    "synthetic music": lambda speech, random: _hiss(nonspeech.chiptune(len(speech), random), random, 300),
    "clipping": lambda speech, random: to_int16(speech * _any_size(random, 3, 200)) * random.choice([1, 0.37]),
    "gain or another law after G.711": _after_g711,
    "8 bits stored as 16": _eight_bits,
    "hiss around an offset": _offset,
    "uniform noise": _uniform_noise,
    "square waves": _square_wave,
    "robbed bits": _signalling,
    "concealed packets": lambda speech, random: equipment.conceal_packets(_after_g711(speech, random), random),
    "periodic faults": _periodic_fault,
    "crackle": _crackle,
    "upsampled": _upsampled,
    "lossy codecs": lambda speech, random: equipment.code_lossily(speech.astype(float), random),
}
