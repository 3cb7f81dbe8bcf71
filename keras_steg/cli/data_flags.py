"""The absl flags that say where the clips are, for training and evaluation."""

from absl import app, flags

from keras_steg.data.clips import Clips

_DATA = flags.DEFINE_string("data", None, "A folder that `keras-steg dataset` wrote.")
_COVER = flags.DEFINE_string("cover", None, "In place of --data: a folder of cover files.")
_STEGO = flags.DEFINE_multi_string("stego", [], "With --cover: METHOD=FOLDER, such as qim=data/stego.")
_METHODS = flags.DEFINE_list("methods", [], "Use only the stego clips of these methods.")
_WHERE = flags.DEFINE_string("where", None, "Use only the manifest's rows that pass this pandas query.")


def load_clips(split: str | None) -> Clips:
    if _DATA.value and not _COVER.value:
        clips = Clips.from_dataset(_DATA.value, split)
    elif _COVER.value and not _DATA.value and _STEGO.value and all("=" in pair for pair in _STEGO.value):
        clips = Clips.from_folders(_COVER.value, dict(pair.split("=", 1) for pair in _STEGO.value), split)
    else:
        raise app.UsageError("give either --data, or --cover and --stego METHOD=FOLDER", exitcode=2)
    if _METHODS.value:
        clips = clips.query(f"method in {['cover', *_METHODS.value]}")
    return clips.query(_WHERE.value) if _WHERE.value else clips
