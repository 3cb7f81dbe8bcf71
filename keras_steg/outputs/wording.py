"""Records and totals in words, for the terminal and the report."""

from collections import Counter
from typing import NamedTuple

from keras_steg.outputs.amounts import hidden_bytes
from keras_steg.outputs.calls import Totals
from keras_steg.outputs.entries import Entry
from keras_steg.scanning.record_types import Record

UNKNOWN_METHOD = "unknown method"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)


def call_in_words(record: Record) -> str | None:
    return "call {id}, from {from} to {to}".format_map(record["call"]) if record["call"] else None


def sender_in_words(record: Record) -> str | None:
    """None for a file's channel, which has no sender."""
    call = record["call"]
    if not call:
        return "sender unknown: no SIP was seen for it" if record["packets"] else None
    if call["sender"] is None:
        return "sender unknown: the SIP that was seen doesn't show which side it is"
    return f"sent by the {call['sender']}, {call['from'] if call['sender'] == 'caller' else call['to']}"


def bytes_in_words(size: int | None) -> str:
    return f"about {counted(size, 'byte')}" if size else "an unknown amount"


def verdicts_in_words(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def totals_in_words(totals: Totals) -> list[str]:
    lines = []
    for counts, noun in ((totals.calls, "call"), (totals.streams, "stream")):
        lines.append(counted(counts.total(), noun) + (f": {verdicts_in_words(counts)}" if counts else ""))
    if totals.inputs:
        lines.append(f"Inputs that were not read, or only in part: {verdicts_in_words(totals.inputs)}")
    return lines


class Brief(NamedTuple):
    """A flagged stream in a few words. A file's channel has no `receiver`, and its name stands for the `sender`."""

    sender: str
    receiver: str | None
    when: str
    method: str
    amount: str
    preview: str | None

    @classmethod
    def of(cls, entry: Entry) -> "Brief":
        record = entry.record
        preview = next(filter(None, (finding["preview"] for finding in record["findings"])), None)
        method, amount = record["method"] or UNKNOWN_METHOD, bytes_in_words(hidden_bytes(record))
        return cls(*_parties(entry), _when(record), method, amount, preview)


def _parties(entry: Entry) -> tuple[str, str | None]:
    """Nobody is named as the sender unless the SIP shows it."""
    stream, call = entry.stream, entry.stream.call
    if not stream.source:
        return ", ".join(filter(None, [entry.record["path"], stream.name])), None
    if not (call and call.sender):
        return f"{stream.source} (sender unknown)", str(stream.destination)
    if call.sender == "caller":
        return f"{call.caller} (the caller)", call.callee
    return f"{call.callee} (the callee)", call.caller


def _when(record: Record) -> str:
    starts = [finding["start"] for finding in record["findings"] if finding["start"]]
    ends = [finding["end"] for finding in record["findings"] if finding["end"]]
    if starts and ends:
        return f"{min(starts)} to {max(ends)}"
    if spans := record["spans"]:
        return f"{round(spans[0][0], 2):g} to {round(spans[-1][1], 2):g} s into the audio"
    return record["start"] or "outside the audio"
