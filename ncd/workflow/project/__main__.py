"""`python -m ncd.workflow.project STAGE [ARGUMENT...]` runs a stage from the installed package."""

import runpy
import sys

from ncd.errors import NcdError, exit_on_interrupt, one_line_errors
from ncd.workflow.project.source import source_file


def run_code_stage(version: str) -> None:
    from ncd.workflow.project.pipeline import copy_code, pipeline_version

    with one_line_errors():
        if version != pipeline_version():
            raise NcdError("the installed ncd has other stages than this project; run `ncd init . --upgrade`")
        copy_code()


if __name__ == "__main__":
    exit_on_interrupt()
    del sys.argv[0]
    if sys.argv[0] == "code":
        run_code_stage(sys.argv[1])
    else:
        runpy.run_path(str(source_file(f"stages/{sys.argv[0]}.py")), run_name="__main__")
