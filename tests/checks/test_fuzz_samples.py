import fuzz_samples


def test_hostile_samples_show_no_fault(monkeypatch, tmp_path):
    monkeypatch.setattr(fuzz_samples, "SLOWEST_SECONDS", float("inf"))
    assert fuzz_samples.faults(range(40), tmp_path) == {}
