import numpy as np

from keras_steg.training.sample_losses import false_bursts, with_burst_penalty


def test_a_burst_of_evidence_is_punished_in_a_cover_alone():
    evidence = np.full((3, 880, 1), -0.1, np.float32)
    evidence[1:, 500:520] = 4
    signed_rates = np.zeros_like(evidence)
    signed_rates[2] = -0.3
    calm, burst, embedded = false_bursts(signed_rates, evidence)
    assert burst > 5 and max(calm, embedded) < 0.001


def test_a_teacher_is_followed_in_covers_too():
    teachers = np.full((3, 800, 1), -0.3, np.float32)
    own = teachers + np.float32([-0.1, 0, 0.1])[:, None, None]
    losses = with_burst_penalty(0.3, taught=True)(np.zeros_like(own), np.concatenate([own, teachers], -1))
    assert np.argmin(losses) == 1
