import numpy as np

from keras_steg.training.sample_losses import false_bursts, with_burst_penalty


def test_a_burst_of_evidence_is_punished_in_a_cover_alone():
    evidence = np.full((3, 880, 1), -0.1, np.float32)
    evidence[1:, 500:520] = 4
    signed_rates = np.zeros_like(evidence)
    signed_rates[2] = -0.3
    calm, burst, embedded = false_bursts(signed_rates, evidence)
    assert burst > 5 and max(calm, embedded) < 0.001


def test_a_teachers_bursts_are_not_punished():
    own_and_taught = np.full((2, 800, 2), -0.1, np.float32)
    own_and_taught[0, 500:520, 0] = own_and_taught[1, 500:520, 1] = 4
    loss = with_burst_penalty(lambda *_: 1.0, 0.5, columns=1)
    own, teachers = loss(np.zeros((2, 800, 1), np.float32), own_and_taught)
    assert own > 3 and 1 <= teachers < 1.001
