"""Runs the preset of a stream's codec over its audio."""

from dataclasses import replace

from keras_steg.checks.check import Check, Context, Finding, Outcome, register_check
from keras_steg.checks.model.judgement import judge
from keras_steg.checks.model.scoring import Analysis
from keras_steg.formats.events import Audio, Stream

_ALERT_MARGIN = 1.5  # times the threshold, because a live stream is judged again and again


@register_check
class ModelCheck(Check):
    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self.analysis: Analysis | None = None
        self._refusal: str | None = None
        scorer = context.scorers.get(str(stream.codec))
        if scorer is None:
            self._refusal = f"there is no preset for {stream.codec}"
        elif missing := [name for name in scorer.detector.config.fields if name in stream.missing_fields]:
            preset = scorer.detector.folder.name
            self._refusal = f"the preset {preset} needs fields that the file lacks: {' '.join(missing)}"
        else:
            self.analysis = Analysis(scorer, whole_frames=not stream.missing_fields)

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return stream.codec is not None and not stream.refusal

    def take_audio(self, audio: Audio) -> None:
        if self.analysis:
            self.analysis.add(audio)

    def close(self) -> None:
        if self.analysis:
            self.analysis.finish()

    def glance(self) -> tuple[Finding, ...]:
        if not self.analysis:
            return ()
        thresholds = self.analysis.scorer.detector.thresholds
        return judge(self.analysis, replace(thresholds, stream=_ALERT_MARGIN * thresholds.stream)).findings

    def conclude(self) -> Outcome:
        if not self.analysis:
            return Outcome(refusal=self._refusal)
        return judge(self.analysis, self.analysis.scorer.detector.thresholds)
