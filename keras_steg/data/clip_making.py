"""The cover and stego clips that one recording gives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keras_steg.codecs.catalogue import CODECS, FRAMES_PER_SECOND
from keras_steg.codecs.g729.tables import FRAME, SAMPLE_RATE
from keras_steg.data.conditions import Random, degrade, draw_conditions, surviving_frames
from keras_steg.data.corpus import SYNTHETIC_SECONDS, Source, stable_hash
from keras_steg.data.nonspeech import interrupt, synthesise
from keras_steg.data.recipe import Recipe
from keras_steg.data.shards import CARRIER, NOT_SPEECH, SPEECH, Clip
from keras_steg.embed import Scheme, embed
from keras_steg.formats.reading import read_payload
from keras_steg.formats.speech import read_speech

_SHORTEST_CLIP = 10  # frames


@dataclass(frozen=True)
class _Coded:
    payload: np.ndarray
    carriers: np.ndarray
    encoder: str


def _code(audio: np.ndarray, scheme: Scheme | None, recipe: Recipe, random: Random) -> _Coded:
    """`audio` is speech, or frames that another encoder made."""
    name, encoder = "given", None
    if audio.ndim == 1:
        name, encoder = CODECS[recipe.codec].draw_encoder(recipe.encoders, bool(scheme and scheme.steers), random)
    if scheme is None:
        cover = encoder(audio) if encoder else audio
        return _Coded(cover, np.zeros(len(cover), bool), name)
    embedding = embed(audio, scheme, encoder=encoder)
    return _Coded(embedding.payload, embedding.carriers, name)


def _clip(piece: np.ndarray, source: Source, scheme: Scheme | None, recipe: Recipe, random: Random) -> Clip:
    per_frame = CODECS[recipe.codec].steps_per_frame
    if source.coded:
        conditions, activity = [], np.zeros(len(piece), np.uint8)
    else:
        conditions = draw_conditions(recipe.conditions, random)
        piece, loud = degrade(piece, conditions, random)
        if "interruptions" in conditions:
            piece, loud = interrupt(piece, loud, random)
        activity = np.where(loud & (source.content == "speech"), SPEECH, NOT_SPEECH).astype(np.uint8)
    coded = _code(piece, scheme, recipe, random)
    payload, marks = coded.payload, np.repeat(activity, per_frame) | coded.carriers * np.uint8(CARRIER)
    if "loss" in conditions:
        kept = np.repeat(surviving_frames(len(activity), random), per_frame)
        payload, marks = payload[kept], marks[kept]
    row = {
        "talker": source.talker,
        "source": source.name,
        "content": source.content,
        "codec": recipe.codec,
        "encoder": coded.encoder,
        "conditions": "+".join(conditions) or "plain",
        "label": int(scheme is not None),
        "method": scheme.method if scheme else "cover",
        "rate": scheme.rate if scheme else 0.0,
        "key": scheme.key if scheme else 0,
    }
    return Clip(payload, marks, row)


def _schemes(source: Source, recipe: Recipe, random: Random) -> Iterator[Scheme | None]:
    """None stands for a cover. Frames that are already coded give one, and can't be steered."""
    yield from [None] * (1 if source.coded else recipe.covers)
    after_encoding = sorted({method for method in recipe.methods if not Scheme(method).steers})
    for method in after_encoding if source.coded else recipe.methods:
        for rate in recipe.rates if recipe.every_rate else [random.choice(recipe.rates)]:
            yield Scheme(method, float(rate), int(random.integers(2**31)), codec=recipe.codec)


def _pieces(recording: np.ndarray | None, recipe: Recipe, copy: int, random: Random) -> list[np.ndarray]:
    frames = round(recipe.clip_seconds * FRAMES_PER_SECOND)
    if recording is None:
        count = max(SYNTHETIC_SECONDS * SAMPLE_RATE // (frames * FRAME), 1)
        return [synthesise(frames * FRAME, random) for _ in range(count)]
    per_frame = 1 if recording.ndim == 2 else FRAME
    starts = range(random.integers(per_frame) if copy else 0, len(recording), frames * per_frame)
    pieces = (recording[start : start + frames * per_frame] for start in starts)
    return [piece for piece in pieces if len(piece) >= _SHORTEST_CLIP * per_frame]


def make_clips(source: Source, recipe: Recipe, copy: int) -> Iterator[Clip]:
    random = np.random.default_rng([recipe.seed, copy, stable_hash(source.name)])
    recording = None
    if source.path:
        recording = read_payload(source.path, "g729") if source.coded else read_speech(source.path)
    for piece in _pieces(recording, recipe, copy, random):
        for scheme in _schemes(source, recipe, random):
            yield _clip(piece, source, scheme, recipe, random)
