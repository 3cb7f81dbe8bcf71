import numpy as np
import pytest

from keras_steg.codecs.g729 import layout
from keras_steg.data import Clips, make_dataset
from keras_steg.errors import InputError
from keras_steg.formats.files.codewords import format_codewords


def test_the_pipeline_gives_balanced_windows_of_the_right_clips(dataset):
    clips = Clips.from_dataset(dataset, "train")
    batches = make_dataset(clips, (1.0, 0.5), 8, ["stego", "qim", "evidence"], with_fields=True)
    for (inputs, labels), shape in zip(batches.take(2).as_numpy_iterator(), [(8, 100, 10), (16, 50, 10)], strict=True):
        assert inputs["frames"].shape == shape and labels["stego"].mean() == 0.5
        assert np.array_equal(inputs["fields"], layout.unpack(inputs["frames"]))
        assert np.array_equal(labels["evidence"][..., 0].any(1), labels["qim"])
        for window, stego, qim in zip(inputs["frames"], labels["stego"], labels["qim"], strict=True):
            method = "qim" if qim else "pitch" if stego else "cover"
            own = clips.where(clips.manifest["method"] == method).payloads()
            assert any(window.tobytes() in payload.tobytes() for payload in own)


def test_the_pipeline_resumes_at_any_batch(dataset):
    clips = Clips.from_dataset(dataset)
    first, second = (windows for windows, _ in make_dataset(clips, batch_size=4).take(2))
    assert np.array_equal(next(iter(make_dataset(clips, batch_size=4, first_batch=1)))[0], second)
    assert not np.array_equal(first, second)


def test_the_pipeline_checks_the_bitstream(dataset):
    clips = Clips.from_dataset(dataset)
    with pytest.raises(InputError, match="as long as a window of 9 s"):
        make_dataset(clips, 9)
    clips.payload[::50] = 0
    with pytest.raises(InputError, match=r"a\.wav: a frame fails its parity check"):
        make_dataset(clips)


def test_a_query_picks_clips_and_is_recorded(dataset):
    clips = Clips.from_dataset(dataset)
    chosen = clips.query("method == 'qim' and rate < 1")
    assert set(chosen.manifest["rate"]) == {0.5} and chosen.recipe["where"] == ["method == 'qim' and rate < 1"]
    for condition, message in (("speaker == 1", "not a condition on .*talker"), ("rate > 1", "no clip passes")):
        with pytest.raises(InputError, match=message):
            clips.query(condition)


def test_a_users_own_folders(tmp_path, frames, stego_frames):
    for name, payload in (("cover", frames), ("stego", stego_frames)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.g729").write_bytes(payload[:200].tobytes())
        (tmp_path / name / "2.g729a").write_bytes(format_codewords(payload[200:400], 15))
    clips = Clips.from_folders(tmp_path / "cover", {"qim": tmp_path / "stego"})
    assert np.array_equal(clips.payload, np.concatenate([frames[:400], stego_frames[:400]]))
    assert clips.manifest.groupby("split")["label"].sum().tolist() == [1, 1]
    assert next(iter(make_dataset(clips, batch_size=4)))[0].shape == (4, 100, 10)
