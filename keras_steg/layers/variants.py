"""Joins the log-likelihood ratios of a method's variants, each of which is as likely as any other."""

from collections.abc import Sequence

import numpy as np
from keras import ops

from keras_steg.embed import families
from keras_steg.layers.backend import Tensor
from keras_steg.layers.tensors import column, constant, log_sum_exp, project

_NEVER = -1e9  # as a log chance


class Variants:
    """The last axis of a tensor holds as many numbers for each variant before joining as for each method after."""

    def __init__(self, names: Sequence[str]) -> None:
        self.methods = tuple(dict.fromkeys(families(name)[0] for name in names))
        self._belongs = np.array([[families(name) == [method] for method in self.methods] for name in names])
        self.shares = self._belongs.mean(0)  # of the variants, by method

    def _members(self, x: Tensor) -> np.ndarray:
        return np.kron(self._belongs, np.eye(x.shape[-1] // len(self._belongs)))

    def join(self, log_ratios: Tensor) -> Tensor:
        members = self._members(log_ratios)
        return log_sum_exp(column(log_ratios) + constant(np.where(members, -np.log(members.sum(0)), _NEVER)), -2)

    def join_timelines(self, timelines: Tensor, sums: Tensor, frame_shares: Tensor) -> tuple[Tensor, Tensor]:
        """Timelines that add up to the joined `sums`, and those.

        Each variant weighs as much as the whole window believes in it, and the frames share the cost of that choice.
        """
        members, joined = self._members(sums), self.join(sums)
        belief = ops.exp(sums - project(joined, members.T))
        belief /= project(belief, members @ members.T)
        cost = ops.expand_dims(project(belief * sums, members) - joined, 1)
        return project(timelines * ops.expand_dims(belief, 1), members) - frame_shares * cost, joined
