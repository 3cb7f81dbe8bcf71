"""Everything that decides a trained model's weights, apart from the data."""

from dataclasses import dataclass, field
from typing import Any

CALIBRATION_CLIPS = 6000
VALIDATION_BATCHES = 40


@dataclass(frozen=True)
class Settings:
    model: str = "excitation_net"
    arguments: dict[str, Any] = field(default_factory=dict)  # of the model's builder
    seconds: tuple[float, ...] = (1.0,)  # window lengths, which take turns
    batch_size: int = 64  # of the longest windows
    stego_share: float = 0.5
    epochs: int = 10
    steps_per_epoch: int = 500
    optimizer: str = "adam"  # or muon
    learning_rate: float = 2e-3
    decay: bool = True  # a short warm-up and a cosine decay, in place of a constant rate
    patience: int = 0  # epochs without a better validation loss after which the rate is cut; twice as many end the run
    weight_decay: float = 0.01
    window_weight: float | None = None  # of the loss on whole windows, beside that on each step; else the codec's
    start_from: str | None = None  # a preset of the same model, to fine-tune
    freeze: str | None = None  # a preset, often `start_from`; the layers that it has are not trained
    match_encoders: bool = True  # see `WindowParser`
    teacher: str | None = None  # a preset to distil
    cached_batches: int = 0  # if set, windows come from this many batches, whose fixed features are computed once
    xla: bool = False
    burst_penalty: float = 0.0  # for a model of samples: the weight of false bursts in covers
    distribute: str | None = None  # gpus or workers; each device then takes a batch in every step
    seed: int = 0
