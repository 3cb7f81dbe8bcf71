"""Everything that decides a data set's bytes, apart from the audio."""

from dataclasses import dataclass

from keras_steg.codecs import CODECS
from keras_steg.codecs.g729.definition import ENCODER_WEIGHTS
from keras_steg.embed import Scheme, methods_of
from keras_steg.errors import InputError

ENCODERS = tuple(ENCODER_WEIGHTS)  # a codec with only one ignores them
CONDITIONS = (
    "speed", "room", "filter", "noise", "level", "dither", "g711", "tandem", "loss", "interruptions",
    "lossy", "clipping", "coarse", "robbed", "concealment", "reordering", "gate", "chiptune", "suppression", "bridge",
    "ambience", "renumbering", "crackle",
)  # fmt: skip
EXTRA_CONDITIONS = ("amr",)  # not among `all`, as it needs the program SoX


@dataclass(frozen=True)
class Recipe:
    codec: str = "g729"
    methods: tuple[str, ...] = ()  # by default, the codec's methods that say `by_default`
    rates: tuple[float, ...] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)
    every_rate: bool = False  # a stego clip for each rate, not for one drawn from them
    covers: int = 1  # for each piece of audio
    copies: int = 1  # passes over the audio, each cut, degraded and embedded anew
    clip_seconds: float = 10.0
    encoders: tuple[str, ...] = ("annex-a",)
    conditions: tuple[str, ...] = ()
    nonspeech_seconds: float = 0.0  # of synthetic silence, noise, tones, modems and music in each pass
    validation_share: float = 0.15
    hold_out: tuple[str, ...] = ()  # talkers that go to validation in any case
    seed: int = 0

    def __post_init__(self) -> None:
        for kind, given, known in (
            ("codec", (self.codec,), tuple(CODECS)),
            ("encoder", self.encoders, ENCODERS),
            ("condition", self.conditions, CONDITIONS + EXTRA_CONDITIONS),
        ):
            if unknown := set(given) - set(known):
                raise InputError(f"unknown {kind} {min(unknown)!r}: use {', '.join(known)}")
        if not self.methods:
            defaults = tuple(method.name for method in methods_of(self.codec) if method.by_default)
            object.__setattr__(self, "methods", defaults)
        if not self.methods:
            raise InputError(f"no method is known for {self.codec}: give the --plugin that adds one")
        for method in self.methods:
            Scheme(method, codec=self.codec)
        if wrong := [rate for rate in self.rates if not 0 < rate <= 1]:
            raise InputError(f"the rate must be above 0 and at most 1, not {wrong[0]}")
        if min(self.copies, self.covers, len(self.rates), len(self.encoders)) < 1 or self.seed < 0:
            raise InputError("expected at least one copy, cover, rate and encoder, and a seed of 0 or more")
        if self.clip_seconds < 0.1 or not 0 <= self.validation_share <= 1:
            raise InputError("expected clips of 0.1 s or more, and a validation share from 0 to 1")
