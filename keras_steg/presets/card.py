"""The model card of a preset folder."""

import json
from pathlib import Path

from keras_steg.codecs import CODECS
from keras_steg.presets.config import CARD, PresetConfig

_RESULTS = "## Results"


def write_card(folder: Path, config: PresetConfig, results: str | None = None) -> None:
    codec, thresholds = CODECS[config.codec], config.thresholds
    shape = ", ".join(["batch", str(config.steps or "time"), *map(str, codec.step_shape)])
    reads = f" It reads the fields {', '.join(config.fields)}." if config.fields else ""
    sought = f"{', '.join(config.families)} embedding" if config.families else "the embedding that it was trained on"
    lines = [
        f"# {config.builder} for {codec.name}",
        f"Looks for {sought} in raw payloads, {codec.dtype} `[{shape}]`.{reads} "
        "A flag is evidence, not proof, and other ways of hiding data are out of its sight.",
        "## Thresholds",
        (
            f"A stream is flagged from a score of {thresholds.stream}, set for a false-alarm rate of "
            f"{100 * thresholds.false_alarm_rate:g} % on {thresholds.calibration.get('pieces')} clean pieces "
            f"from {thresholds.calibration.get('talkers')} talkers or streams that training didn't see."
            if thresholds
            else "None: an SVM baseline is evaluated, and doesn't scan."
        ),
        "## Training",
        *(f"{part.capitalize()}: `{json.dumps(recipe)}`" for part, recipe in config.recipe.items() if recipe),
        *([_RESULTS, results] if results else []),
    ]
    (folder / CARD).write_text("\n\n".join(lines) + "\n", encoding="utf-8")


def results_in_card(folder: Path) -> str | None:
    """The `results` that its card was written with."""
    return (folder / CARD).read_text(encoding="utf-8").partition(f"{_RESULTS}\n\n")[2].removesuffix("\n") or None
