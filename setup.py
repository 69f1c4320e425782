"""Puts the pipeline's files inside the wheel's package, for `ncd init`. All else is in pyproject.toml."""

import runpy
import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

SOURCE = runpy.run_path("ncd/workflow/project/source.py")
PIPELINE_FILES = [path for pattern in SOURCE["PATTERNS"] for path in sorted(Path().glob(pattern))]


class BuildWithPipeline(build_py):
    def run(self) -> None:
        # An earlier build's leftovers would be shipped too.
        shutil.rmtree(Path(self.build_lib, "ncd"), ignore_errors=True)
        super().run()
        for path in PIPELINE_FILES:
            target = Path(self.build_lib, SOURCE["FOLDER_IN_WHEEL"], path)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)

    def get_source_files(self) -> list[str]:
        """What a source distribution must hold."""
        return [*super().get_source_files(), *map(str, PIPELINE_FILES)]


setup(cmdclass={"build_py": BuildWithPipeline})
