"""The first command in the `dvc.yaml` of a project that ncd 0.1 made. It tells the user to upgrade the project."""

from ncd.workflow.project.__main__ import run_code_stage

if __name__ == "__main__":
    run_code_stage("0.1")
