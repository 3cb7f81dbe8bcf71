"""Compare the segmental SNR of our encoder and bcg729 over a folder of speech, both played by ffmpeg."""

import argparse
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from keras_steg.codecs.g729 import bcg729, encoder, ffmpeg
from keras_steg.codecs.g729.linear_prediction import HISTORY, LOOK_AHEAD, high_pass
from keras_steg.formats.speech import read_speech


def segmental_snr(speech: np.ndarray, frames: np.ndarray) -> float:
    """In dB over 20 ms segments, each held to -10 to 35, against the input after the codec's two high-pass filters."""
    wanted = lfilter([0.93980581, -1.8795834, 0.93980581], [1, -1.9330735, 0.93589199], 2 * high_pass(speech)[HISTORY:])
    length = (len(speech) - LOOK_AHEAD) // 160 * 160
    wanted, played = (x[:length].reshape(-1, 160) for x in (wanted, ffmpeg.decode(frames)[LOOK_AHEAD:]))
    ratios = (np.square(wanted).sum(1) + 1) / (np.square(wanted - played).sum(1) + 1)
    return float(np.clip(10 * np.log10(ratios), -10, 35).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    speech = np.concatenate([read_speech(path) for path in sorted(parser.parse_args().folder.rglob("*.flac"))])
    for name, encode in (("ours", encoder.encode), ("bcg729", bcg729.encode)):
        print(f"{name}: {segmental_snr(speech, encode(speech)):.2f} dB on {len(speech) / 8000:.0f} s")


if __name__ == "__main__":
    main()
