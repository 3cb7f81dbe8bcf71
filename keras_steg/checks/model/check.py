"""The check that runs a stream through its codec's trained model."""

from keras_steg.checks.check import Check, Context, Finding, Outcome, register_check
from keras_steg.checks.model.judgement import Judgement
from keras_steg.formats.events import Audio, Stream

ALERT_MARGIN = 1.5  # times the thresholds, because a live stream is judged again and again


def has_model(stream: Stream) -> bool:
    return stream.codec is not None and not stream.refusal


@register_check
class ModelCheck(Check):
    """`analysis` holds the evidence, or is None if no model can read the stream."""

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self.analysis = context.scorers.analysis(stream)
        self._glanced_at = 0  # how many windows had been scored
        self._alerts: tuple[Finding, ...] = ()

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return has_model(stream)

    def take_audio(self, audio: Audio) -> None:
        if self.analysis:
            self.analysis.take(audio)

    def close(self) -> None:
        if self.analysis:
            self.analysis.close()

    def glance(self) -> tuple[Finding, ...]:
        analysis = self.analysis
        if analysis and analysis.windows_scored > self._glanced_at:
            self._glanced_at = analysis.windows_scored
            self._alerts = Judgement(analysis, analysis.scorer.detector.thresholds, ALERT_MARGIN).findings
        return self._alerts

    def conclude(self) -> Outcome:
        if not (analysis := self.analysis):
            return Outcome(refusal=self.context.scorers.refusal(self.stream))
        detector = analysis.scorer.detector
        if analysis.failure:
            skipped = {"not scored": analysis.steps * detector.codec.step_seconds}
            return Outcome(skipped=skipped, failure=analysis.failure, preset=detector.folder.name)
        return Judgement(analysis, detector.thresholds).outcome
