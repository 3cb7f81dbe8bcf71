"""Joins the log-likelihood ratios of a family's variants, each of which is as likely as any other."""

import numpy as np
from keras import ops

from keras_steg.data.labels import Families, variant_columns
from keras_steg.layers.backend import Tensor
from keras_steg.layers.tensors import column, constant, log_sum_exp, project

_NEVER = -1e9  # as a log chance


class Variants:
    """The last axis of a tensor holds as many numbers for each variant before joining as for each family after."""

    def __init__(self, families: Families) -> None:
        columns = variant_columns(families)
        self.count = len(columns)
        self._belongs = np.array([[own == family for family in families] for own, _ in columns])
        self.shares = self._belongs.mean(0)  # of the variants, by family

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
