import shutil

import pytest

from ncd.review.page import write_report
from tests.review.material import OneClipShards, brightening_frames

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def browser():
    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if executable is None:
        pytest.skip("there is no Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    """Writes a report and opens it. Any request, script error or refusal by the page's policy fails the test."""
    file = tmp_path / "report.html"
    page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
    problems = []
    page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: problems.append(message.text))

    def open_page(inputs):
        write_report(inputs, OneClipShards(brightening_frames()), file)
        page.goto(file.as_uri())
        return page

    yield open_page
    page.context.close()
    assert problems == []
