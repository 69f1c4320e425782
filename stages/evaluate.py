"""Score every method's predictions into the metrics and plots."""

from ncd.datasets.roles import read_split, read_truth
from ncd.discovery.params import DiscoveryParams
from ncd.evaluation.files import write_evaluation
from ncd.evaluation.results import Results
from ncd.open_set.params import OpenSetParams
from ncd.pipeline import paths
from ncd.pipeline.documents import read_document, write_json
from ncd.pipeline.params_file import ParamsFile
from ncd.pipeline.stage import run_stage


def main(params: ParamsFile) -> None:
    # A method that was dropped from its list leaves its files behind, so the lists decide what is read.
    discovery = {m: Results.load(paths.DISCOVERY / m) for m in params.read("discovery", DiscoveryParams).methods}
    open_set = {m: Results.load(paths.OPEN_SET / m) for m in params.read("open_set", OpenSetParams).methods}
    open_world = Results.load(paths.OPEN_WORLD)
    write_evaluation(discovery, open_set, open_world, read_truth(paths.HELD_OUT_TRUTH), paths.METRICS)
    split = read_split(paths.SPLIT)
    counts = {
        "labelled_clips": sum(clip.label is not None for clip in split.train),
        "unlabelled_clips": sum(clip.label is None for clip in split.train),
        "held_out_clips": len(split.held_out),
        "bad_clips": len(read_document(paths.BAD_CLIPS)["clips"]),
    }
    write_json(paths.METRICS / "data.json", counts)


if __name__ == "__main__":
    run_stage(main)
