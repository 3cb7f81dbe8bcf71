"""ffmpeg's decoder, for covers that were coded twice and for checking the encoder. Scanning never runs it."""

import shutil
import subprocess

import numpy as np

from keras_steg.errors import InputError


def available() -> bool:
    return shutil.which("ffmpeg") is not None


def decode(frames: np.ndarray) -> np.ndarray:
    if not available():
        raise InputError("decoding G.729 needs the program ffmpeg, which is not on PATH")
    command = ["ffmpeg", "-v", "error", "-f", "g729", "-i", "-", "-f", "s16le", "-"]
    return np.frombuffer(subprocess.run(command, input=frames.tobytes(), capture_output=True, check=True).stdout, "<i2")
