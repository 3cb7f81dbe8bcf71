"""One self-contained HTML page: the calls ranked, each with its evidence over time."""

import html
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from keras_steg import __version__
from keras_steg.atomic import write_bytes
from keras_steg.checks.model.evidence import BLOCK_SECONDS
from keras_steg.outputs.wording import sender_in_words
from keras_steg.presets.config import CONVERTED, WEIGHTS, sha256
from keras_steg.presets.detector import Detector
from keras_steg.scanning.records import Record, Result
from keras_steg.text_tables import printable

_ORDER = ("stego", "error", "inconclusive", "unsupported", "clean")
_MOST_BARS = 200
_HALF_HEIGHT = 32


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def _timeline(result: Result, record: Record) -> str:
    """Bars of log-likelihood for each second, at the stream's estimated rate or else a middling one."""
    blocks = result.analysis.evidence.blocks() if result.analysis else None
    if not blocks:
        return ""
    end = float(blocks.ends[-1])
    bar = BLOCK_SECONDS * math.ceil(end / (BLOCK_SECONDS * _MOST_BARS))

    def per_bar(values: np.ndarray) -> np.ndarray:
        return np.bincount((blocks.starts // bar).astype(int), values)

    seconds = per_bar(blocks.frames) * blocks.codec.frame_seconds
    evidence = np.max([per_bar(family) for family in blocks.evidence_at(min(record["rate"] or 0.3, 0.8)).T], 0)
    heights = _HALF_HEIGHT * np.tanh(evidence / np.maximum(seconds, BLOCK_SECONDS) / 25)
    shapes = defaultdict(list)
    for begin, finish in record["spans"]:
        shapes["span"].append(f"M{begin:.2f} 0H{finish:.2f}v{2 * _HALF_HEIGHT}H{begin:.2f}z")
    for place in np.flatnonzero(seconds):
        left, height = place * bar, heights[place]
        kind = "for" if height > 0 else "against"
        shapes[kind].append(f"M{left:.1f} {_HALF_HEIGHT}v{-height:.1f}h{0.9 * bar:.2f}V{_HALF_HEIGHT}z")
    paths = "".join(f'<path class="{kind}" d="{"".join(parts)}"/>' for kind, parts in shapes.items())
    return (
        f'<svg viewBox="0 0 {end:.2f} {2 * _HALF_HEIGHT}" preserveAspectRatio="none" role="img" '
        f'aria-label="Evidence over time">{paths}</svg>'
        f'<small class="axis"><span>0 s</span><span>{end:g} s</span></small>'
    )


@dataclass(frozen=True)
class Entry:
    """What is left of a result once its evidence has been dropped."""

    record: Record
    timeline: str
    preset: tuple[tuple[str, str], ...]  # facts about the one that judged it

    @classmethod
    def of(cls, result: Result, for_report: bool = False) -> "Entry":
        record = result.record()
        if not (for_report and result.analysis):
            return cls(record, "", ())
        return cls(record, _timeline(result, record), _preset_rows(result.analysis.scorer.detector))


def _article(record: Record, timeline: str) -> str:
    facts = [
        sender_in_words(record),
        record["stream"] and record["path"],
        record["codec"],
        record["seconds"] is not None and f"{record['seconds']:g} s",
        record["start"],
        record["packets"] and "packets {} to {}".format(*record["packets"]),
        record["score"] is not None and f"score {record['score']:g}",
        record["rate"] is not None and f"rate about {record['rate']:.0%}",
    ]
    return (
        f'<article><p><mark class="{record["verdict"]}">{record["verdict"]}</mark>'
        f"<b>{_text(record['stream'] or record['path'])}</b></p><p>{_text(record['reason'])}</p>"
        f"<p><small>{' · '.join(_text(fact) for fact in facts if fact)}</small></p>{timeline}</article>"
    )


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = ("".join(f"<td>{_text(cell)}</td>" for cell in row) for row in rows)
    return f"<table><tr><th>{'</th><th>'.join(head)}</th></tr>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


@lru_cache(8)
def _preset_rows(detector: Detector) -> tuple[tuple[str, str], ...]:
    thresholds, checksums = detector.thresholds, detector.config.sha256
    tolerated = ", ".join(f"{method} {rate:.0%}" for method, rate in thresholds.clean_rates.items())
    stated = f"score {thresholds.stream}, for {100 * thresholds.false_alarm_rate:g} % false alarms in clean streams"
    return (
        (f"{detector.folder.name}: threshold", stated),
        (f"{detector.folder.name}: taken as clean", f"{tolerated}; {thresholds.allowance:g} of evidence a frame"),
        *((f"{detector.folder.name}: SHA-256 of {name}", checksums[name]) for name in (WEIGHTS, CONVERTED)),
    )


def _checksum(path: Path) -> str:
    try:
        return sha256(path)
    except OSError as error:
        return f"can't be read: {error.strerror}"


def _rank(record: Record) -> tuple[int, float]:
    return _ORDER.index(record["verdict"]), -(record["score"] or 0)


class Report:
    def __init__(self) -> None:
        self._entries: list[tuple[Record, str]] = []
        self._presets: dict[tuple[str, str], None] = {}

    def add(self, entry: Entry) -> None:
        self._entries.append((entry.record, entry.timeline))
        self._presets |= dict.fromkeys(entry.preset)

    def write(self, path: Path, inputs: Sequence[Path]) -> None:
        calls = defaultdict(list)  # both directions of a call stay together, under the worse one's rank
        for number, (record, timeline) in enumerate(sorted(self._entries, key=lambda entry: _rank(entry[0]))):
            calls[record["call"]["id"] if record["call"] else number].append((record, timeline))
        sections = []
        for entries in calls.values():
            call = entries[0][0]["call"]
            title = f"<p>{_text('Call {id}, from {from} to {to}'.format_map(call))}</p>" if call else ""
            sections.append(f"<section>{title}{''.join(_article(*entry) for entry in entries)}</section>")
        counts = Counter(record["verdict"] for record, _ in self._entries)
        page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>keras-steg report</title><style>{files(__package__).joinpath("report.css").read_text()}</style>
<h1>keras-steg report</h1>
<p>{", ".join(f"{counts[verdict]} {verdict}" for verdict in _ORDER if counts[verdict])}</p>
<p><small>Red bars speak for embedding and blue ones against it.
A flag is evidence, not proof, and “clean” speaks only for what its reason names.</small></p>
{"".join(sections)}
<h2>Detectors</h2>{_table(("keras-steg", __version__), self._presets)}
<h2>Inputs</h2>{_table(("File", "SHA-256"), ((file, _checksum(file)) for file in inputs))}
</html>
"""
        write_bytes(path, page.encode())
