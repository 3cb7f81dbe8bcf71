"""The calls of one input, from their first results until they are saved or forgotten."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from time import monotonic

from keras_steg.formats.captures.capture import Batch
from keras_steg.formats.events import Endpoint, Stream
from keras_steg.outputs.calls import CallKey, RunningCalls, endpoints_of, gather_calls, verdict_of
from keras_steg.outputs.entries import Entry
from keras_steg.outputs.saving.excerpt import flows_of, packets_of_call, period_of
from keras_steg.outputs.saving.sorting import Sorter
from keras_steg.outputs.saving.spool import Copy, Spool, flow_key

# On the capture's clock. A call may be on hold for a while, and a later stream of it be flagged.
KEPT_SECONDS, _SIP_KEPT_SECONDS = 1800.0, 86_400.0
_TIDIED_EVERY_SECONDS = 300.0
_LIVE_WAIT_SECONDS = 2.0  # on the wall clock, after a call's last result: for the rest of its SIP


@dataclass
class _Call:
    entries: list[Entry] = field(default_factory=list)
    payloads: dict[int, Path] = field(default_factory=dict)  # of its flagged streams, by their ids
    is_flagged: bool = False

    @property
    def end(self) -> float:
        return max(entry.stream.end or 0.0 for entry in self.entries)


class WaitingCalls:
    """A file's flagged calls are due when it ends, or after `KEPT_SECONDS`. Live ones are due soon after they end."""

    def __init__(self, path: str, live: bool, number: int, spool: Spool, running: RunningCalls) -> None:
        self._path, self.live, self._number, self._spool, self._running = path, live, number, spool, running
        self._sorter = Sorter()
        self._streams: dict[frozenset[Endpoint], dict[int, Stream]] = defaultdict(dict)  # also the running ones
        self._calls: dict[CallKey, _Call] = defaultdict(_Call)
        self._unsaved: dict[CallKey, float] = {}  # flagged calls, and when their newest results came
        self._clock = self._tidied = 0.0

    def take_batch(self, batch: Batch) -> None:
        for piece in self._sorter.pieces(batch):
            self._spool.add(self._number, piece)
        self._clock = float(batch.packets.times[-1])

    def describe(self, stream: Stream) -> None:
        self._streams[endpoints_of(stream)][stream.id] = stream

    def add(self, entry: Entry, payload: Path | None) -> None:
        key = CallKey.of(self._path, entry.stream)
        call = self._calls[key]
        call.entries.append(entry)
        if payload:
            call.payloads[entry.stream.id] = payload
        call.is_flagged |= entry.verdict == "stego"
        if call.is_flagged:
            self._unsaved[key] = monotonic()

    def _is_over(self, key: CallKey) -> bool:
        if key in self._running:
            return False
        has_waited = self.live and monotonic() - self._unsaved[key] >= _LIVE_WAIT_SECONDS
        return has_waited or self._is_old(self._calls[key].end)

    def _is_old(self, time: float) -> bool:
        return self._clock - time > KEPT_SECONDS

    def due(self, final: bool = False) -> Iterator[tuple[list[Entry], list[Copy], list[Path]]]:
        """The flagged calls that are over: their entries, their packets and their payloads' files."""
        for key in [key for key in self._unsaved if final or self._is_over(key)]:
            del self._unsaved[key]
            # A call with SIP may go on after a hold. If it does, it is saved again.
            waiting = self._calls[key] if key.dialog else self._calls.pop(key)
            for call in gather_calls(waiting.entries):
                if verdict_of(call) == "stego":
                    streams = [entry.stream for entry in call]
                    payloads = [waiting.payloads[one.id] for one in streams if one.id in waiting.payloads]
                    yield call, packets_of_call(self._spool, self._number, streams, self._beside(streams)), payloads

    def _beside(self, own: list[Stream]) -> list[Stream]:
        """Other calls' streams on the same ports, or on the next ones up or down, as RTCP takes a port too."""
        own_ids = {stream.id for stream in own}
        near = {
            frozenset(Endpoint(address, port + step) for address, port in endpoints_of(stream))
            for stream in own
            for step in (-1, 0, 1)
        }
        sharing = (self._streams.get(endpoints, {}) for endpoints in near)
        return [stream for streams in sharing for stream in streams.values() if stream.id not in own_ids]

    def tidy(self) -> None:
        """Now and then, forgets the calls and drops the packets that can't be wanted any more."""
        if abs(self._clock - self._tidied) < _TIDIED_EVERY_SECONDS:
            return
        self._tidied = self._clock
        for key, call in list(self._calls.items()):
            if self._is_old(call.end) and key not in self._running and key not in self._unsaved:
                del self._calls[key]
        needed_from: dict[bytes | str, float] = defaultdict(lambda: inf)
        for endpoints, streams in list(self._streams.items()):
            needed = [stream for stream in streams.values() if self._is_needed(stream)]
            for stream in needed:
                for key_in_spool in (flow_key(*flow) for flow in flows_of(stream)):
                    needed_from[key_in_spool] = min(needed_from[key_in_spool], period_of(stream)[0])
                if stream.call:
                    needed_from[stream.call.id] = -inf
            since = min((period_of(stream)[0] for stream in needed), default=inf)
            self._streams[endpoints] = {one.id: one for one in streams.values() if period_of(one)[1] >= since}
            if not needed:
                del self._streams[endpoints]

        def is_needed(key: bytes | str, time: float) -> bool:
            kept_seconds = _SIP_KEPT_SECONDS if isinstance(key, str) else KEPT_SECONDS
            return self._clock - time <= kept_seconds or time >= needed_from.get(key, inf)

        self._spool.drop(self._number, is_needed)

    def _is_needed(self, stream: Stream) -> bool:
        key = CallKey.of(self._path, stream)
        return key in self._calls or key in self._running

    def close(self) -> None:
        self._spool.drop(self._number)
