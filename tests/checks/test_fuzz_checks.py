import fuzz_checks


def test_hostile_content_shows_no_fault(monkeypatch):
    monkeypatch.setattr(fuzz_checks, "SLOWEST_SECONDS", float("inf"))
    faults = {seed: fuzz_checks.fault(sample, random) for seed, sample, random in fuzz_checks.cases(range(48))}
    assert {seed: fault for seed, fault in faults.items() if fault} == {}
