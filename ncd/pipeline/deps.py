"""Keeping the code under each stage's `deps` equal to what the stage imports. Run as `make deps`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from ruamel.yaml import YAML

from ncd.backbones.params import ModelParams
from ncd.discovery import params as discovery
from ncd.open_set import params as open_set
from ncd.pipeline.code import SOURCE_ROOT, behaviour, imported_files

# What each dep with a variable in its name can stand for.
CHOICES = {
    "ncd/backbones/${model.backbone}.py": get_args(ModelParams.model_fields["backbone"].annotation),
    "ncd/discovery/${item.method}.py": tuple(discovery.METHOD_SECTIONS),
    "ncd/open_set/${item.method}.py": tuple(open_set.METHOD_SECTIONS),
}


def code_deps(deps: Sequence[str]) -> list[str]:
    """What the script and the chosen modules among `deps` import. A folder stands for its files if all are used."""
    chosen = {re.sub(r"\$\{.*\}", name, dep) for dep in deps for name in CHOICES.get(dep, ())}
    scripts = {dep for dep in deps if dep.startswith("stages/")}
    files = set(imported_files(*(path.removesuffix(".py").replace("/", ".") for path in chosen | scripts)))
    files -= {SOURCE_ROOT / path for path in chosen | scripts}
    listed = set()
    for file in files:
        while all(other in files or not behaviour(other) for other in file.parent.rglob("*.py")):
            file = file.parent
        listed.add(file.relative_to(SOURCE_ROOT).as_posix())
    return sorted(listed)


def is_derived(dep: str) -> bool:
    return dep.startswith("ncd/") and dep not in CHOICES


def rewrite_deps(path: Path) -> None:
    yaml = YAML()
    yaml.indent(sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 200, True
    pipeline = yaml.load(path)
    for stage in pipeline["stages"].values():
        stage["deps"] = [dep for dep in stage["deps"] if not is_derived(dep)] + code_deps(stage["deps"])
    yaml.dump(pipeline, path)


if __name__ == "__main__":
    rewrite_deps(Path("dvc.yaml"))
