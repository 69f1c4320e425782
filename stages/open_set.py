"""Run both phases of the open-set method named on the command line."""

import sys

from ncd.datasets.roles import read_truth
from ncd.open_set.params import SHARED_SECTIONS
from ncd.open_set.run import run_open_set
from ncd.pipeline import paths
from ncd.pipeline.documents import read_document
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage
from ncd.training.setup import read_setup


def main(params: ParamsFile) -> None:
    name = sys.argv[1]
    settings = params.plain(SHARED_SECTIONS) | read_document(paths.METHOD_SETTINGS / f"{name}.json")
    run_open_set(name, read_setup(settings), read_truth(paths.TRAINING_TRUTH), settings, paths.OPEN_SET / name)


if __name__ == "__main__":
    run_stage(main)
