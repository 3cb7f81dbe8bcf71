"""What a scan gives for each stream."""

from dataclasses import dataclass, replace
from typing import Any

from keras_steg.checks.model.scoring import Analysis
from keras_steg.formats.stream import Stream
from keras_steg.scanning.verdict import Verdict, utc

Record = dict[str, Any]


@dataclass(frozen=True)
class Result:
    path: str
    stream: Stream
    verdict: Verdict
    analysis: Analysis | None = None
    event: str = "result"  # or alert

    @classmethod
    def error(cls, path: str, cause: str) -> "Result":
        return cls(path, Stream(None), Verdict("error", cause))

    def as_alert(self) -> "Result":
        return replace(self, event="alert")

    def record(self) -> Record:
        stream, verdict = self.stream, self.verdict
        return {
            "event": self.event,
            "path": self.path,
            "stream": stream.name,
            "start": None if stream.start is None else utc(stream.start),
            "packets": stream.packets and list(stream.packets),
            "call": stream.call,
            "codec": stream.codec,
            "frames": stream.frames,
            "seconds": stream.seconds,
            "verdict": verdict.verdict,
            "reason": f"{verdict.reason}; {stream.note}" if stream.note else verdict.reason,
            "score": verdict.score,
            "method": verdict.method,
            "rate": verdict.rate,
            "spans": verdict.spans,
        }
