"""Finds meaning in a carrier: screens many bitstreams at once, and then spells out the few that show something."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from keras_steg.checks.content import ip_packets, text
from keras_steg.checks.content.file_formats import UNKNOWN_END, FileFormat, file_length
from keras_steg.checks.content.layouts import WHOLE_BYTES, Carrier, Layout, characters, excerpts, scaled
from keras_steg.checks.content.length_prefix import framed, is_tag
from keras_steg.checks.content.signature_screen import MARGIN, sightings
from keras_steg.checks.content.strides import layouts_with_text
from keras_steg.checks.content.text_screen import text_hints

TEXT_KINDS = ("text", "base64", "hex")
_TAG = "tag"  # text that is no message, and explains its echoes
_MOST_IN_TAGS = 512  # bytes of text in a window
_SCREENED_AT_ONCE = 2**20  # bytes. Fewer cost more calls, and more would not stay in the processor's cache.
_PIECE_OVERLAP = 64  # bytes: twice the shortest text
_SCREENED_AGAIN = 2048  # bytes at a window's end, where a file's header or an IP packet may have been cut off
_GAP = np.zeros(2 * MARGIN, np.uint8)
# Bounds on the work, for tones and for input that is made to be slow.
_MOST_BITSTREAMS = 24  # spelt out for 256 KiB
_MOST_FRAMED = 64  # passages in one bitstream for which a length is sought
_MOST_FILES = 64  # tried in one bitstream
_MOST_DOUBTFUL = 24  # places and passages that are judged in one bitstream before it is given up
_BITS_FOR_A_PIECE = 30  # to say where it begins and ends: one whole text explains more than its scraps
_ECHO_SHARE, _ECHO_SAMPLE = 0.3, 64  # of so many positions; a text and every third letter of it share a third


@dataclass(frozen=True)
class Match:
    """A text, a file or an IP packet.

    Attributes:
        positions: int `[bytes]`: where in the carrier each byte of `data` begins.
        bits: Of evidence: random bytes give such a match at one place with a chance of at most 2^-bits.
        exact: Whether its end is known.
    """

    layout: Layout
    kind: str
    data: bytes
    positions: np.ndarray
    bits: float
    exact: bool = False


@dataclass
class _Hints:
    """What the screens saw in one bitstream, at one phase and in one order. Places count characters."""

    texts: list[int] = field(default_factory=list)
    files: list[tuple[int, FileFormat]] = field(default_factory=list)
    has_ip: bool = False


class _Piece(NamedTuple):
    layout: Layout
    offset: int  # in the bitstream
    data: np.ndarray


def _batches(carrier: Carrier, layouts: Iterable[Layout]) -> Iterator[list[_Piece]]:
    batch: list[_Piece] = []
    size, places, picked = 0, None, carrier.data
    for layout in layouts:
        if layout[:3] != places:
            places, picked = layout[:3], np.ascontiguousarray(layout.pick(carrier))
        if len(picked) * layout.bits < 8 * ip_packets.SHORTEST:
            continue
        bitstream = layout.bitstream(picked)
        searched = len(bitstream) * carrier.searched // len(carrier.data)
        for offset in range(max(searched - _SCREENED_AGAIN, 0), len(bitstream), _SCREENED_AT_ONCE):
            piece = bitstream[offset : offset + _SCREENED_AT_ONCE + _PIECE_OVERLAP]
            if batch and size + len(piece) > _SCREENED_AT_ONCE:
                yield batch
                batch, size = [], 0
            batch.append(_Piece(layout, offset, piece))
            size += len(piece)
    if batch:
        yield batch


def _screen(batch: list[_Piece]) -> Iterator[tuple[Layout, int, FileFormat | str]]:
    """The layout, first bit and kind of each thing that the pieces of bitstreams may hold."""
    batch = sorted(batch, key=lambda piece: piece.layout.bits < 8)
    parts, starts, size, whole_bytes = [_GAP], [], len(_GAP), 0
    for piece in batch:
        parts += [piece.data, _GAP[: MARGIN + -len(piece.data) % 8]]
        starts.append(8 * size)
        size += len(piece.data) + len(parts[-1])
        whole_bytes = size - MARGIN if piece.layout.bits == 8 else whole_bytes
    joined = np.concatenate(parts)

    seen: list[tuple[int, bool, FileFormat | str]] = []
    first_bits, msb_first = text_hints(joined, whole_bytes)
    if len(first_bits):
        strings = excerpts(joined, first_bits, msb_first, text.EXCERPT)
        middles = first_bits + 8 * (text.EXCERPT // 2)
        of_samples = np.array([piece.layout.keeps_waveform for piece in batch])[np.searchsorted(starts, middles) - 1]
        for waveform in set(of_samples.tolist()):
            rows = np.flatnonzero(of_samples == waveform)
            rows = rows[text.promising(strings[rows], waveform)]
            seen += [(int(middles[row]), bool(msb_first[row]), "text") for row in rows]
    seen += [(bit, order, file_format or ip_packets.KIND) for bit, order, file_format in sightings(joined)]
    for bit, order, kind in seen:
        number = int(np.searchsorted(starts, bit, "right")) - 1
        if number >= 0:
            yield batch[number].layout._replace(msb_first=order), bit - starts[number] + 8 * batch[number].offset, kind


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


def _read(
    carrier: Carrier, layout: Layout, phase: int, hints: _Hints, known: Set[tuple[Layout, str]]
) -> Iterator[Match]:
    spelt = characters(layout.bitstream(layout.pick(carrier)), phase, layout.msb_first)

    def match(kind: str, start: int, end: int, bits: float, exact: bool) -> Match:
        data = spelt[start:end].tobytes()
        positions = layout.positions(carrier, phase + 8 * np.arange(start, start + len(data)))
        return Match(layout, kind, data, positions, bits, exact and len(data) == end - start)

    files_end = 0
    for start, file_format in sorted(set(hints.files), key=lambda file: file[0])[:_MOST_FILES]:
        if start >= files_end and (length := file_length(file_format, memoryview(spelt[start:].tobytes()))):
            files_end = len(spelt) if length == UNKNOWN_END else start + length
            yield match(file_format.kind, start, files_end, file_format.fixed_bits, length != UNKNOWN_END)
    had_ip = (layout, ip_packets.KIND) in known
    packets = _ip_packets(spelt, had_ip) if hints.has_ip or had_ip else []
    for packet in packets:
        yield match(ip_packets.KIND, packet.start, packet.end, packet.fixed_bits, True)
    waveform = layout.keeps_waveform
    if hints.texts and ((layout, "text") in known or _holds_text(spelt, hints.texts, waveform)):
        data = spelt.tobytes()
        for number, (start, end, kind, bits) in enumerate(text.sequels(spelt, waveform)):
            before = bisect(packets, start, key=lambda packet: packet.start)
            exact: tuple[int, int] | None
            if before and start < packets[before - 1].end <= end:  # its packet says where it ends
                exact = (start, packets[before - 1].end)
            else:
                exact = framed(data, start, end) if number < _MOST_FRAMED else None
            kind = _TAG if layout == WHOLE_BYTES and is_tag(data, start) else kind
            yield match(kind, *(exact or (start, end)), bits, bool(exact))


def _without_echoes(matches: list[Match]) -> list[Match]:
    """Every third letter of a text reads like text too. Of layouts that share bits, the best supported is kept."""
    by_layout = defaultdict(list)
    for match in matches:
        by_layout[match.layout].append(match)
    kept: dict[Layout, np.ndarray] = {}
    for layout in sorted(
        by_layout, key=lambda layout: -sum(match.bits - _BITS_FOR_A_PIECE for match in by_layout[layout])
    ):
        positions = np.concatenate([match.positions for match in by_layout[layout]])
        sample = positions[:: len(positions) // _ECHO_SAMPLE + 1]
        rivals = (taken for other, taken in kept.items() if other.bit_mask & layout.bit_mask)
        if not any(np.isin(sample, taken).mean() > _ECHO_SHARE for taken in rivals):
            kept[layout] = positions
    return [match for layout in kept for match in sorted(by_layout[layout], key=lambda match: match.positions[0])]


def _without_tags(matches: list[Match]) -> list[Match]:
    """A title and a comment are short, and the same each time that a file is played. More than that is a message."""
    if sum(map(len, {match.data for match in matches if match.kind == _TAG})) > _MOST_IN_TAGS:
        return [replace(match, kind="text") if match.kind == _TAG else match for match in matches]
    return [match for match in matches if match.kind != _TAG]


def search(
    carrier: Carrier, layouts: Iterable[Layout], longest_stride: int, known: Set[tuple[Layout, str]] = frozenset()
) -> list[Match]:
    """Reads the layouts, and any that hold text at a stride of up to so many samples.

    `known` are the layouts that have shown something before, and its kind: more of that needs no proof.
    """
    earlier = sorted(layout._replace(msb_first=False) for layout, _ in known)
    layouts = dict.fromkeys([*layouts, *layouts_with_text(carrier, longest_stride), *earlier])
    seen: dict[tuple[Layout, int], _Hints] = defaultdict(_Hints)  # by phase
    seen[WHOLE_BYTES, 0] = _Hints(has_ip=True)  # here IP packets of any sort are cheap to look for
    for batch in _batches(carrier, layouts):
        for layout, bit, kind in _screen(batch):
            hints = seen[layout, bit % 8]
            if isinstance(kind, FileFormat):
                hints.files.append((bit // 8, kind))
            elif kind == "text":
                hints.texts.append(bit // 8)
            else:
                hints.has_ip = True
    likeliest = sorted(seen, key=lambda key: (key[0] != WHOLE_BYTES, -len(seen[key].texts)))
    del likeliest[scaled(_MOST_BITSTREAMS, carrier.data) :]
    matches = [match for key in likeliest for match in _read(carrier, *key, seen[key], known)]
    return _without_tags(_without_echoes(matches))
