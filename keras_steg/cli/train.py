"""Train a model and write it as a preset. Run it again with the same flags to resume."""

import json
import sys
from dataclasses import fields
from typing import Any

from absl import app, flags, logging

from keras_steg.cli.data_flags import load_clips, run_script
from keras_steg.training.settings import CALIBRATION_CLIPS, Settings

_DEFAULT = Settings()
flags.DEFINE_string("run", None, "The folder for checkpoints, TensorBoard logs and the preset.", required=True)
flags.DEFINE_string("model", _DEFAULT.model, "A name in keras_steg.models.ARCHITECTURES.")
flags.DEFINE_string("arguments", "{}", "The builder's arguments, as JSON.")
flags.DEFINE_list("seconds", "1", "Window lengths, which take turns.")
flags.DEFINE_integer("batch_size", _DEFAULT.batch_size, "For the longest windows; shorter ones get more.", 2)
flags.DEFINE_float("stego_share", _DEFAULT.stego_share, "Of each batch.", 0, 1)
flags.DEFINE_integer("epochs", _DEFAULT.epochs, "A checkpoint is written after each.", 1)
flags.DEFINE_integer("steps_per_epoch", _DEFAULT.steps_per_epoch, "Batches in an epoch.", 1)
flags.DEFINE_enum("optimizer", _DEFAULT.optimizer, ["adam", "muon"], "Both with decoupled weight decay.")
flags.DEFINE_float("learning_rate", _DEFAULT.learning_rate, "At its peak.")
flags.DEFINE_bool("decay", _DEFAULT.decay, "Warm the rate up, then decay it as a cosine.")
flags.DEFINE_integer(
    "patience",
    _DEFAULT.patience,
    "In place of the decay: cut the rate after this many epochs without a better validation loss, and stop after "
    "twice as many. --epochs is then the most.",
    0,
)
flags.DEFINE_float("weight_decay", _DEFAULT.weight_decay, "For each unit of learning rate.")
flags.DEFINE_float("window_weight", None, "Of the loss on whole windows, for a model that also learns each step.", 0)
flags.DEFINE_string("start_from", None, "A preset of the same model, to fine-tune.")
flags.DEFINE_string("freeze", None, "A preset, often that of --start_from. The layers that it has are not trained.")
flags.DEFINE_bool(
    "match_encoders", _DEFAULT.match_encoders, "Leave out of a family's loss the encoders whose clips never carry it."
)
flags.DEFINE_string("teacher", None, "A preset whose evidence for each frame the model learns.")
flags.DEFINE_integer(
    "cached_batches",
    _DEFAULT.cached_batches,
    "Draw all windows from this many batches, and keep in memory what the layers that don't learn make of them.",
    0,
)
flags.DEFINE_bool("xla", _DEFAULT.xla, "Compile the training step with XLA.")
flags.DEFINE_float("burst_penalty", _DEFAULT.burst_penalty, "For samples: the weight of false bursts in covers.", 0)
flags.DEFINE_enum("distribute", None, ["gpus", "workers"], "Use this host's GPUs, or the workers in TF_CONFIG.")
flags.DEFINE_integer("seed", _DEFAULT.seed, "Of the first weights and the batches.", 0)
flags.DEFINE_integer("calibration_clips", CALIBRATION_CLIPS, "The most validation covers that set the thresholds.", 1)


def _run() -> None:
    logging.set_verbosity(logging.WARNING)
    given: dict[str, Any] = {field.name: flags.FLAGS[field.name].value for field in fields(Settings)}
    try:
        given |= {"arguments": json.loads(given["arguments"]), "seconds": tuple(map(float, given["seconds"]))}
    except ValueError as error:
        raise app.UsageError(f"--arguments takes JSON, and --seconds numbers: {error}", exitcode=2) from None
    clips = load_clips("train"), load_clips("validation")
    from keras_steg.training.run import train  # TensorFlow, once the flags are known to be right

    written = train(Settings(**given), *clips, flags.FLAGS.run, flags.FLAGS.calibration_clips)
    print(f"Wrote {written}")
    if written.is_file():
        print("To write the preset, run the same command with KERAS_BACKEND=tensorflow.")


def main() -> None:
    run_script("train", sys.modules[__name__], _run)
