"""False alarms and detections of a preset, by encoder, noise, loss and call length, as CSV.

Give it speech that training never saw, with a subfolder for each talker. Needs bcg729, ffmpeg and Debian's
French prompts. Intervals are 95 %: from resampling talkers for clips, and never narrower than the binomial one.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from keras_steg.formats.stream import Segment, Stream, runs
from prepare_prompts import VOICES, joined_prompts
from scipy.stats import binomtest

from keras_steg.codecs import g711
from keras_steg.codecs.catalogue import CODECS
from keras_steg.codecs.g729 import bcg729, ffmpeg, layout
from keras_steg.codecs.g729.encoder import ANNEX_A, Tuning, encode
from keras_steg.data.conditions import coloured_noise, rms
from keras_steg.data.nonspeech import interrupt, synthesise
from keras_steg.embed import Scheme, embed
from keras_steg.formats.speech import read_speech, to_int16
from keras_steg.scanning.inputs import Input
from keras_steg.scanning.scanner import Scanner
from keras_steg.scanning.verdict import Verdict

RANDOM = np.random.default_rng(5)
OTHER_TUNING = Tuning(0.6, exact_pitch_search=True)


@dataclass(frozen=True)
class Channel:
    codec: str
    encoder: str = "-"
    condition: str = "plain"
    loss: float = 0.0


def noisy(audio: np.ndarray, decibels: float) -> np.ndarray:
    noise = coloured_noise(len(audio), RANDOM)
    return to_int16(audio + noise * rms(audio) / rms(noise) * 10 ** (-decibels / 20))


CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "plain": lambda audio: audio,
    "noise at 20 dB": lambda audio: noisy(audio, 20),
    "noise at 10 dB": lambda audio: noisy(audio, 10),
    "dither": lambda audio: to_int16(audio + RANDOM.normal(0, RANDOM.uniform(0.2, 1), len(audio))),
    "through G.729": lambda audio: ffmpeg.decode(encode(audio)),
    "through A-law": lambda audio: g711.decode(g711.encode(audio, "pcma"), "pcma"),
    "through mu-law": lambda audio: g711.decode(g711.encode(audio, "pcmu"), "pcmu"),
    "interrupted": lambda audio: interrupt(audio, np.zeros(0), RANDOM)[0],
    "not speech": lambda audio: synthesise(len(audio), RANDOM),
}


def in_pulses(frames: np.ndarray, rate: float) -> np.ndarray:
    """Not trained on: a bit in the lowest bit of C1 and of C2, written after encoding."""
    fields = layout.unpack(frames)
    flips = (RANDOM.random((len(frames), 1)) < rate) & (RANDOM.random((len(frames), 2)) < 0.5)
    fields[:, layout.columns("C1", "C2")] ^= flips
    return layout.pack(fields)


def lsb_matching(samples: np.ndarray, rate: float) -> np.ndarray:
    """Not trained on: a sample whose lowest bit is wrong moves one level up or down at random."""
    steps = (RANDOM.random(len(samples)) < rate / 2) * RANDOM.choice([-1, 1], len(samples))
    if samples.dtype == np.int16:
        return to_int16(samples + steps)
    return samples & 0x80 | np.clip((samples & 0x7F) + steps, 0, 0x7F).astype(np.uint8)


def transmit(audio: np.ndarray, channel: Channel, method: str = "none", rate: float = 0.0) -> np.ndarray:
    audio, tuning = CONDITIONS[channel.condition](audio), OTHER_TUNING if channel.encoder == "varied" else ANNEX_A
    if channel.codec in g711.SUBTYPES:
        audio = g711.encode(audio, channel.codec)
    elif channel.codec == "g729" and method != "pitch":
        audio = bcg729.encode(audio) if channel.encoder == "bcg729" else encode(audio, tuning)
    if method in ("qim", "pitch", "lsb"):
        scheme = Scheme(method, rate, int(RANDOM.integers(2**31)))
        return embed(audio, scheme, encoder=lambda speech, *steering: encode(speech, tuning, steering)).payload
    return {"pulses": in_pulses, "lsb-matching": lsb_matching}[method](audio, rate) if rate else audio


def received(payload: np.ndarray, channel: Channel) -> Stream:
    per_frame = CODECS[channel.codec].steps_per_frame
    count = len(payload) // per_frame
    kept = np.repeat(RANDOM.random(count) >= channel.loss, 2)[:count]
    segments = [Segment(start, payload[start * per_frame : end * per_frame]) for start, end in runs(kept)]
    return Stream(channel.codec, segments, frames=int(kept.sum()), lost=int((~kept).sum()))


def judge(scanner: Scanner, payloads: list[np.ndarray], channel: Channel) -> list[Verdict]:
    streams = (received(payload, channel) for payload in payloads)
    return [result.verdict for result in scanner.results([Input("", streams)])]


def summary(verdicts: list[Verdict], talkers: list[str] | None = None) -> dict[str, float]:
    flagged = np.array([verdict.verdict == "stego" for verdict in verdicts])
    low, high = binomtest(int(flagged.sum()), len(flagged)).proportion_ci()
    if talkers:
        sums = pd.Series(flagged).groupby(talkers).agg(["sum", "size"]).to_numpy()
        drawn = sums[np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))].sum(1)
        resampled = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
        low, high = min(low, resampled[0]), max(high, resampled[1])
    clean = np.mean([verdict.verdict == "clean" for verdict in verdicts])
    shares = {"stego": flagged.mean(), "stego_low": low, "stego_high": high, "clean": clean}
    return {"streams": len(flagged), **{name: round(100 * share, 2) for name, share in shares.items()}}


def channels(codec: str) -> list[Channel]:
    usual = "annex-a" if codec == "g729" else "-"
    conditions = ["plain", "noise at 20 dB", "noise at 10 dB", "through G.729", "interrupted"]
    conditions += {"g729": [], "pcmu": ["dither", "through A-law"], "pcma": ["dither", "through mu-law"]}.get(
        codec, ["dither"]
    )
    found = [Channel(codec, usual, condition) for condition in conditions]
    found += [Channel(codec, usual, loss=loss) for loss in (0.02, 0.05) if codec != "pcm16"]
    return found + [Channel(codec, encoder) for encoder in ("bcg729", "varied") if codec == "g729"]


def short_calls(scanner: Scanner, codec: str, clips: list[np.ndarray], talkers: list[str]) -> Iterator[dict]:
    known = [("qim", 0.2), ("pitch", 0.2)] if codec == "g729" else [("lsb", 0.3)]
    unknown = [("pulses" if codec == "g729" else "lsb-matching", rate) for rate in (0.3, 1.0)]
    plain, covers = channels(codec)[0], []
    cells = [(channel, *scheme) for channel in channels(codec) for scheme in [("none", 0.0), *known]]
    cells += [(Channel(codec, plain.encoder, "not speech"), "none", 0.0), *((plain, *scheme) for scheme in unknown)]
    for channel, method, rate in cells:
        if (channel.encoder, method) != ("bcg729", "pitch"):
            verdicts = judge(scanner, [transmit(clip, channel, method, rate) for clip in clips], channel)
            covers += verdicts if method == "none" and channel.condition != "not speech" else []
            yield {**vars(channel), "seconds": 10, "method": method, "rate": rate, **summary(verdicts, talkers)}
    pooled = summary(covers, talkers * (len(covers) // len(talkers)))
    yield {**vars(Channel(codec, "all", "all")), "seconds": 10, "method": "none", "rate": 0.0, **pooled}


def long_calls(scanner: Scanner, codec: str, hour: np.ndarray) -> Iterator[dict]:
    """One hour of talkers, joined. Covers go through every channel; shorter calls are cuts of the same hours."""
    steps, plain, methods = CODECS[codec].steps, channels(codec)[0], CODECS[codec].methods
    for method, rate in [("none", 0.0), *((method, rate) for method in methods for rate in (0.05, 0.1))]:
        hours = {channel: transmit(hour, channel, method, rate) for channel in ([plain] if rate else channels(codec))}
        for seconds in (10, 60, 600, 3600) if rate else (60, 600, 3600):
            cuts = {channel: np.split(whole[: steps(3600)], 3600 // seconds) for channel, whole in hours.items()}
            verdicts = [verdict for channel in hours for verdict in judge(scanner, cuts[channel], channel)]
            label = Channel(codec, plain.encoder if rate else "all", "joined" if rate else "all, joined")
            yield {**vars(label), "seconds": seconds, "method": method, "rate": rate, **summary(verdicts)}

    cover = transmit(hour, plain)
    for method in methods:
        stego, calls, starts = transmit(hour, plain, method, 1.0), [], RANDOM.integers(5, 585, 18)
        for number, start in enumerate(starts):
            at = steps(600) * (number % 6)
            calls.append(cover[at : at + steps(600)].copy())
            calls[-1][steps(start) : steps(start + 10)] = stego[at + steps(start) : at + steps(start + 10)]
        verdicts = judge(scanner, calls, plain)
        placed = [
            len(v.spans) == 1 and np.abs(np.subtract(v.spans[0], [at, at + 10])).max() <= 2
            for v, at in zip(verdicts, starts, strict=True)
        ]
        row = {**vars(Channel(codec, plain.encoder, "a burst of 10 s")), "seconds": 600, "method": method, "rate": 1.0}
        yield {**row, **summary(verdicts), "placed_within_2_s": round(100 * np.mean(placed), 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("--preset", default="g729")
    args = parser.parse_args()
    paths = sorted(args.speech.glob("*/*.flac"))
    clips, scanner = [read_speech(path) for path in paths], Scanner(args.preset)
    (codec,) = scanner.scorers
    rows = list(short_calls(scanner, codec, clips, [path.parent.name for path in paths]))
    if codec != "pcm16":
        hour = np.resize(np.concatenate([joined_prompts(VOICES["june"][0]), *clips]), 3600 * 8000)
        rows += long_calls(scanner, codec, hour)
    print(pd.DataFrame(rows).to_csv(index=False), end="")


if __name__ == "__main__":
    main()
