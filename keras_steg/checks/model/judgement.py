"""What a stream's evidence comes to: findings or doubt, and how much of its audio was truly analysed."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from keras_steg.checks.check import Finding, Outcome
from keras_steg.checks.model import statistics
from keras_steg.checks.model.analysis import Analysis
from keras_steg.checks.model.evidence import BLOCK_SECONDS
from keras_steg.checks.model.findings import Trial, find, finding_in_noise, label, true_rate
from keras_steg.checks.model.twin_counts import Run
from keras_steg.formats.events import Note
from keras_steg.presets.rates import RATES
from keras_steg.presets.thresholds import Thresholds

_LEAST_SPEECH_SECONDS = 1.5  # of a clean stream
_VISIBLE_MARGIN = 2.0  # times the threshold: at the threshold itself, such a rate would be missed half of the time
_ODD_MARGIN = 3.0  # times the threshold of speech: evidence that chance alone doesn't give
_ODD_SHORTFALL = 5.0  # under the threshold of `TwinCounts`: about one clean noise in 70 comes that near
_VETO_EVIDENCE = -0.6  # for each frame at half the full rate: twice the bias that a model has in white noise
_BLIND_EVIDENCE = -0.02  # for each frame at full rate: any more, and a block doesn't speak against embedding
_LEAST_BEND = 0.05  # for each frame at full rate
_REORDERED_RATE = 0.2  # that packets out of order can seem to have; embedding at higher ones looks like disorder
_BACKGROUND = "music, noise or silence"


class Judgement:
    """Of an analysis as it stands. `margin` multiplies the thresholds of findings."""

    def __init__(self, analysis: Analysis, thresholds: Thresholds, margin: float = 1.0) -> None:
        self._analysis, self._thresholds, self._margin = analysis, thresholds, margin
        self._codec, self._families = analysis.scorer.codec, analysis.scorer.families
        self._blocks = analysis.evidence.blocks()
        speech, self._background = self._blocks.parts()
        allowances = list(map(thresholds.allowance_of, self._families))
        self._speech = Trial(
            "speech", speech, self._families, thresholds.clean_rates, allowances, margin * thresholds.stream
        )

    def _find(self, speech: Trial) -> tuple[Finding, ...]:
        thresholds, trials = self._thresholds, [speech]
        if thresholds.background is not None:
            margins = thresholds.background_margins
            allowances = [thresholds.background_allowance + margins.get(name, 0) for name in self._families]
            limits = thresholds.background_rates, allowances, self._margin * thresholds.background
            mimicked = [name in thresholds.mimicked_by_tones for name in self._families]
            part = self._blocks.trusted(self._background, mimicked)
            trials.append(Trial(_BACKGROUND, part, self._families, *limits))
        return find(trials, self._blocks, thresholds, self._analysis.scorer.scores_frames)

    @cached_property
    def _in_order_findings(self) -> tuple[Finding, ...]:
        return self._find(self._speech) or self._find_in_noise()

    @cached_property
    def _runs_of_noise(self) -> list[Run]:
        """Without those that the model speaks against: a synthetic wave's lumpy histogram can pass for even twins."""
        blocks, kept = self._blocks, []
        for run in self._analysis.twin_counts.strongest():
            inside = blocks[(blocks.ends > run.start) & (blocks.starts < run.end)]
            if inside.evidence_at(0.5).sum(0).max() > _VETO_EVIDENCE * inside.frames.sum():
                kept.append(run)
        return kept

    def _find_in_noise(self) -> tuple[Finding, ...]:
        threshold = self._margin * self._analysis.twin_counts.threshold
        passing = [run for run in self._runs_of_noise if run.score >= threshold]
        return (finding_in_noise(passing, self._blocks),) if passing else ()

    @cached_property
    def _any_order_findings(self) -> tuple[Finding, ...]:
        """Those that packets out of order couldn't have caused."""
        rates = {name: max(rate, _REORDERED_RATE) for name, rate in self._thresholds.clean_rates.items()}
        return self._find(replace(self._speech, clean_rates=rates, threshold=_ODD_MARGIN * self._speech.threshold))

    @cached_property
    def reordered(self) -> bool:
        """Whether packets out of order may be the cause of a finding. Without a finding, nobody needs to know."""
        found = self._in_order_findings
        if not (found and self._codec.step_shape) or len(self._any_order_findings) >= len(found):
            return False
        return self._analysis.suspects.reordered()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self._any_order_findings if self.reordered else self._in_order_findings

    @cached_property
    def _odd(self) -> np.ndarray:
        """bool, for the background: no finding, but clear evidence by the standard of speech, or twins too equal."""
        odd = np.zeros(len(self._background.places), bool)
        if not self.findings:
            trial = replace(self._speech, part=self._background, threshold=_ODD_MARGIN * self._thresholds.stream)
            for family in trial.passing:
                odd |= trial.flagged(family)
            for run in self._runs_of_noise:
                if run.score >= self._analysis.twin_counts.threshold - _ODD_SHORTFALL:
                    odd[self._background_between(run.start, run.end)] = True
        return odd

    def _background_between(self, start: float, end: float) -> slice:
        """The blocks of the background whose middles lie between two times."""
        middles = (self._blocks.starts + self._blocks.ends)[self._background.places] / 2
        return slice(*middles.searchsorted([start, end]))

    def _blind(self) -> np.ndarray:
        """bool, for the background: blocks that are mostly that, and don't speak against every full-rate embedding."""
        part = self._background
        mostly = part.frames * self._codec.frame_seconds >= BLOCK_SECONDS / 2
        seen = list(map(self._thresholds.sees, self._families))
        blind = part.likelihood[:, seen, -1].max(1) > _BLIND_EVIDENCE * part.frames
        if self._analysis.scorer.scores_frames and not self._codec.step_shape:
            # Where noise drowns the lowest bit, a model's bias alone speaks against embedding, and would do so with it.
            blind |= statistics.bend(part.likelihood)[..., -1].min(1) < _LEAST_BEND * part.frames
        blind &= mostly
        for finding in self.findings:
            for span in finding.spans:
                blind[self._background_between(*span)] = False
        return blind

    def judged_frames(self) -> np.ndarray:
        """`[blocks]`: how many frames of each of the evidence's blocks count as analysed."""
        frames, unjudged = self._blocks.frames.copy(), self._blind() | self._odd
        frames[self._background.places[unjudged]] -= self._background.frames[unjudged]
        return frames

    def _skipped_steps(self) -> dict[str, int]:
        unjudged = self._background.frames[self._blind() | self._odd].sum() * self._codec.steps_per_frame
        steps = {**self._analysis.skipped, f"{_BACKGROUND} that can't be judged": unjudged}
        return {cause: round(count) for cause, count in steps.items() if round(count)}

    def _notes(self) -> tuple[Note, ...]:
        notes = []
        if robbed := self._analysis.robbed_steps * self._codec.step_seconds:
            detail = f"in {robbed:.1f} s, a T1 line's signalling takes the lowest bit of every sixth sample"
            notes.append(Note("robbed-bits", detail))
        if self.reordered:
            notes.append(Note("reordered-packets", "the sound shows that packets were swapped and then renumbered"))
        return tuple(notes)

    def _doubt(self) -> str | None:
        """Why finding nothing doesn't make the stream clean."""
        analysis, step_seconds = self._analysis, self._codec.step_seconds
        received, spoken = analysis.steps * step_seconds, self._blocks.spoken_seconds(self._speech.part)
        if self.reordered:
            return "packets out of order look like embedding at a low rate, so that can't be ruled out"
        if self._blocks.spoken.any() and not self._blocks.weight.any():
            return "too broken up: between its gaps, only high rates could show"
        if spoken < _LEAST_SPEECH_SECONDS:
            others = "skipped, or " * bool(analysis.skipped) + "silence, noise, tones, fax or music"
            return f"too little speech: {spoken:.1f} of {received:.1f} s; the rest is {others}"
        if analysis.flicker_at is not None:
            at = analysis.flicker_at * step_seconds
            return f"the lowest bit flickers in the silence at {at:.1f} s, as hidden bits or an idle line would make it"
        if self._odd.any():
            at = self._blocks.starts[self._background.places[self._odd.argmax()]]
            return f"the {_BACKGROUND} at {at:.1f} s looks like embedding, but a steady sound can look so too"
        for family, rate in self._visible_rates.items():
            if rate is None:
                in_frames = self._codec.step_shape
                cause = "too little of the speech holds evidence" if in_frames else "noise hides the lowest bit"
                return f"even full-rate {label(family)} can't be ruled out: {cause}"
        return None

    @cached_property
    def _visible_rates(self) -> dict[str, float | None]:
        part, thresholds = self._speech.part, self._thresholds
        margin, frames = _VISIBLE_MARGIN * thresholds.stream, part.frames.sum()
        return {
            family: statistics.lowest_visible_rate(
                likelihood, thresholds.clean_rates[family], margin, thresholds.allowance_of(family) * frames
            )
            for family, likelihood in zip(self._families, part.likelihood.sum(0, dtype=float), strict=True)
            if thresholds.sees(family)
        }

    def _promised_rate(self, family: str, visible: float) -> float:
        """A model of samples reads even low rates too low, so what it can see takes a higher true rate."""
        if self._codec.step_shape:
            return visible
        return float(RATES.take(RATES.searchsorted(true_rate(visible, family, self._thresholds)), mode="clip"))

    def _ruled_out(self, analysed: float) -> str:
        tells_rate = self._analysis.scorer.scores_frames
        shown = [
            f"{label(family)} at a rate of {self._promised_rate(family, rate):.0%} or more"
            if rate and tells_rate
            else f"sign of {label(family)}"
            for family, rate in self._visible_rates.items()
        ]
        *others, last = (f"no {one}" for one in shown)
        words = f"{', '.join(others)}, and {last}" if others else last
        apart_from_speech = analysed - self._speech.part.frames.sum() * self._codec.frame_seconds
        if tells_rate and apart_from_speech >= _LEAST_SPEECH_SECONDS:
            words += f" (at full rate in the {apart_from_speech:.1f} s of {_BACKGROUND})"
        if unseen := [label(family) for family in self._families if not self._thresholds.sees(family)]:
            words += f" (but this preset can't rule out {' or '.join(unseen)})"
        return words

    @cached_property
    def outcome(self) -> Outcome:
        skipped, step_seconds = self._skipped_steps(), self._codec.step_seconds
        analysed = (self._analysis.steps - sum(skipped.values())) * step_seconds
        scores = [finding.score for finding in self.findings]
        if not scores and len(self._speech.part.places):
            scores = [round(max(self._speech.scores.values()), 2)]
        doubt = None if self.findings else self._doubt()
        return Outcome(
            findings=self.findings,
            notes=self._notes(),
            analysed=analysed,
            skipped={cause: steps * step_seconds for cause, steps in skipped.items()},
            score=max(scores, default=None),
            ruled_out=None if self.findings or doubt else self._ruled_out(analysed),
            doubt=doubt,
            preset=self._analysis.scorer.detector.folder.name,
        )
