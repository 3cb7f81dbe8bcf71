"""Runs inputs through the right detector, and gives their results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from keras_steg.checks.model.scoring import Analysis, Predict, Scorer
from keras_steg.errors import InputError
from keras_steg.formats.stream import Stream
from keras_steg.presets.config import shipped_presets
from keras_steg.presets.detector import Detector
from keras_steg.scanning.inputs import Input, Reader, expand
from keras_steg.scanning.records import Record, Result
from keras_steg.scanning.verdict import Verdict, judge

_ALERT_MARGIN = 1.5  # times the threshold, because a live stream is judged again and again
_MOST_HELD_BACK = 1024  # results that wait for a fuller batch

Presets = str | Path | Sequence[str | Path] | None


class Scanner:
    def __init__(
        self,
        preset: Presets = None,
        remote: Callable[[Detector], Predict] | None = None,
        on_segments: Callable[[Stream], None] | None = None,
    ) -> None:
        """Each preset replaces the default for its codec. `remote` gives a detector's scoring function."""
        self._remote, self._on_segments = remote, on_segments
        self.scorers: dict[str, Scorer] = {}
        for name in [preset] if isinstance(preset, str | Path) else preset or []:
            self._load(name)
        self._ended: deque[tuple[str, Analysis] | Result] = deque()
        self._alerted: set[Analysis] = set()

    def _load(self, preset: str | Path) -> None:
        detector = Detector.from_preset(preset)
        if detector.codec.name in self.scorers:
            raise InputError(f"preset {preset}: another one was given for {detector.codec.name}")
        self.scorers[detector.codec.name] = Scorer(detector, self._remote and self._remote(detector))

    def _begin(self, stream: Stream) -> Analysis | None:
        if stream.unsupported or stream.codec is None:
            return None
        if stream.codec not in self.scorers:
            if stream.codec not in shipped_presets():
                stream.unsupported = f"there is no preset for {stream.codec}"
                return None
            self._load(stream.codec)
        scorer = self.scorers[stream.codec]
        if missing := [name for name in scorer.detector.config.fields if name not in stream.fields]:
            preset = scorer.detector.folder.name
            stream.unsupported = f"the preset {preset} needs fields that the file lacks: {' '.join(missing)}"
            return None
        return Analysis(stream, scorer)

    def results(self, inputs: Iterable[Input]) -> Iterator[Result]:
        for source in inputs:
            try:
                yield from self._read(source)
            except InputError as error:
                self._ended.append(Result.error(source.path, str(error)))
        yield from self._release(force=True)

    def _read(self, source: Input) -> Iterator[Result]:
        analyses: dict[int, Analysis | None] = {}
        for stream in source.streams:
            if stream:
                if id(stream) not in analyses:
                    analyses[id(stream)] = self._begin(stream)
                if analysis := analyses[id(stream)]:
                    if self._on_segments:
                        self._on_segments(stream)
                    analysis.take_segments()
                stream.segments = []
                if stream.ended:
                    del analyses[id(stream)]
                    refusal = Result(source.path, stream, Verdict("unsupported", str(stream.unsupported)))
                    self._ended.append((source.path, analysis) if analysis else refusal)
            if source.live and not stream:
                yield from self._alerts(source.path)
            yield from self._release(force=len(self._ended) >= _MOST_HELD_BACK, live=source.live)
        if source.live:
            yield from self._release(force=True, live=True)

    def _alerts(self, path: str) -> Iterator[Result]:
        for scorer in self.scorers.values():
            scorer.flush()
            for analysis in scorer.changed - self._alerted:
                thresholds = analysis.scorer.detector.thresholds
                verdict = judge(analysis, replace(thresholds, stream=_ALERT_MARGIN * thresholds.stream))
                if verdict.verdict == "stego":
                    self._alerted.add(analysis)
                    yield Result(path, replace(analysis.stream), verdict, analysis, "alert")
            scorer.changed.clear()

    def _release(self, force: bool, live: bool = False) -> Iterator[Result]:
        """Results come out in the order in which their streams ended, once no window is waiting to be scored."""
        for scorer in self.scorers.values():
            if force:
                scorer.flush()
            if not live:
                scorer.changed.clear()
        if any(scorer.busy for scorer in self.scorers.values()):
            return
        while self._ended:
            ended = self._ended.popleft()
            if isinstance(ended, Result):
                yield ended
                continue
            path, analysis = ended
            result = Result(path, analysis.stream, judge(analysis, analysis.scorer.detector.thresholds), analysis)
            if live and result.verdict.verdict == "stego" and analysis not in self._alerted:
                yield result.as_alert()
            self._alerted.discard(analysis)
            analysis.scorer.changed.discard(analysis)
            yield result


def scan(
    *paths: str | os.PathLike,
    preset: Presets = None,
    payload_types: Mapping[int, str] | None = None,
    join: bool = False,
) -> list[Record]:
    """The records that `keras-steg scan --jsonl` prints. An unreadable file gives the verdict `error`."""
    inputs = Reader(payload_types or {}, join).inputs(list(expand(paths)))
    return [result.record() for result in Scanner(preset).results(inputs)]
