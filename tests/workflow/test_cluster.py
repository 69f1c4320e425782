import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ncd.core import dask as cluster
from ncd.core.store import Cache
from ncd.errors import NcdError
from tests.running import contents, entries, error_line, stage, wipe

LOOPBACK_ONLY = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition):
    for _ in range(20_000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


@pytest.fixture
def two_workers(project, tmp_path):
    """The scheduler's address and the workers' processes. Their folder is not the stages'."""
    distributed = pytest.importorskip("distributed")
    started = []

    def start(program, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK_ONLY, *options]
        environment = project.environment | {"PYTHONPATH": str(project.root)}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment))

    try:
        card = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=200)
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_shards_and_features(project, finished_project, two_workers):
    address, workers = two_workers
    for entry in [*entries(project, "decode"), *entries(project, "flow"), *entries(project, "embed")[:3]]:
        entry.unlink()
    wipe(project, "data/decode", "data/flow", "data/shards", "data/embed")
    # With no ffmpeg on its own path, the stage can succeed only through the workers.
    remote = {"NCD_CLUSTER": address, "PATH": ""}
    with ThreadPoolExecutor(1) as background:
        decoding = background.submit(stage, project, "decode", **remote)
        wait_until(lambda: entries(project, "decode") or decoding.done())
        workers[0].kill()
        assert len(entries(project, "decode")) < 90
        assert "90 computed" in decoding.result().stdout
    assert "90 computed" in stage(project, "flow", **remote).stdout
    stage(project, "shard")
    assert "3 computed" in stage(project, "embed", **remote).stdout
    for folder in ("data/shards", "data/embed"):
        assert contents(project.root / folder) == contents(finished_project.root / folder)

    with (project.root / "ncd/video/sampling.py").open("a") as code:
        code.write("CHANGED = True\n")
    assert "restart the workers" in error_line(stage(project, "decode", check=False, **remote))


def test_an_unreachable_scheduler_is_named(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NCD_CLUSTER", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(NcdError, match="no Dask scheduler answers"):
            Cache(tmp_path, "work", [], 0).fill({"a": b"a"}, list, 1)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.setenv("NCD_CLUSTER", "named")
    with pytest.raises(NcdError, match="cluster"):
        Cache(tmp_path, "work", [], 0).fill({"a": b"a"}, list, 1)
