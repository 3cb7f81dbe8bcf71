"""Which outputs a model gets and learns, by the methods in its data."""

import logging

import numpy as np
import pandas as pd
import pytest

from keras_steg.codecs import G729
from keras_steg.data import Clips, Recipe, build_dataset
from keras_steg.data.labels import families_of, in_variants
from keras_steg.data.windows import UNKNOWN, WindowParser
from keras_steg.embed import METHODS, Method, register_method
from keras_steg.errors import InputError
from keras_steg.models import build_cmferm, build_excitation_net, build_lookup_net
from keras_steg.models.g729_blocks import G729_FAMILIES, LSF_FIELDS, PITCH_FIELDS
from keras_steg.presets.detector import Detector
from keras_steg.serving.export import export
from keras_steg.training.losses import choose_losses, known_labels_loss
from keras_steg.training.outputs import kept_outputs
from keras_steg.training.preset import load_model
from keras_steg.training.run import train
from keras_steg.training.settings import Settings
from keras_steg.training.visibility import check_visible


@pytest.fixture
def folders(tmp_path, frames, stego_frames):
    def clips(name, stego=stego_frames):
        for folder, payload in (("cover", frames), ("stego", stego)):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / "1.g729").write_bytes(payload[:600].tobytes())
        return Clips.from_folders(tmp_path / "cover", {name: tmp_path / "stego"})

    return clips


def test_the_default_data_set_gives_its_columns_and_others_follow_them():
    assert families_of(Recipe().methods) == G729_FAMILIES
    found = families_of(["zeta", "pitch-parity+qim-search", "alpha"])
    assert list(found.items()) == [
        ("qim", ["qim"]),
        ("pitch", ["pitch-parity"]),
        ("alpha", ["alpha"]),
        ("zeta", ["zeta"]),
    ]


def test_a_variant_without_a_column_counts_as_the_first_of_its_family():
    methods = pd.Series(["cover", "pitch-parity", "qim-search+pitch"])
    assert in_variants(methods, G729_FAMILIES).tolist() == [[0, 0, 0], [0, 0, 1], [1, 1, 0]]
    assert in_variants(methods, {"pitch": ["pitch"]}).tolist() == [[0], [1], [1]]


@pytest.mark.parametrize(
    ("name", "output"),
    [("my-tool", "my-tool"), ("stego", "stego-method"), ("Huang's tool v1.2/é", "Huang_s_tool_v1_2")],
)
def test_a_folder_of_any_name_gets_an_output(folders, name, output):
    clips = folders(name)
    model = build_lookup_net(2, families=families_of(clips.methods))
    assert kept_outputs(model, clips)[:2] == ("stego", output) and list(choose_losses(model, clips)[0]) == [output]


@pytest.mark.slow
def test_a_model_without_that_output_learns_stego_and_names_a_family_only_if_there_is_one(folders, tmp_path):
    assert list(choose_losses(build_cmferm(), folders("other"))[0]) == ["stego"]
    assert kept_outputs(build_cmferm(), folders("other")) == ("stego", "other")
    two = Clips.from_folders(tmp_path / "cover", dict.fromkeys(("qim", "other"), tmp_path / "stego"))
    assert kept_outputs(build_cmferm(), two) == ("stego",)
    assert kept_outputs(build_cmferm(), folders("qim")) == ("stego", "qim", "pitch")


@pytest.mark.slow
def test_a_builder_without_families_gives_a_new_method_its_output(folders, tmp_path, frames):
    from session import Session

    clips, windows = folders("new"), frames[:40].reshape(2, 20, 10)
    preset = train(Settings("fsm", seconds=(0.2,), batch_size=4, epochs=1, steps_per_epoch=2), clips, clips, tmp_path)
    scores = Detector(preset).predict(windows)
    assert list(scores) == ["stego", "new"] and scores["stego"].all()
    served = Session(export(preset, tmp_path / "served")).run([window.tobytes() for window in windows])
    for others in (scores, load_model(preset)(windows), served):
        assert np.allclose(others["new"], scores["stego"], atol=1e-4)


def test_the_default_model_gives_a_new_family_a_stack_that_reads_the_pulses(frames):
    model = build_excitation_net(families={"qim": ["qim"], "new": ["new"]})
    assert set(model(frames[None, :20])) >= {"qim", "new"} and "pitch" not in model.output
    assert model.get_layer("family1_index_C2_3").input_dim == 16


@pytest.mark.slow
def test_the_default_model_has_only_the_families_of_its_data(folders, tmp_path, frames):
    clips = folders("new")
    preset = train(Settings(seconds=(0.1,), batch_size=4, epochs=1, steps_per_epoch=1), clips, clips, tmp_path / "run")
    assert set(Detector.from_preset(preset).predict(frames[None, :50])) == {"stego", "new", "rate"}


@pytest.mark.slow
def test_fine_tuning_adds_a_family_and_keeps_the_layers_that_fit(folders, tmp_path, frames):
    settings = Settings(
        "lookup_net", seconds=(0.1,), epochs=1, steps_per_epoch=1, learning_rate=1e-6, start_from="g729-fast"
    )
    clips = folders("a new-tool")
    tuned = train(settings, clips, clips, tmp_path / "run")
    assert set(Detector.from_preset(tuned).predict(frames[None, :50])) == {
        "stego",
        "qim",
        "pitch",
        "pulse",
        "gain",
        "a_new-tool",
        "rate",
    }
    assert np.allclose(*(load_model(one).get_layer("push").kernel for one in (tuned, "g729-fast")), atol=1e-4)


def test_files_that_differ_only_where_the_model_is_blind_are_refused(folders):
    check_visible(folders("other"), "model", LSF_FIELDS)
    with pytest.raises(InputError, match=r"cover and other are the same in every field that model reads \(P1 P2\)"):
        check_visible(folders("other"), "model", PITCH_FIELDS)


def test_a_method_that_changes_nothing_is_refused_although_conditions_make_all_clips_differ(corpus, tmp_path, request):
    request.addfinalizer(lambda: METHODS.pop("idle"))

    @register_method
    class Idle(Method):
        name, codecs = "idle", ("pcmu",)
        read = write = staticmethod(lambda steps, *_: steps)

    build_dataset([corpus], tmp_path, Recipe("pcmu", ("idle",), conditions=("level", "speed")), workers=1)
    with pytest.raises(InputError, match="cover and idle are the same in all samples"):
        check_visible(Clips.from_dataset(tmp_path), "model", ())


def test_one_invisible_method_among_others_is_a_warning(dataset, caplog):
    with caplog.at_level(logging.WARNING):
        check_visible(Clips.from_dataset(dataset), "model", LSF_FIELDS)
    assert "cover and pitch are the same" in caplog.text


def test_encoders_that_never_carry_a_family_are_left_out_of_its_loss(frames):
    rows = [("cover", "ours"), ("cover", "other"), ("pitch", "ours"), ("qim", "ours"), ("qim", "other")]
    manifest = pd.DataFrame(rows, columns=["method", "encoder"]).assign(length=10, offset=10 * np.arange(5), rate=1.0)
    clips = Clips(G729, manifest.assign(label=manifest["method"] != "cover"), frames[100:150])
    parser = WindowParser(clips, 10, match_encoders=True)
    windows, labels = parser.batch(60, np.random.default_rng(0), ["qim", "pitch"])
    clip_of = {payload.tobytes(): row for row, payload in enumerate(clips.payloads())}
    drawn = [clip_of[window.tobytes()] for window in windows]
    assert labels["qim"].tolist() == np.take([0, 0, 0, 1, 1], drawn).tolist()
    assert labels["pitch"].tolist() == np.take([0, UNKNOWN, 1, 0, UNKNOWN], drawn).tolist()
    losses = np.asarray(known_labels_loss(labels["pitch"], np.full(60, 3, np.float32)))
    assert np.array_equal(losses == 0, labels["pitch"] == UNKNOWN)
