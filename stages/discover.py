"""Train the discovery method named on the command line."""

import sys

from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.runs import open_task, run_discovery
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    name = sys.argv[1]
    with open_task(name, params) as (method, task):
        run_discovery(method, task, paths.DISCOVERY / name)


if __name__ == "__main__":
    run_stage(main)
