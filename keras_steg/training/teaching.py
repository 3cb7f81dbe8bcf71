"""Distillation: a student learns a trained model's evidence for each step."""

import math

import keras
from keras import ops

from keras_steg.data.clips import Clips
from keras_steg.data.labels import variant_columns
from keras_steg.data.windows import EVIDENCE
from keras_steg.errors import InputError
from keras_steg.training.outputs import pooled_families


def _side_by_side(own: keras.KerasTensor, taught: keras.KerasTensor, name: str) -> keras.KerasTensor:
    """`[batch, steps, 2 * columns]`. Its layers have names, as automatic ones may be those of a stored student's."""
    in_columns = keras.layers.Reshape((-1, math.prod(own.shape[2:])), name=f"taught_{name}_columns")
    return keras.layers.Concatenate(name=f"taught_{name}")([in_columns(own), in_columns(taught)])


def with_teacher(student: keras.Model, teacher: keras.Model, clips: Clips) -> keras.Model:
    """A model that shares the student's weights, and has the teacher's evidence and speech beside its own."""
    studied, known = pooled_families(student), pooled_families(teacher)
    if not (studied and known) or clips.marks is None:
        raise InputError("a teacher needs clips from `keras-steg dataset`, and two models that give `evidence`")
    if unknown := [family for family in studied if family not in known]:
        raise InputError(f"the teacher has no output for {unknown[0]}")
    own, theirs = student.output, teacher.output
    if "variant_evidence" in own.keys() & theirs.keys() and set(variant_columns(studied)) <= set(
        variant_columns(known)
    ):
        taught, columns = "variant_evidence", [variant_columns(known).index(one) for one in variant_columns(studied)]
    else:
        taught, columns = "evidence", [list(known).index(family) for family in studied]
    chosen = keras.layers.Lambda(lambda evidence: ops.take(evidence, columns, -1), name="studied_columns")
    lessons = {taught: chosen(theirs[taught])}
    if "speech" in own.keys() & theirs.keys():
        lessons["speech"] = theirs["speech"]
    frozen = keras.Model(teacher.input, lessons, name="teacher")
    frozen.trainable = False  # as an argument, it wouldn't reach the layers
    given = frozen(student.input)
    outputs = {name: output for name, output in own.items() if name not in EVIDENCE}
    for name in lessons:
        outputs[name] = _side_by_side(own[name], given[name], name)
    return keras.Model(student.input, outputs)
