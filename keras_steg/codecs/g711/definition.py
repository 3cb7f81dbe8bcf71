"""The two laws as `Codec`s. Their RTP payload is that of RFC 3551, section 4.5.14."""

from typing import Any

import numpy as np

from keras_steg.codecs.codec import Codec, Stretch, register_codec
from keras_steg.codecs.g711 import laws
from keras_steg.codecs.g711.recognition import by_law, looks_random


class G711Codec(Codec):
    def encode(self, speech: np.ndarray, *steering: object) -> np.ndarray:
        return laws.encode(speech, self.name)

    def ranks(self, samples: np.ndarray) -> np.ndarray:
        return laws.ranks(self.name).take(samples)

    def from_ranks(self, ranks: np.ndarray) -> np.ndarray:
        return laws.rising_codes(self.name).take(ranks + 128, mode="clip")

    def decode(self, payload: np.ndarray) -> np.ndarray:
        return laws.decode(payload, self.name)

    def valid(self, frames: np.ndarray, arrays: Any = np) -> np.ndarray:
        return ~looks_random(frames, self.name, arrays)

    def identify(self, payload: np.ndarray) -> list[Stretch]:
        return by_law(payload, self.name)


def _law(name: str, payload_type: int, suffixes: tuple[str, ...]) -> Codec:
    return G711Codec(
        name=name,
        steps_per_frame=80,
        rtp_names=(name,),
        payload_type=payload_type,
        suffixes=suffixes,
        chance_valid=0.01,
        always_valid=False,  # noise at full scale looks like random bytes
    )


PCMU = register_codec(_law("pcmu", 0, (".ulaw", ".pcmu", ".ul", ".mu", ".ulw", ".mulaw", ".g711u")))
PCMA = register_codec(_law("pcma", 8, (".alaw", ".pcma", ".al", ".alw", ".g711a")))
