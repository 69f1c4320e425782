"""Trains NEV-NCD end to end on each of the paper's backbones, from `data/shards` and `data/split` alone.

python -m benchmarks.backbones [--epochs 10] [--frames N] [--size N] [backbone ...]
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.machine import save
from ncd.datasets.split import read_truth
from ncd.evaluation.metrics import discovery_metrics
from ncd.evaluation.results import Results
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.runs import open_task, run_discovery


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", default=["r2plus1d", "slowfast", "p3d"])
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--frames", type=int)
    parser.add_argument("--size", type=int)
    options = parser.parse_args()
    settings = ParamsFile().sections
    settings["train"] |= {"epochs": options.epochs, "chunk_size": 32}
    settings["network"]["warmup_epochs"] = options.epochs // 4
    figures = {}
    for backbone in options.backbones:
        settings["model"] |= {"backbone": backbone, "frozen": False, "frames": options.frames, "size": options.size}
        started = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder, open_task("nev_ncd", ParamsFile(sections=settings)) as opened:
            run_discovery(*opened, Path(folder))
            metrics = discovery_metrics(Results.load(Path(folder)), read_truth(paths.HELD_OUT_TRUTH))
        figures[backbone] = {"seconds": round(time.perf_counter() - started, 1), **metrics}
        print(backbone, figures[backbone])
        save("backbones", {"options": vars(options), "runs": figures})


if __name__ == "__main__":
    main()
