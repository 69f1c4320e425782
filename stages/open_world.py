"""Cluster the unlabelled clips, learn the names given to them, and save the model that `ncd predict` uses."""

from functools import partial

from ncd.core.files import read_document
from ncd.datasets.answers import Answers
from ncd.datasets.split import read_split, read_truth
from ncd.evaluation.results import MODEL_FILE, Results
from ncd.methods import OPEN_WORLD
from ncd.methods.model_parts import read_parts, write_parts
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    if read_split(paths.SPLIT).train:
        from ncd.workflow.repeats import run_repeats  # torch
        from ncd.workflow.runs import open_task, run_open_world

        answers, truth = read_document(paths.ANSWERS), read_truth(paths.TRAINING_TRUTH)
        with open_task(OPEN_WORLD, params) as (model, task):
            protocol = partial(run_open_world, answers=answers, truth=truth)
            # The user's answers are about the first split's clusters.
            if Answers(**answers):
                protocol(model, task, paths.OPEN_WORLD)
            else:
                run_repeats(protocol, model, task, paths.OPEN_WORLD)
    else:
        Results().save(paths.OPEN_WORLD)
    # One file is all that a user has to copy.
    if (of_recordings := paths.TIMELINE / MODEL_FILE).exists():
        of_clips = read_parts(paths.MODEL) if paths.MODEL.exists() else {}
        write_parts(paths.MODEL, of_clips | read_parts(of_recordings))


if __name__ == "__main__":
    run_stage(main)
