"""How well scores tell stego windows from covers, and how sure that is.

Windows of one talker are alike, so an interval comes from resampling whole talkers, with their covers and their stego
windows together (a cluster bootstrap with percentile intervals).
"""

import numpy as np
import pandas as pd

FALSE_ALARM_RATE = 0.01  # at which `detection` is read
CONFIDENCE = 0.95
RESAMPLINGS = 1000
_NUMBERS_AT_A_TIME = 500_000  # of resampled curves
DIGITS = {"accuracy": 1, "equal_error": 1, "auc": 4, "detection": 1}  # the figures that get an interval


class Ranking:
    """Windows from the highest score to the lowest. A row of `weights` says how often each of them counts."""

    def __init__(self, scores: np.ndarray, is_stego: np.ndarray) -> None:
        self.order = np.argsort(-scores, kind="stable")
        ranked, self._is_stego = scores[self.order], is_stego[self.order]
        self._last_of_ties = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
        self._point_at_0 = np.count_nonzero(ranked[self._last_of_ties] > 0)

    def curves(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """ROC curves, as the shares of false alarms and of hits, `[rows, points]` from 0 to 1."""

        def flagged_share(counted: np.ndarray) -> np.ndarray:
            flagged = np.pad(np.cumsum(weights * counted, 1)[:, self._last_of_ties], ((0, 0), (1, 0)))
            return flagged / flagged[:, -1:]

        return flagged_share(~self._is_stego), flagged_share(self._is_stego)

    def figures(self, weights: np.ndarray) -> pd.DataFrame:
        """A row for each row of weights that leaves both covers and stego windows. In percent, apart from `auc`."""
        both_kinds = weights[:, self._is_stego].any(1) & weights[:, ~self._is_stego].any(1)
        false_alarms, hits = self.curves(weights[both_kinds])
        balanced = 50 * (hits + 1 - false_alarms)
        even = np.abs(false_alarms - (1 - hits)).argmin(1)
        return pd.DataFrame(
            {
                "accuracy": balanced[:, self._point_at_0],
                "recall": 100 * hits[:, self._point_at_0],
                "specificity": 100 * (1 - false_alarms[:, self._point_at_0]),
                "equal_error": balanced[np.arange(len(even)), even],
                "auc": np.trapezoid(hits, false_alarms),
                "detection": 100 * np.where(false_alarms <= FALSE_ALARM_RATE, hits, 0).max(1),
            }
        )


def roc_curve(scores: np.ndarray, is_stego: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of false alarms and of hits at every threshold."""
    false_alarms, hits = Ranking(scores, is_stego).curves(np.ones((1, len(scores))))
    return false_alarms[0], hits[0]


def figures(scores: np.ndarray, is_stego: np.ndarray, talkers: np.ndarray) -> dict[str, float]:
    """The figures of `Ranking`, and for some the interval from `NAME_low` to `NAME_high`: NaN for a single talker."""
    ranking = Ranking(scores, is_stego)
    measured = ranking.figures(np.ones((1, len(scores)))).iloc[0]
    found = {name: round(value, DIGITS.get(name, 1)) for name, value in measured.items()}

    talker_of, distinct = pd.factorize(talkers[ranking.order])
    ends = pd.DataFrame(np.nan, range(2), list(DIGITS))
    if (count := len(distinct)) > 1:
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLINGS)
        batches = np.array_split(draws, min(RESAMPLINGS * len(scores) // _NUMBERS_AT_A_TIME + 1, RESAMPLINGS))
        resampled = pd.concat(ranking.figures(batch[:, talker_of]) for batch in batches)
        ends = resampled.quantile([(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    for name, digits in DIGITS.items():
        found[f"{name}_low"], found[f"{name}_high"] = ends[name].round(digits)
    return found
