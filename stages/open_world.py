"""Cluster the unlabelled clips, learn the names given to them, and save the model that `ncd predict` uses."""

from ncd.datasets.split import read_truth
from ncd.methods import OPEN_WORLD
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.runs import open_task, run_open_world
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    answers, truth = read_truth(paths.ANSWERS), read_truth(paths.TRAINING_TRUTH)
    with open_task(OPEN_WORLD, params) as (model, task):
        run_open_world(model, task, answers, truth, paths.OPEN_WORLD)


if __name__ == "__main__":
    run_stage(main)
