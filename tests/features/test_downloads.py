"""Weights from a hub that is a small server on loopback."""

import hashlib
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

from ncd.errors import NcdError
from ncd.features import weights
from ncd.features.settings import ModelParams
from tests.project import REPOSITORY, Project
from tests.running import stage
from tests.video.samples import written_shards

OLD, NEW = "a" * 40, "b" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves `server.commits`, by commit and file name. `server.fault` spoils the weights on their way."""

    def do_HEAD(self):
        *_, revision, name = self.path.split("/")
        commit = self.server.main if revision == "main" else revision
        content = self.server.commits.get(commit, {}).get(name, b"")
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit" if content else "X-Error-Code", commit if content else "RevisionNotFound")
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        self.wfile.write(content if self.path.endswith(".json") else self.server.fault(content))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.main, server.fault, server.url = OLD, bytes, f"http://127.0.0.1:{server.server_port}"
    server.commits = {
        commit: {"config.json": b"{}", "model.safetensors": save({"weight": np.full(500, value)})}
        for value, commit in enumerate([OLD, NEW], 1)
    }
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    # The library has read HF_ENDPOINT and HF_HUB_CACHE by now.
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    yield server
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


def find(name="lab/net", backbone="timm"):
    return weights.find_weights(ModelParams(backbone=backbone, weights=name))


def refusal(*arguments):
    with pytest.raises(NcdError) as caught:
        find(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_the_recorded_revision_is_fetched_after_the_branch_has_moved_and_then_needs_no_network(
    hub, tmp_path, monkeypatch
):
    first = find()
    hub.main = NEW
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "another machine"))
    moved = find()
    assert (first.revision, moved.revision) == (OLD, NEW)
    assert first.checksum != moved.checksum
    assert find(first.setting["weights"]) == first
    assert "no such revision" in refusal("lab/net@v9")
    stop(hub)
    assert find(first.setting["weights"]) == first


def test_a_download_that_keeps_breaking_is_one_line_and_the_next_run_succeeds(hub, caplog):
    hub.fault = lambda content: content[:100]
    logging.getLogger("huggingface_hub").addHandler(caplog.handler)
    assert "cannot download model.safetensors of lab/net (peer closed connection" in refusal()
    logging.getLogger("huggingface_hub").removeHandler(caplog.handler)
    assert not caplog.records
    hub.fault = bytes
    assert find().revision == OLD


def test_no_network_is_named(hub):
    stop(hub)
    assert "refused" in refusal()


@pytest.mark.parametrize("damage", [lambda content: content[:-50], lambda content: content[:-50] + bytes(50)])
def test_a_damaged_download_in_the_cache_is_fetched_again(hub, damage, caplog):
    sound = find()
    file = weights.pretrained_folder("lab/net") / "model.safetensors"
    if not file.is_symlink():
        pytest.skip("without links the cache keeps no checksum")
    file.write_bytes(damage(file.read_bytes()))
    assert find() == sound
    assert "is damaged" in caplog.text
    file.write_bytes(damage(file.read_bytes()))
    stop(hub)
    assert "is damaged, and" in refusal()


def test_weights_that_arrive_damaged_are_refused(hub):
    hub.fault = lambda content: content[:-50] + bytes(50)
    assert "arrived damaged" in refusal()


def test_a_broken_kinetics_download_is_not_kept(hub, tmp_path, monkeypatch):
    import torch

    torch.save({"weight": torch.ones(500)}, tmp_path / "sound.pth")
    hub.commits[OLD]["net.pth"] = (tmp_path / "sound.pth").read_bytes()
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setitem(weights.PUBLISHED_URLS, "slowfast", f"{hub.url}/main/net.pth")
    hub.fault = lambda content: content[:-500]
    assert "arrived damaged" in refusal("kinetics", "slowfast")
    hub.fault = bytes
    assert find("kinetics", "slowfast").checksum == find(str(tmp_path / "sound.pth"), "slowfast").checksum


def test_the_embed_stage_says_in_one_line_that_the_download_keeps_breaking(hub, tmp_path):
    hub.fault = lambda content: content[:100]
    written_shards(tmp_path / "data")
    (tmp_path / "params.yaml").write_text("model: {backbone: timm, weights: lab/net}")
    settings = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path / "hub"), "PYTHONPATH": str(REPOSITORY)}
    finished = stage(Project(tmp_path), "embed", check=False, HF_HUB_DISABLE_PROGRESS_BARS="1", **settings)
    (line,) = finished.stdout.splitlines()
    assert line.startswith("error: model.weights: ncd cannot download model.safetensors of lab/net")
