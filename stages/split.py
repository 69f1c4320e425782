"""Draw the split, and set the hidden labels apart."""

from ncd.datasets.annotations import read_annotations
from ncd.datasets.params import SplitParams
from ncd.datasets.roles import write_split, write_truth
from ncd.datasets.split import draw_split
from ncd.pipeline import paths
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage


def main(params: ParamsFile) -> None:
    annotations = read_annotations(paths.ANNOTATIONS)
    split, training_truth, held_out_truth = draw_split(annotations, params.read("split", SplitParams))
    write_split(paths.SPLIT, split)
    write_truth(paths.TRAINING_TRUTH, training_truth)
    write_truth(paths.HELD_OUT_TRUTH, held_out_truth)


if __name__ == "__main__":
    run_stage(main)
