import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from tests.project import Project

PATIENCE_MILLISECONDS = 120_000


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


@pytest.fixture(scope="module")
def browser():
    """Not for longer, because Playwright's event loop would get in the way of other tests."""
    from playwright.sync_api import expect, sync_playwright

    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if executable is None:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=quiet)


@pytest.fixture
def open_page(browser):
    """Opens an address in a new tab. A script's error, a refusal by the page's policy or a request elsewhere fails."""
    context, problems = browser.new_context(viewport={"width": 1024, "height": 768}, reduced_motion="reduce"), []
    context.set_default_timeout(PATIENCE_MILLISECONDS)

    def open_address(address):
        page, own = context.new_page(), (address.partition("#")[0], "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: "Failed to load resource" in message.text or problems.append(message.text))
        page.goto(address)
        page.wait_for_selector("main h1")
        return page

    yield open_address
    context.close()
    assert problems == []
