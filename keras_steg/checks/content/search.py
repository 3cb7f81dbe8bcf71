"""Finds meaning in a carrier: screens many lanes at once, and then spells out the few that show something."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from keras_steg.checks.content import ip_packets, text
from keras_steg.checks.content.file_formats import UNKNOWN_END, FileFormat, file_length
from keras_steg.checks.content.framing import framed, is_tag
from keras_steg.checks.content.rules import Carrier, Rule, characters, excerpts
from keras_steg.checks.content.signature_screen import MARGIN, sightings
from keras_steg.checks.content.strides import Reach, proposed_rules
from keras_steg.checks.content.text_screen import text_hints

TEXT_KINDS = ("text", "base64", "hex")
_TAG = "tag"  # text that is no message, and explains its echoes
_SCREENED_AT_ONCE = 2**17  # bytes; more would not stay in the processor's cache
_LANE_OVERLAP = 64
_GAP = np.zeros(2 * MARGIN, np.uint8)
_MOST_LANES = 24  # spelt out for one carrier
_MOST_FRAMED = 64  # passages in one lane for which a length is sought
_MOST_FILES = 64  # tried in one lane
_MOST_DOUBTFUL = 24  # places and passages that are judged in one lane before it is given up
_BITS_FOR_A_PIECE = 30  # to say where it begins and ends: one whole text explains more than its scraps
_FILE_BITS, _BITS_IN_A_PROOF = 64.0, 32.0  # rough evidence, for the order of findings


class Plan(NamedTuple):
    rules: tuple[Rule, ...]  # read in full
    reaches: tuple[Reach, ...] = ()  # of the searches for other rules
    signatures: bool = True  # whether files and IP packets are looked for in bit planes too


class Way(NamedTuple):
    """A rule, and the order of a character's bits in its lane."""

    rule: Rule
    msb_first: bool


@dataclass(frozen=True)
class Hit:
    """A text, a file or an IP packet.

    Attributes:
        positions: int `[bytes]`: where in the carrier each byte of `data` begins.
        exact: Whether its end is known.
    """

    way: Way
    kind: str
    data: bytes
    positions: np.ndarray
    bits: float
    exact: bool = False


@dataclass
class _Hints:
    """What the screens saw in one lane, at one phase and in one order. Places count characters."""

    texts: list[int] = field(default_factory=list)
    files: list[tuple[int, FileFormat]] = field(default_factory=list)


class _Piece(NamedTuple):
    rule: Rule
    offset: int  # in the lane
    data: np.ndarray


def _batches(carrier: Carrier, rules: Iterable[Rule]) -> Iterator[list[_Piece]]:
    batch: list[_Piece] = []
    size, places, picked = 0, None, carrier.data
    for rule in rules:
        if rule[:3] != places:
            places, picked = rule[:3], np.ascontiguousarray(rule.pick(carrier))
        if len(picked) * rule.bits < 8 * 28:  # the smallest IP packet
            continue
        lane = rule.lane(picked)
        for offset in range(0, len(lane), _SCREENED_AT_ONCE):
            piece = lane[offset : offset + _SCREENED_AT_ONCE + _LANE_OVERLAP]
            if batch and size + len(piece) > _SCREENED_AT_ONCE:
                yield batch
                batch, size = [], 0
            batch.append(_Piece(rule, offset, piece))
            size += len(piece)
    if batch:
        yield batch


def _is_waveform(rule: Rule) -> bool:
    """Whether the lane's bytes keep something of the values of the carrier's own."""
    return rule.bits > 3


def _screen(batch: list[_Piece], signatures: bool) -> Iterator[tuple[Way, int, FileFormat | str]]:
    """The way, first bit and kind of each thing that the pieces of lanes may hold."""
    batch = sorted(batch, key=lambda piece: piece.rule.bits < 8)
    parts, starts, size, whole_bytes = [_GAP], [], len(_GAP), 0
    for piece in batch:
        parts += [piece.data, _GAP[: MARGIN + -len(piece.data) % 8]]
        starts.append(8 * size)
        size += len(piece.data) + len(parts[-1])
        whole_bytes = size - MARGIN if piece.rule.bits == 8 else whole_bytes
    joined = np.concatenate(parts)

    seen: list[tuple[int, bool, FileFormat | str]] = []
    first_bits, msb_first = text_hints(joined, whole_bytes)
    if len(first_bits):
        strings = excerpts(joined, first_bits, msb_first, text.EXCERPT)
        middles = first_bits + 8 * (text.EXCERPT // 2)
        of_samples = np.array([_is_waveform(piece.rule) for piece in batch])[np.searchsorted(starts, middles) - 1]
        for waveform in set(of_samples.tolist()):
            rows = np.flatnonzero(of_samples == waveform)
            rows = rows[text.promising(strings[rows], waveform)]
            seen += [(int(middles[row]), bool(msb_first[row]), "text") for row in rows]
    if signatures:
        seen += [(bit, order, file_format or ip_packets.KIND) for bit, order, file_format in sightings(joined)]
    for bit, order, kind in seen:
        number = int(np.searchsorted(starts, bit, "right")) - 1
        if number >= 0:
            yield Way(batch[number].rule, order), bit - starts[number] + 8 * batch[number].offset, kind


def _holds_text(spelt: np.ndarray, places: list[int], waveform: bool) -> bool:
    around = 2 * max(text.WINDOWS)
    nearby = (spelt[max(at - around, 0) : at + around] for at in _apart(places, around)[:_MOST_DOUBTFUL])
    doubtful = (near[start:end] for near in nearby for start, end, _, _ in text.passages(near, text.EXCERPT))
    return any(text.margin(passage, waveform) >= 0 for passage in islice(doubtful, _MOST_DOUBTFUL))


def _apart(places: list[int], distance: int) -> list[int]:
    return list({place // distance: place for place in places}.values())


def _ip_packets(spelt: np.ndarray, known: bool) -> list[ip_packets.IpPacket]:
    """One proof could be chance. Two are asked for, in one packet or in two between the same addresses."""
    packets, proofs = list(ip_packets.ip_packets(spelt)), Counter[bytes]()
    for packet in {spelt[packet.start : packet.end].tobytes(): packet for packet in packets}.values():
        proofs[packet.addresses] += packet.proofs
    return packets if known or max(proofs.values(), default=0) >= 2 else []


def _read(carrier: Carrier, way: Way, phase: int, hints: _Hints, known: Set[tuple[Way, str]]) -> Iterator[Hit]:
    rule = way.rule
    spelt = characters(rule.lane(rule.pick(carrier)), phase, way.msb_first)

    def hit(kind: str, start: int, end: int, bits: float, exact: bool) -> Hit:
        data = spelt[start:end].tobytes()
        positions = rule.positions(carrier, phase + 8 * np.arange(start, start + len(data)))
        return Hit(way, kind, data, positions, bits, exact and len(data) == end - start)

    files_end = 0
    for start, file_format in sorted(set(hints.files), key=lambda file: file[0])[:_MOST_FILES]:
        if start >= files_end and (length := file_length(file_format, memoryview(spelt[start:].tobytes()))):
            files_end = len(spelt) if length == UNKNOWN_END else start + length
            yield hit(file_format.kind, start, files_end, _FILE_BITS, length != UNKNOWN_END)
    packets = _ip_packets(spelt, (way, ip_packets.KIND) in known)
    for packet in packets:
        yield hit(ip_packets.KIND, packet.start, packet.end, _BITS_IN_A_PROOF * packet.proofs, True)
    waveform = _is_waveform(rule)
    if hints.texts and ((way, "text") in known or _holds_text(spelt, hints.texts, waveform)):
        data = spelt.tobytes()
        for number, (start, end, kind, bits) in enumerate(text.sequels(spelt, waveform)):
            before = bisect(packets, start, key=lambda packet: packet.start)
            exact: tuple[int, int] | None
            if before and start < packets[before - 1].end <= end:  # its packet says where it ends
                exact = (start, packets[before - 1].end)
            else:
                exact = framed(data, start, end) if number < _MOST_FRAMED else None
            kind = _TAG if rule == Rule() and is_tag(data, start) else kind
            yield hit(kind, *(exact or (start, end)), bits, bool(exact))


def _without_echoes(hits: list[Hit]) -> list[Hit]:
    """Every third letter of a text reads like text too. Of ways that share bits, the one with most evidence is kept."""
    by_way = defaultdict(list)
    for hit in hits:
        by_way[hit.way].append(hit)
    kept: dict[Way, np.ndarray] = {}
    for way in sorted(by_way, key=lambda way: -sum(hit.bits - _BITS_FOR_A_PIECE for hit in by_way[way])):
        positions = np.concatenate([hit.positions for hit in by_way[way]])
        sample = positions[:: len(positions) // 64 + 1]
        rivals = (taken for other, taken in kept.items() if other.rule.bit_mask & way.rule.bit_mask)
        if not any(np.isin(sample, taken).mean() > 0.3 for taken in rivals):
            kept[way] = positions
    return [hit for way in kept for hit in sorted(by_way[way], key=lambda hit: hit.positions[0])]


def search(carrier: Carrier, plan: Plan, known: Set[tuple[Way, str]] = frozenset()) -> list[Hit]:
    """`known` are the ways that have shown something before, and its kind: more needs no proof."""
    proposed = [rule for reach in plan.reaches for rule in proposed_rules(carrier, reach)]
    rules = dict.fromkeys([*plan.rules, *proposed, *sorted(way.rule for way, _ in known)])
    lanes: dict[tuple[Way, int], _Hints] = defaultdict(_Hints)
    if Rule() in rules:
        lanes[Way(Rule(), False), 0] = _Hints()  # here IP packets of any sort are cheap to look for
    for batch in _batches(carrier, rules):
        for way, bit, kind in _screen(batch, plan.signatures):
            hints = lanes[way, bit % 8]
            if isinstance(kind, FileFormat):
                hints.files.append((bit // 8, kind))
            elif kind == "text":
                hints.texts.append(bit // 8)
    likeliest = sorted(lanes, key=lambda lane: (lane[0].rule != Rule(), -len(lanes[lane].texts)))[:_MOST_LANES]
    hits = [hit for lane in likeliest for hit in _read(carrier, *lane, lanes[lane], known)]
    return [hit for hit in _without_echoes(hits) if hit.kind != _TAG]
