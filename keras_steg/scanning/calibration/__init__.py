"""Sets a preset's thresholds on clean streams. docs/architecture.md gives the rules in words."""

from collections.abc import Sequence
from dataclasses import replace

from keras_steg.checks.bursts import LOWEST_THRESHOLD
from keras_steg.checks.model.scoring import Scorer
from keras_steg.embed import METHODS
from keras_steg.presets.detector import Detector
from keras_steg.presets.thresholds import Thresholds
from keras_steg.scanning.calibration import probes
from keras_steg.scanning.calibration.limits import stream_thresholds
from keras_steg.scanning.calibration.pieces import CleanStream, cut_into_pieces
from keras_steg.scanning.calibration.single_windows import window_thresholds

__all__ = ["DEFAULT_FALSE_ALARM_RATE", "CleanStream", "calibrate"]

DEFAULT_FALSE_ALARM_RATE = 0.005


def calibrate(
    detector: Detector,
    streams: Sequence[CleanStream],
    false_alarm_rate: float = DEFAULT_FALSE_ALARM_RATE,
    settle: bool = False,
    earlier: Thresholds | None = None,
) -> Thresholds:
    """Thresholds for the detector's weights, whatever thresholds it has now.

    Args:
        settle: With too little audio, give cautious thresholds and the rate that they can show, in place of an error.
        earlier: Thresholds for the same weights. What they allow for music and silence, which the streams may lack,
            is never lowered.
    """
    scorer = Scorer(detector)
    scorer.silence_discounts = probes.silence_discounts(scorer, streams)
    for family, discount in earlier.silence_discounts.items() if earlier else ():
        scorer.silence_discounts[family] = max(discount, scorer.silence_discounts.get(family, 0))
    scorer.ignores_robbed_bits = probes.ignores_robbed_bits(scorer, streams)
    thresholds = stream_thresholds(cut_into_pieces(scorer, streams), scorer.families, false_alarm_rate, settle, earlier)
    margins = probes.background_margins(scorer, streams, thresholds)
    if earlier and earlier.background is not None:
        margins = earlier.background_margins
    payloads = [segment for stream in streams for segment in stream.segments]
    windows, silent_frame = window_thresholds(detector, payloads, false_alarm_rate)
    return replace(
        thresholds,
        burst=None if thresholds.burst is None else max(thresholds.burst, LOWEST_THRESHOLD[scorer.codec.step_name]),
        background_margins=margins,
        mimicked_by_tones=[name for name in scorer.families if name in METHODS and METHODS[name].mimicked_by_tones],
        windows=windows,
        silent_frame=max(silent_frame, earlier.silent_frame if earlier else 0),
        silence_discounts=scorer.silence_discounts,
        ignores_robbed_bits=scorer.ignores_robbed_bits,
        apparent_rates=probes.apparent_rates(scorer, streams),
    )
