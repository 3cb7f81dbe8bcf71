"""Distillation: a student learns a trained model's evidence for each step."""

import keras
from keras import ops

from keras_steg.data.clips import Clips
from keras_steg.data.windows import EVIDENCE
from keras_steg.errors import InputError


def with_teacher(student: keras.Model, teacher: keras.Model, clips: Clips) -> keras.Model:
    """A model that shares the student's weights, and has the teacher's evidence beside its own."""
    own, theirs = (model.output if isinstance(model.output, dict) else {} for model in (student, teacher))
    taught = next((name for name in EVIDENCE if name in own and name in theirs), None)
    if taught is None or clips.marks is None:
        raise InputError("a teacher needs clips from `keras-steg dataset`, and two models that give `evidence`")
    frozen = keras.Model(teacher.input, theirs[taught], name="teacher")
    frozen.trainable = False  # as an argument, it wouldn't reach the layers
    outputs = {name: output for name, output in own.items() if name not in EVIDENCE}
    return keras.Model(student.input, outputs | {taught: ops.concatenate([own[taught], frozen(student.input)], -1)})
