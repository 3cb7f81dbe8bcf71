"""Proposes rules for text that is spread out: at a stride, or at one place in each packet.

There are too many such rules to read them all. But text leaves a chain: bytes that are all printable, or top bits
that are all 0, at equal distances. Chains are tried at probes, for 56 neighbouring starts at once.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from keras_steg.checks.content import text, text_styles
from keras_steg.checks.content.rules import BY_PACKET, Carrier, Rule, counting

_STARTS_IN_A_WORD = 56  # of its 64 bits, up to 7 are shifted out
_BYTE_LINKS, _BIT_LINKS = 24, 28  # characters in a chain
_FIRST_LINKS = 9  # tried before the probes that have failed are dropped
_PROBES_AT_ONCE = 2**13
_MOST_CHAINS = 256
_NEAR_THE_START = 8 * _STARTS_IN_A_WORD
_WIDEST_EDGE = 32  # bytes that are searched at each end of packets of varying size


class Reach(NamedTuple):
    """How far to search.

    Attributes:
        byte_strides: The longest stride of whole bytes.
        bit_strides: The longest stride of bits.
        planes: The bit planes that are searched at those strides. With none, nor are bits at a place in each packet.
        pitch: Characters from one probe to the next. A text that is a chain longer than this can't slip through.
        anchored_strides: The longest stride of whole bytes for a text that begins near the start of the carrier.
        other_scripts: Whether to look for whole bytes of scripts other than Latin too.
        proposals: How many chains of each sort are followed up.
        low_bytes: Picks the lowest byte of each sample. Strides of bits count those.
    """

    byte_strides: int
    bit_strides: int
    planes: tuple[int, ...]
    pitch: int
    anchored_strides: int = 0
    other_scripts: bool = False
    proposals: int = 4
    low_bytes: Rule = Rule()


class _Probes(NamedTuple):
    """Each is `[probes]`."""

    starts: np.ndarray
    lags: np.ndarray
    wanted: np.ndarray  # uint64: a bit for each start, from `starts` on, that the probe covers


@lru_cache(maxsize=16)
def _probes(size: int, lags: range, pitch: int, anchored: bool) -> _Probes:
    each_lag = np.array(lags)
    rounds = np.ones_like(each_lag) if anchored else -(-size // (pitch * each_lag))
    lag = each_lag.repeat(rounds)
    start = counting(rounds) * pitch * lag
    words = -(-(np.minimum(lag, _NEAR_THE_START) if anchored else lag) // _STARTS_IN_A_WORD)
    offsets, lag = counting(words) * _STARTS_IN_A_WORD, lag.repeat(words)
    covered = np.minimum(lag - offsets, _STARTS_IN_A_WORD).astype(np.uint64)
    return _Probes(start.repeat(words) + offsets, lag, (np.uint64(1) << covered) - 1)


def _chains(mask: np.ndarray, lags: range, links: int, pitch: int, anchored: bool = False) -> np.ndarray:
    """int `[chains, (start, lag)]` where bool `mask` holds `links` times in a row. Short lags come first."""
    lags = range(lags.start, min(lags.stop, len(mask) // links + 1), lags.step)
    if not lags:
        return np.empty((0, 2), int)
    packed = np.concatenate([np.packbits(mask, bitorder="little"), np.zeros(9, np.uint8)])
    words = np.ndarray(len(packed) - 7, "<u8", packed, strides=1).copy()  # one from each byte on; the last is 0
    grain = 1 << max(len(mask).bit_length() - 3, 0)  # sizes are rounded up, so that the probes can be used again
    probes = _probes(-(-len(mask) // grain) * grain, lags, pitch, anchored)
    found = [np.empty((0, 2), int)]
    for at in range(0, len(probes.starts), _PROBES_AT_ONCE):
        starts, lag, alive = (column[at : at + _PROBES_AT_ONCE] for column in probes)
        for steps in (np.arange(_FIRST_LINKS), np.arange(_FIRST_LINKS, links)):
            places = steps[:, None] * lag + starts
            bits = words.take(places >> 3, mode="clip") >> (places & 7).view(np.uint64)
            alive = alive & np.bitwise_and.reduce(bits)
            kept = np.flatnonzero(alive != 0)
            starts, lag, alive = starts[kept], lag[kept], alive[kept]
            if not len(kept):
                break
        else:
            every = len(alive) // _MOST_CHAINS + 1
            if len(lags) > 1:  # a loud sound leaves chains at many neighbouring starts, of which the outer two will do
                alive = alive & ~(alive << 1 & alive >> 1)
            bits = np.unpackbits(alive[::every, None].copy().view(np.uint8), axis=1, bitorder="little")
            rows, offsets = np.divmod(np.flatnonzero(bits.view(bool)), 64)
            found.append(np.stack([starts[every * rows] + offsets, lag[every * rows]], 1))
    chains = np.concatenate(found)
    return chains[:: len(chains) // (4 * _MOST_CHAINS) + 1]


def _is_ascii(data: np.ndarray) -> np.ndarray:
    return (data - 32 < 95) | (data == 10) | (data == 13)


def _is_other_script(data: np.ndarray) -> np.ndarray:
    """Spaces, punctuation, digits, and UTF-8 from Greek on."""
    return (data - 32 < 32) | (data == 10) | (data - 0x80 < 0x40) | (data - 0xCE < 0x22)


def _byte_chains(data: np.ndarray, searches: list[tuple[range, int, bool]], reach: Reach) -> Iterator[list[int]]:
    """The start and lag of chains of whole bytes that read like text. A search is `(lags, pitch, anchored)`."""
    for is_text in (_is_ascii, _is_other_script)[: 1 + reach.other_scripts]:
        mask = is_text(data)
        same = data[1:] == data[:-1]
        mask[1:-1] &= ~(same[1:] & same[:-1])  # silence may be printable
        chains = np.concatenate([_chains(mask, lags, _BYTE_LINKS, pitch, near) for lags, pitch, near in searches])
        if len(chains) and reach.anchored_strides:  # a short text may have one probe only: look further along too
            chains = np.concatenate([chains, chains + chains[:, ::-1] * [_BYTE_LINKS // 2, 0]])
        if len(chains):
            strings = data.take(chains[:, :1] + chains[:, 1:] * np.arange(_BYTE_LINKS), mode="clip")
            yield from chains[text.promising(strings, waveform=True)].tolist()


def _group(data: np.ndarray, start: int, lag: int) -> tuple[int, int]:
    """The start and width of the run of neighbouring bytes that hold text too, all along a chain."""
    offsets = np.arange(-min(lag - 1, start, 255), min(lag, 256))
    columns = data.take(start + offsets[:, None] + lag * np.arange(_BYTE_LINKS), mode="clip")
    is_text = _is_ascii if _is_ascii(columns[offsets == 0]).all() else _is_other_script
    # Sound may be printable too, but a text has like bytes in all its columns.
    costs = text_styles.costs(columns).clip(max=16).mean(1).min(1)
    is_alike = (costs < costs[offsets == 0] + 1.5) & (np.ptp(columns, axis=1) >= 16)
    others = offsets[~(is_alike & (is_text(columns).mean(1) > 0.8)) & (offsets != 0)]
    first = int(others[others < 0].max(initial=offsets[0] - 1)) + 1
    return start + first, int(others[others > 0].min(initial=offsets[-1] + 1)) - first


def _bit_chains(data: np.ndarray, plane: int, reach: Reach) -> list[list[int]]:
    """The start and stride of chains whose bits in this plane are 0 at every eighth stride, and vary in between."""
    zeros = data & 1 << plane == 0
    blocks = zeros[: len(zeros) // 64 * 64].reshape(-1, 64)
    blocks[np.bitwise_count(np.packbits(blocks).view("<u8")) > 52] = False  # faint sound leaves a plane empty
    chains = _chains(zeros, range(16, 8 * reach.bit_strides + 1, 8), _BIT_LINKS, reach.pitch)
    if not len(chains):
        return []
    chains[:, 1] //= 8
    places = chains[:, :1] + chains[:, 1:] * np.arange(8 * _BIT_LINKS)
    bits = (data.take(places, mode="clip") >> plane & 1).reshape(-1, _BIT_LINKS, 8)
    changes = (bits[:, 1:] != bits[:, :-1]).sum(1)
    return chains[(changes >= _BIT_LINKS // 4).sum(1) >= 3].tolist()


def _unrelated(chains: Iterable[list[int]], most: int) -> list[tuple[int, int]]:
    """Text at one stride also gives chains at its multiples, and further along. Those are left out."""
    kept: list[tuple[int, int]] = []
    for start, stride in chains:
        if len(kept) < most and not any(stride % known == (start - first) % known == 0 for first, known in kept):
            kept.append((start, stride))
    return kept


def _at_byte_strides(carrier: Carrier, reach: Reach) -> Iterator[Rule]:
    searches = [(range(2, reach.byte_strides + 1), reach.pitch, False)]
    if reach.anchored_strides and not carrier.origin:
        searches.append((range(reach.byte_strides + 1, reach.anchored_strides + 1), reach.pitch, True))
    for start, lag in _unrelated(_byte_chains(carrier.data, searches, reach), reach.proposals):
        first, width = _group(carrier.data, start, lag)
        if width < lag:
            yield Rule(lag, (carrier.origin + first) % lag, width)


def _at_bit_strides(carrier: Carrier, reach: Reach) -> Iterator[Rule]:
    data, step = reach.low_bytes.pick(carrier), reach.low_bytes.stride
    for plane in reach.planes:
        for start, stride in _unrelated(_bit_chains(data, plane, reach), reach.proposals):
            position = int(reach.low_bytes.positions(carrier, np.array(8 * start)))
            for times in (1, 2, 4):  # with 2 or 4 bits in a byte, the top bit comes that much more often
                places = Rule(times * stride * step, position % (times * stride * step))
                yield from (rule for rule in _with_top_bit_in(plane, places) if rule.bits % times == 0)


def _with_top_bit_in(plane: int, places: Rule) -> Iterator[Rule]:
    """The rules by which a character's top bit can fall in this plane."""
    yield places._replace(plane=plane, bits=1)
    for bits in (2, 3, 4):
        if plane in (0, bits - 1):
            yield places._replace(bits=bits)
            yield places._replace(bits=bits, high_first=True)


def _in_packets(carrier: Carrier, reach: Reach) -> Iterator[Rule]:
    if size := carrier.common_size:
        edges = [Rule(BY_PACKET, 0, size)]
    else:
        width = min(int(np.median(carrier.sizes)), _WIDEST_EDGE)
        edges = [Rule(BY_PACKET, 0, width), Rule(BY_PACKET, -width, width)]
    for edge in edges:
        if edge.width < 2:
            continue
        data, size = edge.pick(carrier), edge.width
        chains = list(_byte_chains(data, [(range(size, size + 1), 16, False)], reach._replace(other_scripts=True)))
        for start, _ in chains[:: len(chains) // reach.proposals + 1]:
            first, width = _group(data, start, size)
            column = start % size - (start - first)
            columns = range(max(column, 0), min(column + width, size))
            yield Rule(BY_PACKET, edge.offset + columns.start, len(columns))
        for column, plane in _bit_columns(data, size)[: reach.proposals] if reach.planes else ():
            yield from _with_top_bit_in(plane, Rule(BY_PACKET, edge.offset + column))


def _bit_columns(data: np.ndarray, size: int) -> list[list[int]]:
    """The places and planes in a packet whose bit is 0 in every eighth packet, and varies in most of the others."""
    characters = data[: len(data) // (8 * size) * 8 * size].reshape(-1, 8, size)
    if len(characters) < _BIT_LINKS:
        return []
    ever, always = characters, characters
    for length in (1, 2, 4, 8, _BIT_LINKS - 16):
        ever, always = ever[:-length] | ever[length:], always[:-length] & always[length:]
    ever, always = ever[::4], always[::4]  # `[probes, 8, size]`
    has_zeros = ~np.bitwise_and.reduce(ever, axis=1)
    probes, columns = has_zeros.nonzero()
    varying = np.unpackbits((ever & ~always)[probes, :, columns, None], axis=-1, bitorder="little").sum(1)
    rows, planes = (
        np.unpackbits(has_zeros[probes, columns, None], axis=-1, bitorder="little") * varying >= 4
    ).nonzero()
    # About half of a text's bits are 1. In the high planes of a sound, few are.
    rows, planes = rows[:: len(rows) // _MOST_CHAINS + 1], planes[:: len(rows) // _MOST_CHAINS + 1]
    bits = data.reshape(-1, size)[32 * probes[rows, None] + np.arange(8 * _BIT_LINKS), columns[rows, None]]
    is_even = np.abs((bits >> planes[:, None] & 1).mean(1) - 0.5) < 0.2
    return sorted(map(list, set(zip(columns[rows[is_even]].tolist(), planes[is_even].tolist(), strict=True))))


def proposed_rules(carrier: Carrier, reach: Reach) -> list[Rule]:
    # A small carrier can be probed more closely at the same cost.
    reach = reach._replace(pitch=min(reach.pitch, 8 + len(carrier.data) * reach.bit_strides // 2**18 * 8))
    rules = list(_in_packets(carrier, reach)) if len(carrier.sizes) >= _BYTE_LINKS else []
    if reach.byte_strides > 1:
        rules += _at_byte_strides(carrier, reach)
    if reach.bit_strides > 1:
        rules += _at_bit_strides(carrier, reach)
    return rules
