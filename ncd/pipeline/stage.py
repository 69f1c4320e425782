"""Running a stage's script."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from ncd import LOADED_AT_NS
from ncd.errors import NcdError, one_line_errors
from ncd.pipeline.params_file import ParamsFile


def run_stage(main: Callable[[ParamsFile], None]) -> None:
    """DVC hashes code and params after a stage ends, so one that was edited under must fail, not look fresh."""
    with one_line_errors():
        params = ParamsFile()
        main(params)
        if edited := [*params.edited_since_read(), *_edited_modules()]:
            raise NcdError(f"{edited[0]} was edited while this stage ran; run `dvc repro` again")


def _edited_modules() -> list[str]:
    names = [name for name in list(sys.modules) if name == "__main__" or name.startswith("ncd.")]
    files = [Path(file) for name in names if (file := sys.modules[name].__file__)]
    return [str(file) for file in files if LOADED_AT_NS < file.stat().st_mtime_ns <= time.time_ns()]
