"""Score every method's predictions into the metrics and plots."""

from ncd.core.files import read_document, write_json
from ncd.datasets.split import read_split, read_truth
from ncd.evaluation.files import write_evaluation
from ncd.evaluation.left_out import TimelineResults
from ncd.evaluation.results import Results
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    # A method that was dropped from its list leaves its files behind, so the lists decide what is read.
    listed = params.method_names()
    discovery = {name: Results.load_runs(paths.DISCOVERY / name) for name in listed["discovery"]}
    open_set = {name: Results.load_runs(paths.OPEN_SET / name) for name in listed["open_set"]}
    # A study leaves that stage out unless a row asks for it.
    open_world = Results.load_runs(paths.OPEN_WORLD) if paths.OPEN_WORLD.exists() else [Results()]
    write_evaluation(discovery, open_set, open_world, read_truth(paths.HELD_OUT_TRUTH), paths.METRICS)
    write_json(paths.METRICS / "timeline.json", TimelineResults.load(paths.TIMELINE).metrics())
    split = read_split(paths.SPLIT)
    counts = {
        "labelled_clips": sum(clip.label is not None for clip in split.train),
        "unlabelled_clips": sum(clip.label is None for clip in split.train),
        "held_out_clips": len(split.held_out),
        "bad_clips": len(read_document(paths.BAD_CLIPS)["clips"]),
    }
    firsts = [runs[0] for runs in (*discovery.values(), *open_set.values(), open_world)]
    hardware = next(filter(None, (results.details.get("hardware") for results in firsts)), None)
    write_json(paths.METRICS / "data.json", counts | ({"hardware": hardware} if hardware else {}))


if __name__ == "__main__":
    run_stage(main)
