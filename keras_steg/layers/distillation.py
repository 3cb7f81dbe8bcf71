"""A student that learns from a teacher while both train."""

import keras
from keras import ops

from keras_steg.layers.backend import Tensor
from keras_steg.layers.tensors import serializable


@serializable
class Distillation(keras.layers.Layer):
    """Passes the student's log-odds on. In training, adds its cross-entropy with the teacher's to the loss."""

    def call(self, student: Tensor, teacher: Tensor, training: bool = False) -> Tensor:
        if training:
            soft_labels = ops.stop_gradient(ops.sigmoid(teacher))
            self.add_loss(ops.mean(ops.binary_crossentropy(soft_labels, student, from_logits=True)))
        return ops.copy(student)
