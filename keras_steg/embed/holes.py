"""Reads what is left of a message when some of its carriers were lost.

The checksum can't vouch for such a message. The zeros that follow it can: another key, method or rate turns them
into noise.
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from keras_steg.codecs import CODECS
from keras_steg.embed.embedding import read_bits
from keras_steg.embed.message import HEADER, checked_message, whitened
from keras_steg.embed.scheme import Scheme

HOLE = ord("?")  # stands for a byte of which any bit was lost
LENGTH_BITS = 32
MISSING_END_SECONDS = 1.0  # the most that may have been cut off a stream, for a message to be trusted past its end
_CONVINCING_ZEROS = 40


class Proof(IntEnum):
    """What shows that a scheme is the sender's, from the weakest to the strongest."""

    LENGTH = 1  # nothing but a length that fits: the message runs to the end of what can be read
    ZEROS = 2  # after the message
    CHECKSUM = 3  # the message is right, though the rate may only be near the sender's
    CHECKSUM_AND_ZEROS = 4


@dataclass(frozen=True)
class Message:
    """A message as read.

    Attributes:
        data: With `HOLE` for each lost byte.
        holes: `(first, end)` of each run of those.
        length_lost: The length was lost too, so zero bytes or a hole at the end may be missing.
        damaged: All of it arrived, and still the checksum fails.
    """

    data: bytes
    scheme: Scheme
    proof: Proof
    holes: tuple[tuple[int, int], ...] = ()
    length_lost: bool = False
    damaged: bool = False


def carried_bits(steps: np.ndarray, arrived: np.ndarray, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
    """The bits of the carriers `steps`, and which of them are known. `arrived` is False for a lost carrier."""
    bits, known = [], []
    for method in scheme.parts:
        if method.fixed_bits:
            known.append(arrived.repeat(method.bits))
            bits.append(np.zeros(len(known[-1]), np.uint8))
            bits[-1][known[-1]] = read_bits(method, steps[arrived], scheme)
        else:  # nobody can tell how many bits a lost carrier held, so all that follow are out of place
            before_loss = len(arrived) if arrived.all() else int(arrived.argmin())
            bits.append(read_bits(method, steps[:before_loss], scheme))
            known.append(np.ones(len(bits[-1]), bool))
    return np.concatenate(bits), np.concatenate(known)


def least_length(bits: np.ndarray, known: np.ndarray) -> int:
    """The smallest length that unwhitened bits can start with."""
    return int.from_bytes(np.packbits((bits & known)[:LENGTH_BITS]).tobytes().ljust(LENGTH_BITS // 8, b"\0"))


def most_bytes(scheme: Scheme, steps: int) -> float:
    """About the capacity of that many steps, and of an end that may be missing."""
    steps += CODECS[str(scheme.codec)].steps(MISSING_END_SECONDS)
    return steps * scheme.rate * sum(method.bits for method in scheme.parts) / 8


def _runs(flags: np.ndarray) -> tuple[tuple[int, int], ...]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return tuple(zip(edges[::2], edges[1::2], strict=True))


def _length(bits: np.ndarray, known: np.ndarray) -> int:
    """As stored or, if some of that was lost, up to the last byte that isn't zero."""
    if known[:LENGTH_BITS].all():
        return least_length(bits, known)
    used_bytes = np.flatnonzero(bits)[-1] // 8 + 1
    return max(int(used_bytes) - HEADER.size, least_length(bits, known))


def _is_hopeless(payload: np.ndarray, arrived: np.ndarray, scheme: Scheme, carriers: np.ndarray) -> bool:
    """Without its length, only the zeros after a message can show it. The last few carriers tell if there are any."""
    methods = scheme.parts
    holding_the_length = carriers[: LENGTH_BITS // methods[0].bits]
    if arrived[holding_the_length].all() or not methods[-1].fixed_bits:
        return False
    last = carriers[-_CONVINCING_ZEROS:]
    bits, known = carried_bits(payload[last], arrived[last], replace(scheme, method=methods[-1].name))
    all_bits = len(carriers) * sum(method.bits for method in methods)
    ending = whitened(bits, scheme.key, first=all_bits - len(bits))[known]
    return bool(ending[-_CONVINCING_ZEROS:].any())


def read_message(payload: np.ndarray, arrived: np.ndarray, scheme: Scheme, draws: np.ndarray) -> Message | None:
    """None if this scheme, which must name its codec, shows no message.

    `arrived` is False for each lost step, and `draws` has the key's number for each step.
    """
    carriers = np.flatnonzero(draws < scheme.rate)
    if _is_hopeless(payload, arrived, scheme, carriers):
        return None
    bits, known = carried_bits(payload[carriers], arrived[carriers], scheme)
    bits = whitened(bits, scheme.key) & known
    framed = np.packbits(bits)
    whole = checked_message(framed.tobytes())
    if whole is not None and known[: 8 * (HEADER.size + len(whole))].all():
        noise_follows = framed[HEADER.size + len(whole) :].any()
        return Message(whole, scheme, Proof.CHECKSUM if noise_follows else Proof.CHECKSUM_AND_ZEROS)
    if len(framed) < HEADER.size or not bits.any():
        return None
    length, length_lost = _length(bits, known), not known[:LENGTH_BITS].all()
    end = HEADER.size + length
    confirmed = known[8 * end :].sum() >= _CONVINCING_ZEROS
    if bits[8 * end :].any() or not (confirmed or (not length_lost and length <= most_bytes(scheme, len(payload)))):
        return None

    missing = 8 * end - len(known)
    lost = np.packbits(np.pad(known[: 8 * end], (0, max(missing, 0)))) != 0xFF
    data = np.where(lost, HOLE, np.resize(framed, end)).astype(np.uint8)[HEADER.size :].tobytes()
    proof = Proof.ZEROS if confirmed else Proof.LENGTH
    return Message(data, scheme, proof, _runs(lost[HEADER.size :]), length_lost, damaged=not lost.any())
