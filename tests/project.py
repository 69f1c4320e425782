"""A small copy of the project that real DVC can run in well under a minute, with no download."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

REPOSITORY = Path(__file__).parents[1]
PROJECT_FILES = [
    "ncd", "stages", "metrics/templates", "dvc.yaml", "params.yaml",
    ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore", "data/.gitignore",
]  # fmt: skip
TINY = {
    "demo.subjects": 3,
    "demo.width": 64,
    "demo.height": 48,
    "demo.recordings": 0,
    "split.repeats": 2,
    "decode.snippets": 4,
    "decode.snippet_frames": 2,
    "model.backbone": "r2plus1d",
    "model.frozen": True,
    "model.frames": 2,
    "model.size": 16,
    "embed.variants": 2,
    "features.dimensions": 32,
    "train.epochs": 4,
    "network.embedding_width": 64,
    "network.warmup_epochs": 1,
    "growth.steps": 10,
    "discovery.methods": ["nev_ncd", "kmeans"],
    "open_set.methods": ["podn"],
}


def changed_params(changes, path=REPOSITORY / "params.yaml"):
    """The sections of a params file, with changes given by dotted name."""
    params = YAML(typ="safe").load(path)
    for name, value in changes.items():
        *sections, key = name.split(".")
        section = params
        for part in sections:
            section = section[part]
        assert key in section, name
        section[key] = value
    return params


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    @classmethod
    def create(cls, root, changes=None):
        """A committed git repository with the working tree's code and tiny params."""
        project = cls(root)
        for name in PROJECT_FILES:
            (project.root / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy2)(REPOSITORY / name, project.root / name)
        project.set(TINY | (changes or {}))
        project.run("git", "init", "--quiet", "--initial-branch=main")
        project.run("git", "config", "user.name", "Test")
        project.run("git", "config", "user.email", "test@example.com")
        project.commit()
        return project

    def copy(self, root):
        shutil.copytree(self.root, root, symlinks=True)
        return Project(root)

    def set(self, changes):
        params = changed_params(changes, self.root / "params.yaml")
        YAML().dump(params, self.root / "params.yaml")

    def commit(self, message="Change"):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--allow-empty", "--message", message)

    def run(self, *command, check=True, **environment):
        """The finished process, with both of its outputs in `stdout`."""
        finished = subprocess.run(
            command,
            cwd=self.root,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert not check or finished.returncode == 0, finished.stdout
        return finished

    def json(self, path):
        return json.loads((self.root / path).read_text())


def stages_run(output):
    """The stages that a `dvc repro` or `dvc exp run` ran, from what it printed."""
    return {line.split("'")[1] for line in output.splitlines() if line.startswith("Running stage")}
