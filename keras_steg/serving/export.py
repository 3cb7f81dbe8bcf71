"""Writes a preset as the next version of a served model."""

from pathlib import Path

import keras
import tensorflow as tf

from keras_steg.atomic import staged
from keras_steg.errors import InputError
from keras_steg.presets.detector import Detector
from keras_steg.serving.contract import DEFAULT, DENSE, DETAILED, model_name
from keras_steg.serving.deployment import write_deployment
from keras_steg.serving.graph import ServedGraph
from keras_steg.serving.warmup import write_warmup
from keras_steg.training.preset import load_model


def export(preset: str | Path, folder: str | Path) -> Path:
    """Returns the new version's folder. The model is served under the name of `folder`."""
    folder, detector = Path(folder), Detector.from_preset(preset)
    name = model_name(folder)
    if not detector.thresholds.windows:
        raise InputError(f"preset {preset}: has no thresholds for windows; set them with `keras-steg calibrate`")
    model = load_model(preset)
    graph, strings = ServedGraph(model, detector), tf.TensorSpec([None], tf.string, "payload")
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(DEFAULT, graph.default, [strings])
    archive.add_endpoint(DETAILED, graph.detailed, [strings])
    archive.add_endpoint(DENSE, graph.dense, [graph.dense_spec])

    taken = [int(path.name) for path in folder.glob("[0-9]*") if path.name.isdecimal()]
    version = folder / str(max(taken, default=0) + 1)
    with staged(version) as draft:  # a rename, which fails rather than replace a version that appeared meanwhile
        archive.write_out(str(draft), verbose=False)
        write_warmup(draft, name, detector)
    write_deployment(folder, name)
    return version
