"""What a preset's scores are held against. A field that is added needs a default, so that stored presets still load."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Thresholds:
    stream: float  # on a whole stream's score
    false_alarm_rate: float  # for each stream or window, that the thresholds were set for
    clean_rates: dict[str, float]  # by method: the embedding rate that a clean talker can seem to have
    windows: dict[str, float] = field(default_factory=dict)  # on `predict`'s `stego`, by length in seconds
    calibration: dict[str, Any] = field(default_factory=dict)  # what they were measured on
    allowance: float = 0.0  # of evidence for each frame at full rate: the bias that noise can give a clean stream
