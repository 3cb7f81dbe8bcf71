import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics

from keras_steg.training.figures import figures, roc_curve


def of(cover, stego, talkers=None):
    scores = np.concatenate([cover, stego])
    talkers = np.zeros(len(scores)) if talkers is None else talkers
    return figures(scores, np.arange(len(scores)) >= len(cover), talkers)


def test_figures_that_can_be_counted_by_hand():
    found = of(np.arange(10) - 6.5, np.arange(10) - 0.5)
    assert [found[name] for name in ("recall", "specificity", "accuracy", "equal_error")] == [90, 70, 80, 80]
    assert (found["auc"], found["detection"]) == (0.92, 60)
    assert np.isnan(found["auc_low"]) and np.isnan(found["auc_high"])


def test_equal_scores_are_at_chance():
    found = of(np.zeros(10), np.zeros(10))
    assert (found["equal_error"], found["auc"], found["detection"], found["accuracy"]) == (50, 0.5, 0, 50)


def test_the_curve_and_its_area_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    is_stego = random.random(3000) < 0.3
    scores = random.normal(2 * is_stego).round(1)  # with many ties
    false_alarms, hits, _ = metrics.roc_curve(is_stego, scores, drop_intermediate=False)
    assert np.allclose(roc_curve(scores, is_stego), (false_alarms, hits))
    found = figures(scores, is_stego, np.zeros(3000))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(is_stego, scores), abs=1e-4)
    assert found["detection"] == pytest.approx(100 * hits[false_alarms <= 0.01].max(), abs=0.06)


@pytest.mark.slow
def test_intervals_cover_the_true_figure_when_talkers_differ():
    """A talker's stego windows share an offset. Resampling windows, and not talkers, gives too narrow an interval."""
    random, talkers = np.random.default_rng(0), np.tile(np.arange(30).repeat(10), 2)
    true_auc, covered = norm.cdf(1 / np.sqrt(3)), {"talkers": 0, "windows": 0}
    for _ in range(60):
        cover, stego = random.normal(size=300), random.normal(1 + random.normal(size=30).repeat(10))
        for unit, names in (("talkers", talkers), ("windows", np.arange(600))):
            found = of(cover, stego, names)
            covered[unit] += found["auc_low"] <= true_auc <= found["auc_high"]
    assert covered["talkers"] >= 53 and covered["windows"] <= 48
