"""A project's first stage: write down the installed code of each stage, so that DVC sees an upgrade."""

import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ncd.errors import NcdError, one_line_errors
from ncd.project.pipeline import Pipeline, code_by_fingerprint, pipeline_version, repository_file
from ncd.project.source import source_file

_VARIABLE = re.compile(r"\$\{.*\}")


def fingerprints(repository: Pipeline) -> dict[str, str]:
    """The text of each fingerprint file, by its path in the project: a line for each file of code, with its hash."""
    texts = {}
    for name, stage in repository["stages"].items():
        for target, deps in code_by_fingerprint(name, stage).items():
            for choice in _choices(deps[0]) if _VARIABLE.search(target) else [""]:
                texts[_VARIABLE.sub(choice, target)] = "".join(_lines(_VARIABLE.sub(choice, dep)) for dep in deps)
    return texts


def _choices(dep: str) -> Iterator[str]:
    """What the variable in a dep such as `ncd/backbones/${model.backbone}.py` could stand for."""
    folder, ending = _VARIABLE.split(dep)
    return (path.name.removesuffix(ending) for path in source_file(folder).glob(f"*{ending}"))


@cache
def _lines(name: str) -> str:
    path = source_file(name)
    if path.is_dir():
        children = sorted(child.name for child in path.iterdir())
        return "".join(_lines(f"{name}/{child}") for child in children if not child.startswith((".", "__pycache__")))
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()[:20]}  {name}\n"


def main(version: str) -> None:
    repository = repository_file("dvc.yaml")
    if version != pipeline_version(repository):
        raise NcdError("the installed ncd has other stages or params than this project; run `ncd init . --upgrade`")
    for target, text in fingerprints(repository).items():
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        Path(target).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    with one_line_errors():
        main(sys.argv[1])
