"""Turn Debian's Asterisk prompts and hold music into corpus folders for `keras-steg dataset`.

Needs asterisk-core-sounds-{en,es,fr,it,ru}-wav and asterisk-moh-opsound-wav. Writes OUT/prompts, where each
voice's prompts are joined, and OUT/music.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import soundfile

ASTERISK = Path("/usr/share/asterisk")
# English and Spanish are the same talker, and must stay on one side of the split.
VOICES = {
    "allison": ("en_US_f_Allison", "es_MX_f_Allison"),
    "june": ("fr_CA_f_June",),
    "carlo": ("it_IT_m_Carlo",),
    "maxim": ("ru_RU_f_IvrvoiceRU",),
}
NOT_SPEECH = ("beep", "tone", "monkeys", "confbridge-join", "confbridge-leave")
TEST_MUSIC = ("macroform-cold_day", "macroform-robot_dity")


def joined_prompts(voice: str, seconds: float | None = None) -> np.ndarray:
    paths = sorted((ASTERISK / "sounds" / voice).glob("*.wav"))
    spoken = [path for path in paths if not any(word in path.stem for word in NOT_SPEECH)]
    audio = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in spoken])
    return audio if seconds is None else audio[: round(seconds * 8000)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seconds", type=float, default=240, help="of each language, so that no voice dominates")
    args = parser.parse_args()
    for talker, voices in VOICES.items():
        (args.out / "prompts" / talker).mkdir(parents=True, exist_ok=True)
        for voice in voices:
            soundfile.write(args.out / "prompts" / talker / f"{voice}.flac", joined_prompts(voice, args.seconds), 8000)
    (args.out / "music").mkdir(exist_ok=True)
    for track in (ASTERISK / "moh").glob("*.wav"):
        if track.stem not in TEST_MUSIC:
            shutil.copy(track, args.out / "music")


if __name__ == "__main__":
    main()
