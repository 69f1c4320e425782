import os
from pathlib import Path

import pytest
from filelock import FileLock

from tests.project import Project


def pytest_collection_modifyitems(items):
    """The files that run DVC take minutes each. They go first, so that no core idles at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/released", "tests/workflow")))


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("NCD_TEST_DATA"):
        pytest.skip("NCD_TEST_DATA does not name the folder of public datasets")
    return Path(os.environ["NCD_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory, worker_id):
    """The tiny project after one `dvc repro`, built once for all workers. Read it; change only a copy."""
    base = tmp_path_factory.getbasetemp()
    root = (base if worker_id == "master" else base.parent) / "finished_project"
    with FileLock(f"{root}.lock"):
        if not root.exists():
            project = Project.create(root)
            project.run("dvc", "repro")
            project.commit("Reproduce")
    assert (root / "metrics/discovery.json").exists(), "the tiny project's first run failed"
    return Project(root)


@pytest.fixture
def project(finished_project, tmp_path):
    """A copy of `finished_project` for one test to change."""
    return finished_project.copy(tmp_path / "project")


@pytest.fixture(scope="session")
def tiny_steps(tmp_path_factory):
    """The settings of `steps` with a small DINOv2 of random weights."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp("tiny_steps")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "image_size": 40, "patch_size": 8}
    Dinov2Model(Dinov2Config(**sizes, layerscale_value=0.7, initializer_range=0.2)).save_pretrained(folder)
    return {"weights": str(folder), "layers": 2, "patches": 3}
