"""Times each stage and command on the demo, and on a demo with ten times the subjects.

python -m benchmarks.pipeline [--subjects 8]
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.machine import save
from benchmarks.timing import DVC, NCD, timed
from ncd.errors import one_line_errors
from ncd.workflow import paths

STAGES = ("settings", "demo", "scan", "split", "decode", "flow", "shard", "embed", "discover", "open_set", "open_world")
LAST_STAGES = ("evaluate", "audit", "report")


def disk_bytes(*folders: Path) -> int:
    """Hard links count once."""
    files = (path.stat() for folder in folders for path in folder.rglob("*") if path.is_file())
    return sum({status.st_ino: status.st_size for status in files}.values())


def measure(subjects: int, project: Path) -> dict[str, Any]:
    timed(*NCD, "init", project)
    params = project / paths.PARAMS
    params.write_text(params.read_text(encoding="utf-8").replace("subjects: 8", f"subjects: {subjects}"), "utf-8")
    timed(*DVC, "repro", "--single-item", "code", folder=project)
    stages = {name: timed(*DVC, "repro", "--single-item", name, folder=project)[0] for name in STAGES + LAST_STAGES}
    stored = disk_bytes(project / "data", project / ".dvc/cache", project / ".ncd") - disk_bytes(project / paths.DEMO)
    commands = {
        "dvc repro, nothing changed": (*DVC, "repro"),
        "dvc exp run -S loss.lambda_var=0.5": (*DVC, "exp", "run", "-S", "loss.lambda_var=0.5"),
        "ncd prune --dry-run": (*NCD, "prune", "--dry-run"),
    }
    return {
        "clips": 30 * subjects,
        "stages": stages,
        "all_stages_seconds": round(sum(stage["seconds"] for stage in stages.values()), 1),
        "disk_over_shards": round(stored / disk_bytes(project / paths.SHARDS), 2),
        "commands": {name: timed(*command, folder=project)[0] for name, command in commands.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=8, help="of the small input")
    subjects = parser.parse_args().subjects
    figures = {}
    for size, count in (("small", subjects), ("large", 10 * subjects)):
        with tempfile.TemporaryDirectory() as folder:
            figures[size] = measure(count, Path(folder, "project"))
    print(save("pipeline", figures).read_text())


if __name__ == "__main__":
    with one_line_errors():
        main()
