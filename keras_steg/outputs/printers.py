"""Records on standard output, one as soon as it is known: as a table, JSON lines or CSV."""

import csv
import json
import os
import sys
from collections import Counter

from keras_steg.outputs.wording import call_in_words, sender_in_words
from keras_steg.scanning.records import Record
from keras_steg.text_tables import inert_cell, printable

_COLOURS = {"stego": "1;31", "alert": "1;31", "clean": "32", "error": "33"}
_ROW = "{:<6} {:>8} {:>8} {:<9} {:>4}  {}"
_VERDICT_WIDTH = 13
_CSV_COLUMNS = (
    "event", "path", "stream", "start", "first_packet", "last_packet", "call_id", "call_from", "call_to",
    "codec", "frames", "seconds", "verdict", "reason", "score", "method", "rate", "spans",
    "call_sender", "analysed", "skipped", "lost", "bytes", "notes",
)  # fmt: skip


class JsonLines:
    def begin(self) -> None:
        pass

    def add(self, record: Record) -> None:
        print(json.dumps(record), flush=True)

    def finish(self, counts: Counter[str]) -> None:
        pass


class Csv(JsonLines):
    def begin(self) -> None:
        csv.writer(sys.stdout).writerow(_CSV_COLUMNS)

    def add(self, record: Record) -> None:
        flat = record | dict(zip(("first_packet", "last_packet"), record["packets"] or (), strict=False))
        flat |= {f"call_{key}": value for key, value in (record["call"] or {}).items()}
        flat["spans"] = " ".join(f"{start:g}..{end:g}" for start, end in record["spans"])
        flat |= record["coverage"] or {}
        sizes = [finding["bytes"] for finding in record["findings"] if finding["bytes"] is not None]
        flat["bytes"] = max(sizes, default=None)  # several checks may have found the same data
        flat["notes"] = " ".join(note["kind"] for note in record["notes"])
        cells = (flat.get(column) for column in _CSV_COLUMNS)
        csv.writer(sys.stdout).writerow(
            inert_cell(printable(cell)) if isinstance(cell, str) else cell for cell in cells
        )
        sys.stdout.flush()


class Table(JsonLines):
    def __init__(self) -> None:
        self._coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")

    def begin(self) -> None:
        print("VERDICT".ljust(_VERDICT_WIDTH) + _ROW.format("CODEC", "SECONDS", "SCORE", "METHOD", "RATE", "INPUT"))

    def add(self, record: Record) -> None:
        verdict = "alert" if record["event"] == "alert" else record["verdict"]
        label = verdict.ljust(_VERDICT_WIDTH)
        if self._coloured and verdict in _COLOURS:
            label = f"\x1b[{_COLOURS[verdict]}m{label}\x1b[0m"
        forms = {"codec": "", "seconds": ".1f", "score": ".1f", "method": "", "rate": ".0%"}
        cells = ["-" if record[key] is None else format(record[key], form) for key, form in forms.items()]
        lines = (record["stream"], call_in_words(record), sender_in_words(record), record["reason"])
        details = (" " * _VERDICT_WIDTH + printable(line) for line in lines if line)
        print(label + printable(_ROW.format(*cells, record["path"])), *details, sep="\n", flush=True)

    def finish(self, counts: Counter[str]) -> None:
        print()
        print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
