"""Many small files are shared out among processes."""

import pytest
from conftest import records

from keras_steg.cli import spreading


@pytest.fixture
def folder(tmp_path, write, frames, stego_frames):
    for number in range(6):
        write(f"{number}.g729", (stego_frames if number == 4 else frames)[100 * number :][:400])
    write("notes.txt", b"no audio")
    return tmp_path


@pytest.fixture
def spread_jobs(monkeypatch):
    """The jobs that went to other processes, once a few files are enough for that."""
    seen, in_processes = [], spreading._in_processes
    monkeypatch.setattr(spreading, "process_count", lambda: 2)
    monkeypatch.setattr(spreading, "_FEWEST_FILES", 5)
    monkeypatch.setattr(spreading, "_FILES_IN_A_JOB", 2)
    monkeypatch.setattr(spreading, "_in_processes", lambda scan, jobs: seen.extend(jobs) or in_processes(scan, jobs))
    return seen


@pytest.mark.slow
def test_processes_give_the_records_of_one_in_the_same_order(cli, folder, spread_jobs):
    one_by_one = [record for path in sorted(folder.iterdir()) for record in records(cli("scan", "--jsonl", path)[1])]
    assert not spread_jobs
    assert records(cli("scan", "--jsonl", folder)[1]) == one_by_one
    assert len(spread_jobs) == 4
    assert [record["verdict"] for record in one_by_one] == [*["clean"] * 4, "stego", "clean", "error"]


def test_saving_keeps_the_files_in_one_process(cli, folder, spread_jobs, tmp_path_factory):
    cli("scan", folder, "--save", saved := tmp_path_factory.mktemp("out") / "saved")
    assert list(saved.iterdir()) and not spread_jobs


def test_few_or_large_files_stay_in_one_process(monkeypatch):
    monkeypatch.setattr(spreading, "process_count", lambda: 4)
    assert spreading.gains_from_processes([10_000] * 5000)
    assert not spreading.gains_from_processes([10_000] * 50)
    assert not spreading.gains_from_processes([10**7] * 5000)
