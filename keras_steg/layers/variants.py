"""Joins the log-likelihood ratios of a family's variants."""

from collections.abc import Mapping

import numpy as np
from keras import ops

from keras_steg.data.labels import Families, variant_columns
from keras_steg.layers.backend import Tensor
from keras_steg.layers.tensors import column, constant, log_sum_exp, project

_NEVER = -1e9  # as a log chance


class Variants:
    """The last axis of a tensor holds as many numbers for each variant before joining as for each family after."""

    def __init__(self, families: Families, priors: Mapping[str, float]) -> None:
        """`priors` says how likely a variant is beforehand, against 1 for those that it doesn't name."""
        columns = variant_columns(families)
        self.count = len(columns)
        self._belongs = np.array([[own == family for family in families] for own, _ in columns])
        self._priors = np.array([priors.get(variant, 1.0) for _, variant in columns])
        self.shares = self._priors @ self._belongs / self._priors.sum()  # of the prior, by family

    def _members(self, x: Tensor) -> np.ndarray:
        """A matrix of zeros and ones that adds up the numbers of each family's variants, as `x` has them."""
        return np.kron(self._belongs, np.eye(x.shape[-1] // len(self._belongs)))

    def _priors_of(self, members: np.ndarray) -> np.ndarray:
        """One for each row of `_members`."""
        return self._priors.repeat(len(members) // self.count)

    def join(self, log_ratios: Tensor) -> Tensor:
        """A family's likelihood ratio is the mean of its variants', weighted by their priors."""
        members = self._members(log_ratios)
        priors = self._priors_of(members)[:, None]
        log_chances = np.where(members, np.log(priors / (priors * members).sum(0)), _NEVER)
        return log_sum_exp(column(log_ratios) + constant(log_chances), -2)

    def join_timelines(self, timelines: Tensor, sums: Tensor, frame_shares: Tensor) -> tuple[Tensor, Tensor]:
        """Timelines that add up to the joined `sums`, and those.

        One variant holds for the whole window, so frames can't be joined one by one. Instead each variant's timeline
        weighs as much as the window believes in it. That mix adds up to more than the joined sum, as it doesn't pay
        for having picked the variant after seeing the data. The frames share that cost.
        """
        members, joined = self._members(sums), self.join(sums)
        belief = ops.exp(sums - project(joined, members.T)) * constant(self._priors_of(members))
        belief /= project(belief, members @ members.T)  # so that it adds up to 1 in each family
        mixed = project(timelines * ops.expand_dims(belief, 1), members)
        cost = project(belief * sums, members) - joined
        return mixed - frame_shares * ops.expand_dims(cost, 1), joined
