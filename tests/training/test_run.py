import json
import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import keras
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import keras_steg
from keras_steg import Detector
from keras_steg.codecs import PCMU
from keras_steg.data import Clips
from keras_steg.data.batches import Batches
from keras_steg.errors import InputError
from keras_steg.models import build_cmferm, build_lookup_net
from keras_steg.models.codebook_branch import ALL_FAMILIES
from keras_steg.models.migration import build_as_stored
from keras_steg.presets import migration
from keras_steg.serving.export import export
from keras_steg.training.evaluate import evaluate
from keras_steg.training.fit import fit
from keras_steg.training.losses import choose_losses, distillation_loss
from keras_steg.training.preset import load_model
from keras_steg.training.run import _start_from, train
from keras_steg.training.settings import Settings
from keras_steg.training.teaching import with_teacher

PLUGIN = (ROOT / "docs/zoo.md").read_text().split("```python\n# my_model.py\n")[-1].split("```")[0]


@pytest.fixture(scope="module")
def clips(dataset):
    return Clips.from_dataset(dataset, "train"), Clips.from_dataset(dataset, "validation")


def script(name, *flags):
    return subprocess.run([sys.executable, ROOT / "experiments" / name, *flags], capture_output=True, text=True)


@pytest.mark.slow
def test_the_scripts_train_and_evaluate_the_docs_own_model(dataset, tmp_path, write, frames):
    flags = [f"--data={dataset}", f"--run={tmp_path}/run", f"--plugin={write('my_model.py', PLUGIN.encode())}"]
    done = script("train.py", *flags, "--model=mine", "--methods=qim", "--epochs=1", "--steps_per_epoch=150")
    assert done.returncode == 0, done.stderr
    assert list((tmp_path / "run/logs/train").glob("events.*"))
    assert keras_steg.scan(write("a.g729", frames), preset=tmp_path / "run/preset")[0]["verdict"] == "clean"
    assert Detector(tmp_path / "run/preset").outputs == ("stego", "qim")

    done = script(
        "evaluate.py", f"--data={dataset}", f"--preset={tmp_path}/run/preset", "--preset=g729", f"--out={tmp_path}"
    )
    assert done.returncode == 0, done.stderr
    results = pd.read_csv(tmp_path / "results.csv").query("method == 'qim' and rate == 1 and seconds == 1")
    assert len(results) == 2 and (results["equal_error"] >= 80).all()
    assert (tmp_path / "by-rate.png").stat().st_size and (tmp_path / "by-length.png").stat().st_size


@pytest.mark.slow
def test_an_interrupted_run_ends_with_the_same_weights(clips, tmp_path, monkeypatch):
    settings = Settings("cmferm", batch_size=4, seconds=(0.2,), epochs=2, steps_per_epoch=3)

    def weights(run):
        keras.utils.set_random_seed(0)
        fit(model := build_cmferm(filters=4, dropout=0), *clips, settings, tmp_path / run)
        return np.concatenate([values.ravel() for values in model.get_weights()])

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(keras.callbacks.TensorBoard, "on_epoch_end", interrupt)
        weights("resumed")
    assert (tmp_path / "resumed/checkpoint.weights.h5").exists()
    assert np.allclose(weights("resumed"), weights("whole"), atol=1e-6)


@pytest.mark.slow
def test_a_fixed_length_model_says_which_length_it_takes(clips, frames, tmp_path):
    from session import Session

    settings = Settings("fsm", seconds=(0.2,), batch_size=4, epochs=1, steps_per_epoch=2)
    preset = train(settings, *clips, tmp_path)
    with pytest.raises(InputError, match="exactly 20"):
        Detector.from_preset(preset).predict(frames[None, :30])
    with pytest.raises(InputError, match="other settings"):
        train(replace(settings, seed=1), *clips, tmp_path)
    served = Session(export(preset, tmp_path / "served")).run([frames[:count].tobytes() for count in (20, 19, 21)])
    assert served["status"].tolist() == [0, 5, 4]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["idc", "ss_qccn", "ccn", "ensemble"])
def test_svm_baselines_learn_and_store_plain_arrays(clips, tmp_path, name):
    preset = train(Settings(name, batch_size=200), *clips, tmp_path)
    rows = evaluate(preset, clips[0], [1.0]).set_index(["method", "rate"])
    assert rows["accuracy"]["pitch" if name == "ccn" else "qim", 1] > 75
    with pytest.raises(InputError, match="SVM baseline"):
        Detector.from_preset(preset)


def test_a_model_names_the_fields_that_the_files_lack(clips, tmp_path):
    with pytest.raises(InputError, match="cmferm needs fields that the files lack: P1 P2"):
        train(Settings("cmferm"), replace(clips[0], fields=("L1", "L2", "L3")), clips[1], tmp_path)


def test_a_teacher_teaches_nothing_on_covers():
    assert not float(distillation_loss(np.zeros((1, 2, 1), np.float32), np.float32([[[3, -2]] * 2]))[0])


def test_the_distillation_loss_is_least_at_the_teachers_evidence():
    signed_rates = np.float32([[[0.3], [-0.3]]])
    losses = [float(distillation_loss(signed_rates, np.float32([[[own, -2]] * 2]))[0]) for own in range(-4, 3)]
    assert np.argmin(losses) == 2


def test_a_student_learns_where_its_teacher_hears_speech(clips):
    teacher = build_lookup_net(2)
    teacher.get_layer("speech_out").bias.assign([-9])
    model = with_teacher(build_lookup_net(2), teacher, clips[0])
    loss = choose_losses(model, clips[0], taught=True)[0]["speech"]
    own_and_taught = model(clips[0].windows(100, 2))["speech"].numpy()
    losses = [float(np.mean(loss(None, own_and_taught + np.float32([own, 0])))) for own in (-12, -9, -6, 0)]
    assert np.argmin(losses) == 1


@pytest.mark.slow
def test_a_student_follows_its_teacher(clips, tmp_path):
    settings = Settings("lookup_net", batch_size=8, epochs=1, steps_per_epoch=60, learning_rate=0.03, window_weight=0)

    def evidence(belief):
        keras.utils.set_random_seed(0)
        student, teacher = build_lookup_net(width=8), build_lookup_net(width=2)
        teacher.get_layer("evidence_out").bias.assign([belief] * 3)
        fit(student, *clips, settings, tmp_path / str(belief), teacher)
        assert teacher.get_layer("evidence_out").bias.numpy().tolist() == [belief] * 3
        return student(clips[0].windows(100, 60))["evidence"].numpy()[..., :2].mean()  # that layer's families

    assert evidence(-5) + 1 < evidence(5)
    with pytest.raises(InputError, match="two models that give `evidence`"):
        fit(build_lookup_net(), *clips, settings, tmp_path, build_cmferm())


@pytest.mark.slow
@pytest.mark.parametrize(("student", "teacher"), [(True, True), (True, False), (False, True)])
def test_a_teacher_need_not_have_the_students_variants(clips, student, teacher):
    families = {True: ALL_FAMILIES, False: {family: [family] for family in ALL_FAMILIES}}
    model = with_teacher(
        *(build_lookup_net(2, families=families[variants]) for variants in (student, teacher)), clips[0]
    )
    losses, _ = choose_losses(model, clips[0], taught=True)
    windows, labels = Batches(clips[0], 0.1, 4, list(losses), 0.5, 0, ALL_FAMILIES)[0]
    name = "variant_evidence" if student and teacher else "evidence"
    assert losses[name] is distillation_loss and model(windows)[name].shape[-1] == 2 * labels[name].shape[-1]


@pytest.mark.slow
def test_fine_tuning_takes_its_arguments_from_the_preset(clips, tmp_path):
    settings = Settings("lookup_net", seconds=(0.1,), epochs=1, steps_per_epoch=1, start_from="g729-fast")
    tuned = train(replace(settings, learning_rate=1e-6), *clips, tmp_path)
    assert np.allclose(load_model(tuned).get_weights()[0], load_model("g729-fast").get_weights()[0], atol=1e-4)
    with pytest.raises(InputError, match="its model is lookup_net, not cmferm"):
        train(replace(settings, model="cmferm"), *clips, tmp_path / "other")


def test_a_model_with_more_features_starts_out_as_the_preset(speech):
    stored = migration._ARGUMENTS["residual_net"]
    narrow, wide = (build_as_stored("residual_net", stored | {"two_sided": more}) for more in (False, True))
    narrow.set_weights([np.random.default_rng(0).normal(0, 0.2, weight.shape) for weight in narrow.weights])
    windows = PCMU.encode(speech[8000:9600])[None]
    with patch("keras_steg.training.run.load_model", return_value=narrow):
        _start_from("narrow", wide)
    assert np.allclose(wide(windows)["stego"], narrow(windows)["stego"], rtol=1e-4)


def under_jax(code, *arguments):
    pytest.importorskip("jax")
    command = [sys.executable, "-c", f"import sys; sys.modules['tensorflow'] = None; {code}", *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | {"KERAS_BACKEND": "jax"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_jax_trains_without_tensorflow_which_then_writes_the_preset(dataset, clips, tmp_path):
    flags = [f"--data={dataset}", f"--run={tmp_path}", "--model=lookup_net", "--epochs=2", "--steps_per_epoch=60"]
    printed = under_jax("from keras_steg.cli.train import main; main()", *flags, "--learning_rate=0.01", "--xla")
    assert "Epoch 2/2" in printed and "KERAS_BACKEND=tensorflow" in printed
    trained = (tmp_path / "checkpoint.weights.h5").read_bytes()
    preset = train(Settings("lookup_net", epochs=2, steps_per_epoch=60, learning_rate=0.01, xla=True), *clips, tmp_path)
    assert (tmp_path / "checkpoint.weights.h5").read_bytes() == trained
    assert evaluate(preset, clips[0], [1.0]).set_index(["method", "rate"])["equal_error"]["qim", 1] > 90


@pytest.mark.slow
def test_the_default_scores_alike_under_jax(frames, tmp_path):
    np.save(tmp_path / "windows.npy", windows := frames[:900].reshape(3, 300, 10))
    code = "import numpy; from keras_steg.training.preset import load_model; "
    code += "print(load_model('g729').predict_on_batch(numpy.load(sys.argv[1]))['pitch'].tolist())"
    scores = json.loads(under_jax(code, tmp_path / "windows.npy"))
    assert scores == pytest.approx(Detector.from_preset("g729").predict(windows)["pitch"], abs=0.01)
