import keras
import numpy as np
import pytest

from keras_steg.models.habits import LogOddsModel

LOG_ODDS, LABELS = np.float32([[-2], [0.2], [0.3], [3], [-0.1]]), np.array([0, 1, 1, 0, 0])
CROSS_ENTROPY = np.mean(np.logaddexp(0, (1 - 2 * LABELS) * LOG_ODDS[:, 0]))


def passing_on(named=True):
    given = keras.Input((1,))
    same = keras.layers.Dense(1, kernel_initializer="ones")(given)
    return LogOddsModel(given, {"stego": same[:, 0], "qim": -same[:, 0]} if named else same)


@pytest.mark.slow
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("labels", [LABELS, LABELS[:, None]], ids=["flat", "column"])
@pytest.mark.parametrize("loss", ["binary_crossentropy", keras.losses.BinaryCrossentropy()], ids=["name", "object"])
def test_the_usual_losses_and_metrics_are_taken_on_log_odds(named, labels, loss):
    model = passing_on(named)
    model.compile("adam", loss, metrics=["accuracy", "auc"])
    results = model.evaluate(LOG_ODDS, labels, return_dict=True, verbose=0)
    assert [results[name] for name in ("loss", "accuracy", "auc")] == pytest.approx([CROSS_ENTROPY, 0.8, 2 / 3])


@pytest.mark.parametrize("metrics", [["accuracy"], {"stego": ["accuracy"], "qim": ["accuracy"]}])
def test_dicts_name_other_outputs(metrics):
    model, loss = passing_on(), keras.losses.BinaryCrossentropy(from_logits=True)
    model.compile("adam", {"stego": loss, "qim": loss}, metrics=metrics)
    results = model.evaluate(LOG_ODDS, {"stego": LABELS, "qim": LABELS}, return_dict=True, verbose=0)
    assert [results["stego_accuracy"], results["qim_accuracy"]] == pytest.approx([0.8, 0.2])


def test_metrics_may_be_for_fewer_outputs_than_the_losses():
    model = passing_on()
    model.compile("adam", {"stego": "bce", "qim": "bce"}, metrics={"qim": ["accuracy"]})
    results = model.evaluate(LOG_ODDS, {"stego": LABELS, "qim": LABELS}, return_dict=True, verbose=0)
    assert results["qim_accuracy"] == pytest.approx(0.2)


def test_a_compiled_model_is_saved_and_goes_on_training(tmp_path):
    model = passing_on()
    model.compile("adam", "bce", metrics=["accuracy"])
    model.fit(LOG_ODDS, LABELS, class_weight={0: 1.0, 1: 2.0}, verbose=0)
    model.save(tmp_path / "model.keras")
    history = keras.saving.load_model(tmp_path / "model.keras").fit(LOG_ODDS, LABELS, verbose=0).history
    assert history["accuracy"] == pytest.approx([0.8])
