"""Group the unlabelled clips, learn the names given to them, and save the model that `ncd predict` uses."""

from ncd.datasets.roles import read_truth
from ncd.open_world.params import SECTIONS
from ncd.open_world.run import run_open_world
from ncd.pipeline import paths
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage
from ncd.training.setup import read_setup


def main(params: ParamsFile) -> None:
    settings = params.plain(SECTIONS)
    answers, truth = read_truth(paths.ANSWERS), read_truth(paths.TRAINING_TRUTH)
    run_open_world(read_setup(settings), answers, truth, settings, paths.OPEN_WORLD)


if __name__ == "__main__":
    run_stage(main)
