"""What a method carries, and what that costs in sound."""

from dataclasses import dataclass

import numpy as np

from keras_steg.codecs import CODECS
from keras_steg.codecs.codec import SPEECH_RATE
from keras_steg.embed.embedding import embed
from keras_steg.embed.scheme import Scheme

_SEGMENT = SPEECH_RATE // 50
_SEGMENT_LIMITS_DB = (-10, 35)
_PESQ_PIECE = 10 * SPEECH_RATE  # P.862 is made for a sentence or two


@dataclass(frozen=True)
class Cost:
    """The two measures of sound compare the decoded payload with the speech, so the codec's own loss is in them."""

    bits_per_second: float
    segmental_snr: float  # in dB
    pesq: float | None  # narrow-band MOS-LQO


def segmental_snr(wanted: np.ndarray, played: np.ndarray) -> float:
    """The mean in dB over segments of 20 ms, each held between -10 and 35 so that pauses and silence don't rule it."""
    length = min(len(wanted), len(played)) // _SEGMENT * _SEGMENT
    wanted, played = (signal[:length].reshape(-1, _SEGMENT).astype(float) for signal in (wanted, played))
    ratios = (np.square(wanted).sum(1) + 1) / (np.square(wanted - played).sum(1) + 1)
    return float(np.clip(10 * np.log10(ratios), *_SEGMENT_LIMITS_DB).mean())


def mean_pesq(speech: np.ndarray, played: np.ndarray) -> float | None:
    """Over pieces of about 10 s. None without the extra `pesq`, or if no piece holds speech."""
    try:
        from pesq import PesqError, pesq
    except ImportError:
        return None
    count = max(round(len(speech) / _PESQ_PIECE), 1)
    pieces = zip(np.array_split(speech, count), np.array_split(played[: len(speech)], count), strict=True)
    scores = [pesq(SPEECH_RATE, own, heard, "nb", PesqError.RETURN_VALUES) for own, heard in pieces if own.any()]
    scores = [score for score in scores if score > 0]  # errors are negative codes
    return float(np.mean(scores)) if scores else None


def cost_of(scheme: Scheme, speech: np.ndarray) -> Cost:
    """With random bits in int16 `speech` at 8 kHz. A rate of 0 gives the cover's figures."""
    codec, embedding = CODECS[scheme.codec or scheme.codecs[0]], embed(speech, scheme)
    played = codec.decode(embedding.payload)
    return Cost(
        bits_per_second=embedding.capacity / (len(speech) / SPEECH_RATE),
        segmental_snr=segmental_snr(*codec.aligned(speech, played)),
        pesq=mean_pesq(speech, played),
    )
