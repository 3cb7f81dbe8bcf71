"""Runs only the checks on bytes and headers, without a model, for their tests, their fuzzer and their measurements."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from keras_steg.checks import Context, Finding
from keras_steg.checks.container import Container
from keras_steg.checks.header import Header
from keras_steg.checks.meaning import MeaningInFiles, MeaningInPayloads
from keras_steg.checks.model.scorers import Scorers
from keras_steg.checks.payload import Payload
from keras_steg.checks.timing import Timing
from keras_steg.formats.events import Arrived, Closed, Described, Event, Note, Opened, Stored
from keras_steg.formats.reading import read_events
from keras_steg.formats.sources import Source

CHECKS = (MeaningInPayloads, MeaningInFiles, Container, Payload, Header, Timing)


class Sample(NamedTuple):
    suffix: str
    content: bytes
    message: bytes | None = None  # what can be read without a key


@dataclass
class Seen:
    findings: list[Finding]
    notes: list[Note]

    def readings(self) -> list[bytes]:
        return [reading.data for finding in self.findings for reading in finding.readings]


def check_events(events: Iterable[Event | None], recovering: bool = False, live: bool = False) -> Seen:
    context, running, seen = Context(Scorers(), live, recovering), {}, Seen([], [])
    for event in filter(None, events):
        if isinstance(event, Opened):
            running[event.stream_id] = [check(event.stream, context) for check in CHECKS if check.applies(event.stream)]
        for check in running[event.stream_id]:
            match event:
                case Described():
                    check.stream = event.stream
                case Arrived():
                    check.take_packets(event)
                case Stored():
                    check.take_stored(event)
                case Closed():
                    check.close()
                    outcome = check.conclude()
                    seen.findings += outcome.findings
                    seen.notes += outcome.notes
        if isinstance(event, Closed):
            del running[event.stream_id]
    return seen


def check(sample: Sample, recovering: bool = False, chunk: int = 2**20, live: bool = False) -> Seen:
    """The sample is read in pieces of `chunk` bytes."""
    chunks = (sample.content[at : at + chunk] for at in range(0, len(sample.content), chunk))
    return check_events(read_events(Source(f"sample{sample.suffix}", chunks, live=live)), recovering, live)
