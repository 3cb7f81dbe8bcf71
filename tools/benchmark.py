"""Time each interface beside its peer. Run it on an idle Linux machine; it prints a Markdown table.

The peers need bcg729 and tshark. Inputs are made from the speech in a folder and kept under --work.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import build_captures as build
import numpy as np

from keras_steg import Detector
from keras_steg.codecs import g711
from keras_steg.codecs.g729 import bcg729
from keras_steg.codecs.g729.encoder import encode
from keras_steg.embed import Scheme, embed
from keras_steg.formats.speech import read_speech

Rows = Iterator[tuple[str, str]]
COMMAND = str(Path(sys.executable).with_name("keras-steg"))


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of several, after one to warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def process(*command: object, source: Path | None = None) -> str:
    """Wall time and peak memory. GNU time measures, as a child of this process would start with its memory."""
    with Path(source or os.devnull).open("rb") as given:
        timed = ["/usr/bin/time", "-f", "%e %M", *map(str, command)]
        done = subprocess.run(timed, stdin=given, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    elapsed, kilobytes = done.stderr.split()[-2:]
    return f"{float(elapsed):.2f} s, {int(kilobytes) // 1024} MB"


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def encoding(speech: np.ndarray, _: Path) -> Rows:
    audio, scheme = speech[: 120 * 8000], Scheme("qim-search+pitch", 0.5)
    works = {
        "ours": lambda: encode(audio),
        "ours, embedding": lambda: embed(audio, scheme),
        "bcg729": lambda: bcg729.encode(audio),
    }
    for name, work in works.items():
        yield f"Encoding, one core: {name}", f"{len(audio) / 8000 / seconds(work):.0f} times real time"


def scoring(speech: np.ndarray, _: Path) -> Rows:
    audio = np.resize(speech, 256 * 8000)
    windows, codes = encode(audio).reshape(-1, 100, 10), g711.encode(audio, "pcmu").reshape(-1, 8000)
    g729, pcmu = Detector.from_preset("g729"), Detector.from_preset("pcmu")
    with one_core():
        yield (
            "`predict`, `g729`, 256 windows of 1 s, one core",
            f"{seconds(lambda: g729.predict(windows)) / 25600 * 1e6:.1f} µs a frame",
        )
        yield "`predict`, `g729`, one window of 1 s", f"{seconds(lambda: g729.predict(windows[:1]), 20) * 1e3:.1f} ms"
        yield (
            "`predict`, `pcmu`, 256 windows of 1 s, one core",
            f"{256 / seconds(lambda: pcmu.predict(codes)):.0f} times real time",
        )


def write_calls(path: Path, frames: np.ndarray, packets: int) -> None:
    """200 calls of 100 s at a time; a longer capture has further rounds of them."""
    with path.open("wb") as file:
        file.write(build.pcap([]))
        for turn in range(packets // 1_000_000):
            calls = []
            for call in range(200):
                payload = np.roll(frames, -731 * (call + turn), 0)[:10_000]
                sent = build.packetise(payload, start=build.START + 100 * turn + call / 1e4, ssrc=200 * turn + call)
                calls += build.on_ethernet(sent, (build.CALLER[0], 20000 + 2 * call))
            file.write(build.pcap_records(sorted(calls)))


def scanning(speech: np.ndarray, work: Path) -> Rows:
    frames = encode(np.resize(speech, 600 * 8000))
    (work / "clips").mkdir()
    for number in range(10_000):
        (work / "clips" / f"{number}.g729").write_bytes(frames[5 * number :][:100].tobytes())
    (work / "short.g729").write_bytes(frames[:1000].tobytes())
    yield "`scan`, one file of 10 s", process(COMMAND, "scan", work / "short.g729")
    yield "Peer: importing TensorFlow and Keras", process(sys.executable, "-c", "import tensorflow, keras")
    yield "`scan`, 10,000 files of 1 s", process(COMMAND, "scan", work / "clips")
    for hours in (2, 20):
        (work / "long.g729").write_bytes(frames.tobytes() * 6 * hours)
        yield f"`scan`, one G.729 call of {hours} hours", process(COMMAND, "scan", work / "long.g729")
    (work / "long.ulaw").write_bytes(g711.encode(np.resize(speech, 7200 * 8000), "pcmu").tobytes())
    yield "`scan`, one G.711 call of 2 hours", process(COMMAND, "scan", work / "long.ulaw")


def captures(speech: np.ndarray, work: Path) -> Rows:
    frames, path = encode(np.resize(speech, 600 * 8000)), work / "calls.pcap"
    write_calls(path, frames, 1_000_000)
    yield "`scan`, 1 million packets in 200 calls", process(COMMAND, "scan", path)
    yield "`scan -`, the same on standard input", process(COMMAND, "scan", "-", source=path)
    listing = ("tshark", "-nr", path, "-o", "rtp.heuristic_rtp:TRUE", "-q", "-z", "rtp,streams")
    yield "Peer: `tshark`, which only lists those streams", process(*listing)
    write_calls(path, frames, 10_000_000)
    yield "`scan -`, 10 million packets, 200 calls at a time", process(COMMAND, "scan", "-", source=path)


def training(speech: np.ndarray, work: Path) -> Rows:
    from keras_steg.data import Clips, make_dataset
    from keras_steg.models import build_cmferm, build_excitation_net
    from keras_steg.training.losses import choose_losses

    (work / "speech").mkdir()
    for number, piece in enumerate(np.resize(speech, (60, 60 * 8000))):
        piece.tofile(work / "speech" / f"{number}.pcm")
    yield "`dataset`, 1 hour of speech, four methods", process(COMMAND, "dataset", work / "speech", work / "data")
    clips = Clips.from_dataset(work / "data")
    for model in (build_excitation_net(), build_cmferm()):
        losses, _ = choose_losses(model.output, clips)
        model.compile("adam", losses, jit_compile=model.name == "excitation_net")
        batches = iter(make_dataset(clips, 1, 64, list(losses)))
        feeding = seconds(lambda batches=batches: [next(batches) for _ in range(200)]) / 200  # type: ignore[misc]
        step = seconds(lambda model=model, batches=batches: model.train_on_batch(*next(batches)), 10)  # type: ignore[misc]
        yield (
            f"A batch of 64 s for `{model.name}`: pipeline alone; training step",
            f"{feeding * 1e3:.1f} ms; {step * 1e3:.0f} ms",
        )


def serving(speech: np.ndarray, work: Path) -> Rows:
    from session import Session

    from keras_steg.presets.config import shipped_presets
    from keras_steg.serving.export import export

    audio = np.resize(speech, 256 * 8000)
    for name in shipped_presets():
        session, codec = Session(export(name, work / name)), Detector.from_preset(name).codec.name
        coded = encode(audio) if codec == "g729" else audio if codec == "pcm16" else g711.encode(audio, codec)
        payloads = [window.tobytes() for window in np.split(coded, 256)]
        one, many = (seconds(lambda s=session, p=payloads[:n]: s.run(p), r) for n, r in ((1, 20), (256, 2)))  # type: ignore[misc]
        yield (
            f"Served `{name}`: one window of 1 s; batches of 256",
            f"{one * 1e3:.1f} ms; {256 / many:.0f} windows a second",
        )


def main() -> None:
    parts = {part.__name__: part for part in (encoding, scoring, scanning, captures, training, serving)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of FLAC files")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--work", type=Path, help="default: the system's folder for temporary files")
    args = parser.parse_args()
    speech = np.concatenate([read_speech(path) for path in sorted(args.speech.rglob("*.flac"))[:100]])
    print("| Work | Result |\n|---|---|")
    for name in args.only:
        with TemporaryDirectory(dir=args.work) as work:
            for row in parts[name](speech, Path(work)):
                print("| {} | {} |".format(*row), flush=True)


if __name__ == "__main__":
    main()
