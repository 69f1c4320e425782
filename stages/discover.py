"""Train the discovery method named on the command line."""

import sys

from ncd.datasets.split import read_split
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.repeats import run_repeats
from ncd.workflow.runs import open_task, run_discovery, skip
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    name = sys.argv[1]
    if read_split(paths.SPLIT).train:
        with open_task(name, params) as (method, task):
            run_repeats(run_discovery, method, task, paths.DISCOVERY / name)
    else:
        skip(paths.DISCOVERY / name, "the dataset has no trimmed clips")


if __name__ == "__main__":
    run_stage(main)
