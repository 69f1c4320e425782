"""Run both phases of the open-set method named on the command line."""

import sys
from functools import partial

from ncd.datasets.split import read_split, read_truth
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.repeats import run_repeats
from ncd.workflow.runs import open_task, run_open_set, skip
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    name = sys.argv[1]
    if read_split(paths.SPLIT).train:
        with open_task(name, params) as (method, task):
            protocol = partial(run_open_set, truth=read_truth(paths.TRAINING_TRUTH))
            run_repeats(protocol, method, task, paths.OPEN_SET / name)
    else:
        skip(paths.OPEN_SET / name, "the dataset has no trimmed clips")


if __name__ == "__main__":
    run_stage(main)
