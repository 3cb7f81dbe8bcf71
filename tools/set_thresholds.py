"""Set the thresholds of shipped presets again, without training.

The covers are made as the preset's own data set makes them, from its validation talkers. To those come the sounds that
mislead models most, of which there are too few to split: the real phone calls, noise and music. Run it where
`experiments/make_data.sh` has left `runs/corpus`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from keras_steg.data.clip_making import make_clips
from keras_steg.data.corpus import Source, find_sources, validation_talkers
from keras_steg.data.recipe import Recipe
from keras_steg.embed import methods_of
from keras_steg.presets.card import results_in_card, write_card
from keras_steg.presets.config import SHIPPED, PresetConfig, write_config
from keras_steg.presets.detector import MATCHING, Detector
from keras_steg.scanning.calibration import CleanStream, calibrate

_PROMPTS_AND_MUSIC = Path("runs/corpus")
_REAL_CALLS = "harper_"  # how their talkers' names begin
_DEGRADED_COPIES = 10  # of each validation talker's speech; of other sounds there is one
_DRAWS_FOR_BRIDGES = 16  # clean speech through a bridge looks most like matching, and a site may have no other calls
_SYNTHETIC_SECONDS = 1800
_SEED = 7  # not that of any training set


def _sources(data: Path, recipe: Recipe) -> list[Source]:
    speech = [data / "speech/train", data / "speech/unscripted", _PROMPTS_AND_MUSIC / "prompts"]
    speech += sorted(data.glob(f"{recipe.codec}-train-covers/*"))
    sources = find_sources(speech, [*sorted(data.glob("noise/*")), _PROMPTS_AND_MUSIC / "music"], recipe)
    unseen = {*recipe.hold_out, *validation_talkers((source.talker for source in sources), recipe.validation_share)}
    return [
        source
        for source in sources
        if source.talker in unseen or source.content != "speech" or source.talker.startswith(_REAL_CALLS)
    ]


def clean_streams(data: Path, config: PresetConfig) -> list[CleanStream]:
    trained_on = config.recipe["data"]
    plain = Recipe(
        codec=config.codec,
        methods=(next(method.name for method in methods_of(config.codec) if not method.steers),),  # its clips go unused
        encoders=tuple(trained_on["encoders"]),
        nonspeech_seconds=_SYNTHETIC_SECONDS,
        validation_share=trained_on["validation_share"],
        hold_out=tuple(trained_on["hold_out"]),
        seed=_SEED,
    )
    # A scan has a test of its own for renumbered packets, so no threshold needs to allow for them.
    conditions = [name for name in trained_on["conditions"] if name != "renumbering"]
    degraded = replace(plain, conditions=(*conditions, "interruptions"))
    sources, streams = _sources(data, plain), []
    sounds = [source.path for source in sources if source.path and source.content != "speech"]
    for source in sources:
        read_speech = source.content == "speech" and not source.talker.startswith(_REAL_CALLS)
        recipes = [plain] if source.coded else [plain, replace(degraded, covers=_DEGRADED_COPIES if read_speech else 1)]
        for copy, recipe in enumerate(recipes):
            covers = (clip for clip in make_clips(source, recipe, copy, sounds) if not clip.row["label"])
            streams += [CleanStream(source.talker, [clip.payload]) for clip in covers]
        if read_speech and MATCHING in config.outputs:
            clips = make_clips(source, replace(plain, conditions=("bridge",), covers=_DRAWS_FOR_BRIDGES), len(recipes))
            bridged = (clip for clip in clips if not clip.row["label"] and clip.row["conditions"] == "bridge")
            streams += [CleanStream(source.talker, [clip.payload]) for clip in bridged]
    return streams


def set_thresholds(detector: Detector, streams: list[CleanStream]) -> None:
    config = replace(detector.config, thresholds=calibrate(detector, streams))
    write_config(detector.folder, config)
    write_card(detector.folder, config, results_in_card(detector.folder))
    print(detector.folder.name, config.thresholds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the corpus folder")
    parser.add_argument("presets", nargs="+", metavar="PRESET")
    args = parser.parse_args()
    for name in args.presets:
        detector = Detector(SHIPPED / name)
        set_thresholds(detector, clean_streams(args.data, detector.config))


if __name__ == "__main__":
    main()
