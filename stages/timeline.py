"""Train the model of uncut recordings, choose the next questions, and tell how far its timelines can be trusted."""

from threadpoolctl import threadpool_limits

from ncd.core.files import read_document
from ncd.datasets.recordings import read_recordings
from ncd.evaluation.left_out import MOMENTS_CAVEAT, PROTOCOLS, TimelineResults
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    results = TimelineResults()
    if recordings := read_recordings(paths.RECORDINGS):
        from ncd.methods.timeline.model import TimelineModel
        from ncd.workflow.recordings import run_timeline

        bad = {each["key"] for each in read_document(paths.BAD_RECORDINGS)["clips"]}
        model = TimelineModel(**params.method_settings(TimelineModel))
        # As in the review page, so that both get the same digits.
        with threadpool_limits(1):
            results = run_timeline(model, [each for each in recordings if each.key not in bad], paths.TIMELINE)
        if scores := results.scores():
            print(f"Timelines, scored {PROTOCOLS[results.protocol]}.\n{scores.as_text()}")
            if results.rests_on_moments:
                print(f"\n{MOMENTS_CAVEAT}")
        elif results.classes:
            print("There are too few labels to tell how good the timelines are.")
        else:
            print("No time is labelled, so there is no model yet. `ncd review` asks what some moments show.")
    results.save(paths.TIMELINE)


if __name__ == "__main__":
    run_stage(main)
