"""One signature for every method: bits into a cover, and out again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from keras_steg.embed import lsb, pitch, qim
from keras_steg.embed.keys import keystream
from keras_steg.embed.scheme import Scheme
from keras_steg.errors import InputError

if TYPE_CHECKING:
    from keras_steg.codecs.g729.encoder import Tuning


@dataclass(frozen=True)
class Embedding:
    payload: np.ndarray  # G.729 frames, or for `lsb` samples like the cover's
    carriers: np.ndarray  # which frames or samples carry bits
    capacity: int  # how many bits they carry


def _filled(bits: np.ndarray | None, key: int, count: int) -> np.ndarray:
    filled = keystream(key, "whitening", count)
    if bits is not None:
        filled[: len(bits)] = bits[:count]
    return filled


def embed(
    cover: np.ndarray, scheme: Scheme, bits: np.ndarray | None = None, tuning: "Tuning | None" = None
) -> Embedding:
    """Hide as many of `bits` as fit, and random ones after them.

    The cover is int16 speech at 8 kHz. `qim` also takes G.729 frames, and `lsb` G.711 codes.
    Where two methods are combined, QIM takes the first bits and pitch the rest.
    """
    if scheme.method == "lsb":
        carriers, payload = scheme.carriers(len(cover)), cover.copy()
        payload[carriers] = lsb.substitute(cover[carriers], _filled(bits, scheme.key, carriers.sum()))
        return Embedding(payload, carriers, int(carriers.sum()))

    from keras_steg.codecs.g729 import encoder  # Numba is slow to import, and scanning never needs it

    coded = cover.ndim == 2
    if coded and scheme.method != "qim":
        raise InputError(f"{scheme.method} works inside the encoder, so it needs audio, not G.729 frames")
    carriers = scheme.carriers(len(cover) if coded else encoder.frame_count(cover))
    count, qim_variant, pitch_variant = int(carriers.sum()), scheme.variant("qim"), scheme.variant("pitch")
    for_qim = count * qim.BITS_PER_FRAME if qim_variant else 0
    qim_bits, pitch_bits = np.split(_filled(bits, scheme.key, for_qim + count * encoder.MAX_PITCH_BITS), [for_qim])
    qim_bits = qim_bits.reshape(-1, qim.BITS_PER_FRAME)
    if coded:
        frames, for_pitch = cover.copy(), 0
    else:
        frames, for_pitch = encoder.encode_steered(
            cover,
            tuning or encoder.ANNEX_A,
            encoder.LsfSteering(carriers, qim_bits, scheme.colours()) if qim_variant == "qim-search" else None,
            encoder.PitchSteering(carriers, pitch_bits, pitch_variant == "pitch") if pitch_variant else None,
        )
    if qim_variant == "qim":
        frames[carriers] = qim.substitute(frames[carriers], qim_bits, scheme.colours())
    return Embedding(frames, carriers, for_qim + for_pitch)


def extract(payload: np.ndarray, scheme: Scheme) -> np.ndarray:
    """Every bit that the payload carries under this scheme."""
    if (scheme.method == "lsb") != (payload.ndim == 1):
        raise InputError(f"{scheme.method} doesn't apply to {'samples' if payload.ndim == 1 else 'G.729 frames'}")
    carrying, parts = payload[scheme.carriers(len(payload))], []
    if scheme.method == "lsb":
        parts.append(lsb.read(carrying))
    if scheme.variant("qim"):
        parts.append(qim.read(carrying, scheme.colours()))
    if scheme.variant("pitch"):
        parts.append(pitch.read(carrying, scheme.variant("pitch") == "pitch"))
    return np.concatenate(parts)
