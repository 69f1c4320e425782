"""How soon `ncd review` shows its first screen, and the effect of an act, as timed in Chromium.

The features are those of `many_clips`, and every clip shows the same frames. The labels file starts with 1,000 rows.
python -m benchmarks.review [folder in which to keep the projects for the next run]
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.machine import save
from benchmarks.many_clips import GROUPS, HELD_OUT_GROUPS, write_inputs
from benchmarks.timing import NCD, timed
from ncd.core.files import write_document
from ncd.core.tables import write_csv
from ncd.datasets.recordings import write_recordings
from ncd.datasets.split import read_split, read_truth
from ncd.features.table import Features
from ncd.review.findings import FINDINGS_FILE
from ncd.video.clip import encode_frame, pack
from ncd.video.media import Media, write_media
from ncd.workflow import paths
from ncd.workflow.project.source import source_file

SIZES, EARLIER_LABELS, REPEATS, STARTS = (5_000, 100_000), 1000, 5, 3
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def write_project(training_clips: int, project: Path) -> None:
    write_inputs(round(training_clips * GROUPS / (GROUPS - HELD_OUT_GROUPS)), project)
    features = Features.load(project / paths.FEATURES)
    write_media(project / paths.MEDIA, [Media(key, f"{key}.mp4", None, None, "") for key in features.keys])
    write_recordings(project / paths.RECORDING_ANNOTATIONS, [])
    write_document(project / paths.BAD_RECORDINGS, clips=[])
    frame = np.broadcast_to(np.arange(298, dtype=np.uint8)[:, None], (224, 298, 3)).copy()
    members = pack("clip", {f"frame_{at:05d}.jpg": encode_frame(frame, 90) for at in range(40)})
    sample = {"shard": "all.tar", "offset": 0, "size": len(members), "sha256": "0" * 20}
    write_document(project / paths.SHARDS / "index.json", samples=dict.fromkeys(features.keys, sample))
    (project / paths.SHARDS / "all.tar").write_bytes(members + bytes(1024))
    shutil.copy(source_file("params.yaml"), project)
    # With an answer, the stage asks no oracle.
    write_document(project / paths.ANSWERS, classes={"0": "zero"})
    timed(sys.executable, "-P", source_file("stages/open_world.py"), folder=project)


def write_labels(project: Path) -> None:
    split, truth = read_split(project / paths.SPLIT), read_truth(project / paths.TRAINING_TRUTH)
    rows = [[f"{key}.mp4", truth[key], key, "clip"] for key in split.mixed_pool[:EARLIER_LABELS]]
    write_csv(project / "labels.csv", ["path", "label", "key", "applies_to"], rows)


def cost(server: psutil.Process, work: Callable[[], object]) -> dict[str, float]:
    started, used = time.perf_counter(), sum(server.cpu_times()[:2])
    work()
    return {"seconds": time.perf_counter() - started, "server_cpu_seconds": sum(server.cpu_times()[:2]) - used}


def summarised(costs: list[dict[str, float]]) -> dict[str, float]:
    medians = {name: round(statistics.median(each[name] for each in costs), 2) for name in costs[0]}
    return medians | {"slowest_seconds": round(max(each["seconds"] for each in costs), 2)}


def press_and_see(page: Page, target: str, key: str) -> Callable[[], None]:
    """From the key until the view has been drawn again."""
    page.focus(target)
    page.evaluate("document.querySelector('main h1').id = 'stale'")

    def work() -> None:
        page.keyboard.press(key)
        page.wait_for_function("() => !document.querySelector('#stale')")

    return work


def one_run(project: Path, browser: Browser, repeats: int) -> dict[str, list[dict[str, float]]]:
    write_labels(project)
    page = browser.new_page(viewport={"width": 1920, "height": 1080}, reduced_motion="reduce")
    page.set_default_timeout(600_000)
    with subprocess.Popen([*NCD, "review", "--no-browser"], cwd=project, stdout=subprocess.PIPE, text=True) as process:

        def start() -> None:
            assert process.stdout
            page.goto(re.findall(r"http://\S+", process.stdout.readline())[0])
            page.wait_for_function("() => document.querySelector('.tile')")

        def label(number: int) -> dict[str, float]:
            return cost(server, press_and_see(page, f".tile >> nth={number}", "1"))

        try:
            server = psutil.Process(process.pid)
            costs = {"first_screen": [cost(server, start)], "label_while_text_encoder_loads": [label(0)]}
            if repeats:
                costs["suggestions"] = [cost(server, lambda: page.wait_for_selector(".suggested button"))]
                costs |= {"label": [label(number) for number in range(repeats)], "name_cluster": []}
            for number in range(repeats):
                page.fill(".set input", f"new {number}")
                costs["name_cluster"].append(cost(server, press_and_see(page, ".set input", "Enter")))
            return costs
        finally:
            page.close()
            process.kill()


def main() -> None:
    figures: dict[str, Any] = {"load_average_before": round(os.getloadavg()[0], 1)}
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for clips in SIZES:
            project = Path(sys.argv[1] if sys.argv[1:] else temporary, str(clips)).resolve()
            if not (project / paths.OPEN_WORLD / FINDINGS_FILE).exists():
                write_project(clips, project)
            runs = [one_run(project, browser, REPEATS if number == 0 else 0) for number in range(STARTS)]
            figures[str(clips)] = {name: summarised([c for run in runs for c in run.get(name, [])]) for name in runs[0]}
    print(save("review", figures).read_text())


if __name__ == "__main__":
    main()
