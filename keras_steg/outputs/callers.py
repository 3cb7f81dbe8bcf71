"""Totals for each caller."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import NamedTuple

from keras_steg.outputs.amounts import hidden_bytes
from keras_steg.outputs.calls import endpoints_of, sender_of, verdict_of
from keras_steg.outputs.entries import Entry

_ADDRESS = re.compile(r"<([^<>;?]+)[^<>]*>[^<>]*$")  # of a From header, without its display name and parameters


class CallerTotals(NamedTuple):
    """Numbers of calls, and the hidden bytes in them: from the caller, from the callee, and from an unknown side."""

    caller: str
    calls: int
    flagged: int
    not_analysed: int
    clean: int
    sent: int
    received: int
    others: int


def _caller(call: list[Entry]) -> str:
    """If no stream has a sender, the capture may have begun in mid-call, and the two sides may be swapped."""
    stream = call[0].stream
    if stream.call and any(sender_of(entry.stream) for entry in call):
        address = _ADDRESS.search(stream.call.caller)
        return address[1] if address else stream.call.caller
    return f"unknown, at {stream.source.host}" if stream.source else "audio files"


def _bytes_by_sender(call: list[Entry]) -> Counter[str | None]:
    """A capture at a relay has each stream twice, between different hosts, and that counts once."""
    by_hosts: dict[frozenset[bytes], Counter[str | None]] = defaultdict(Counter)
    for entry in call:
        hosts = frozenset(end.address for end in endpoints_of(entry.stream))
        by_hosts[hosts][sender_of(entry.stream)] += hidden_bytes(entry.record) or 0
    return reduce(or_, by_hosts.values())  # the largest for each sender


def _totals(caller: str, calls: list[list[Entry]]) -> CallerTotals:
    verdicts, sizes = Counter(map(verdict_of, calls)), sum(map(_bytes_by_sender, calls), Counter[str | None]())
    flagged, clean = verdicts["stego"], verdicts["clean"]
    not_analysed = len(calls) - flagged - clean
    return CallerTotals(caller, len(calls), flagged, not_analysed, clean, sizes["caller"], sizes["callee"], sizes[None])


def totals_by_caller(calls: Iterable[list[Entry]]) -> list[CallerTotals]:
    """Those with the most flagged calls first."""
    by_caller = defaultdict(list)
    for call in calls:
        if call[0].is_stream:
            by_caller[_caller(call)].append(call)
    rows = [_totals(caller, its_calls) for caller, its_calls in by_caller.items()]
    return sorted(rows, key=lambda row: (-row.flagged, -row.sent, -row.not_analysed, row.caller))
