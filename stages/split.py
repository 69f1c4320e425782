"""Draw the split, and set the hidden labels apart."""

from ncd.datasets.clips import read_annotations
from ncd.datasets.settings import SplitParams
from ncd.datasets.split import draw_split, write_split, write_truth
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    annotations = read_annotations(paths.ANNOTATIONS)
    split, training_truth, held_out_truth = draw_split(annotations, params.read("split", SplitParams))
    write_split(paths.SPLIT, split)
    write_truth(paths.TRAINING_TRUTH, training_truth)
    write_truth(paths.HELD_OUT_TRUTH, held_out_truth)


if __name__ == "__main__":
    run_stage(main)
