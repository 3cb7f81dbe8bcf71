"""Compare the segmental SNR of our encoder and bcg729 over a folder of speech, both played by ffmpeg."""

import argparse
from pathlib import Path

import numpy as np

from keras_steg.codecs import G729
from keras_steg.codecs.g729 import bcg729, encoder
from keras_steg.embed.cost import segmental_snr
from keras_steg.formats.speech import read_speech


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    speech = np.concatenate([read_speech(path) for path in sorted(parser.parse_args().folder.rglob("*.flac"))])
    for name, encode in (("ours", encoder.encode), ("bcg729", bcg729.encode)):
        snr = segmental_snr(*G729.aligned(speech, G729.decode(encode(speech))))
        print(f"{name}: {snr:.2f} dB on {len(speech) / 8000:.0f} s")


if __name__ == "__main__":
    main()
