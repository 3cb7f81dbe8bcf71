"""A real dask scheduler with two worker processes, and two TensorFlow workers, all on loopback."""

import json
import shlex
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, SAMPLES

from keras_steg import Detector

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and the workers' processes, which start in another folder."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=0, **options) as scheduler, distributed.Client(scheduler) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += [
            "--host=127.0.0.1",
            "--dashboard-address=127.0.0.1:0",
            "--no-dashboard",
            "--no-nanny",
            "--nthreads=1",
        ]
        workers = [subprocess.Popen(command, cwd=tmp_path_factory.mktemp("worker")) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_a_scan_equals_the_local_one(cluster, cli, write, tmp_path, monkeypatch, frames, stego_frames):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls").mkdir()
    shutil.copy(SAMPLES / "calls.pcap", "calls")
    for number in range(24):
        write(f"calls/{number}.g729", (stego_frames if number % 3 else frames)[7 * number :])
    write("calls/empty.g729", b"")
    local = cli("scan", "calls", "absent", "--jsonl", "--report", "local.html")
    assert cli("scan", "calls", "absent", "--jsonl", "--report", "remote.html", "--scheduler", cluster[0]) == local
    assert local[1].count('"verdict": "stego"') == 17
    assert (tmp_path / "remote.html").read_bytes() == (tmp_path / "local.html").read_bytes()


def test_a_data_set_equals_the_local_one_though_a_worker_is_killed(cluster, cli, corpus, tmp_path, monkeypatch):
    address, client, workers = cluster
    monkeypatch.chdir(tmp_path)
    options = ("--copies", 6, "--conditions", "noise,speed")

    def kill_one_at_work():
        deadline = time.monotonic() + 120
        while not (list(tmp_path.glob("remote/*.npz")) and all(client.processing().values())):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        workers[0].kill()

    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kill_one_at_work)
        assert cli("dataset", corpus, "remote", *options, "--scheduler", address)[0] == 0
        killed.result()
    assert cli("dataset", corpus, "local", *options, "--workers", 1)[0] == 0
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")


def test_a_scheduler_that_is_down_is_named(cli, monkeypatch):
    monkeypatch.setattr("keras_steg.workers._CONNECT_SECONDS", 0.3)
    address = f"tcp://127.0.0.1:{free_port()}"
    status, output, errors = cli("scan", SAMPLES / "calls.pcap", "--jsonl", "--scheduler", address)
    assert (status, output) == (1, "") and f"scheduler {address}: can't be reached" in errors


def test_two_workers_train_one_model(dataset, tmp_path, frames, stego_frames):
    # TensorFlow's workers listen on every interface, so they get a network that has only loopback.
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "bash", "-ec"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "ip link set lo up"]).returncode:
        pytest.skip("no network namespace can be made")
    command = [sys.executable, f"{ROOT}/experiments/train.py", f"--data={dataset}", "--run=.", "--methods=qim"]
    command += ["--distribute=workers", "--model=cmferm", '--arguments={"filters": 8, "embedding": 8}']
    command += ["--epochs=1", "--steps_per_epoch=60", "--batch_size=16", "--seconds=0.5", "--learning_rate=0.02"]
    script = "ip link set lo up"
    for number in range(2):
        config = {
            "cluster": {"worker": ["127.0.0.1:2000", "127.0.0.1:2001"]},
            "task": {"type": "worker", "index": number},
        }
        script += f"\nTF_CONFIG={shlex.quote(json.dumps(config))} {shlex.join(command)} > {number}.log & w{number}=$!"
    subprocess.run([*isolated, script + "\nwait $w0; wait $w1"], cwd=tmp_path, check=True, timeout=400)
    outputs = [(tmp_path / f"{number}.log").read_text() for number in range(2)]
    assert "val_loss" in outputs[0] and outputs[0] == outputs[1]  # the losses are averaged over both
    predict = Detector.from_preset(tmp_path / "preset").predict
    cover, stego = (predict(payload.reshape(-1, 100, 10))["qim"] for payload in (frames, stego_frames))
    assert (stego > cover).mean() > 0.9
