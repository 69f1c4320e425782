import numpy as np
import pytest
import torch

from ncd.core.arrays import read_arrays, write_arrays
from ncd.datasets.names import UNKNOWN
from ncd.errors import NcdError
from ncd.evaluation.results import MODEL_FILE, Results
from ncd.methods.model_parts import FORMAT
from ncd.methods.open_world.model import OpenWorld
from ncd.prediction.options import Windowing
from ncd.prediction.predictor import Predictor
from ncd.training.clips import ClipInputs
from ncd.video.process import Segment, VideoError
from ncd.video.shards import Shards
from ncd.video.timeline import frame_times
from ncd.workflow import paths
from tests.video.footage import drift, film, numbered, run_ffmpeg, spoil
from tests.video.mishaps import FILES, make


def assert_as_evaluated(verdicts, results):
    outputs = {name: values[: len(verdicts)] for name, values in results.outputs.items()}
    best_classes = np.array(results.details["final_classes"])[outputs["class"]]
    assert [verdict.best_class for verdict in verdicts] == best_classes.tolist()
    assert [verdict.label for verdict in verdicts] == np.where(outputs["rejected"], UNKNOWN, best_classes).tolist()
    assert [verdict.confidence for verdict in verdicts] == pytest.approx(outputs["confidence"], abs=1e-4)


def test_it_predicts_what_the_evaluation_did(predictor, held_out_videos, results):
    assert len(set(results.outputs["class"])) > 1
    assert_as_evaluated(predictor.predict_many(held_out_videos), results)


def test_so_does_a_backbone_trained_end_to_end(finished_project, held_out_videos, results, tmp_path, monkeypatch):
    # In bfloat16 a clip's digits depend on the size of its batch.
    monkeypatch.setenv("NCD_PRECISION", "float32")
    shards = Shards(finished_project.root / paths.SHARDS)
    recipe = OpenWorld.load(finished_project.root / paths.MODEL).recipe_.changed({"model": {"frozen": False}})
    inputs = ClipInputs(shards, results.keys[:8], recipe, torch.device("cpu"))
    model = OpenWorld(n_novel=0, epochs=1, steps_per_epoch=1, batch_size=4).fit(inputs, ["a", "b"] * 4)
    model.save(tmp_path / MODEL_FILE)
    verdicts = Predictor.load(tmp_path / MODEL_FILE).predict_many(held_out_videos[:8])
    assert_as_evaluated(verdicts, Results(outputs=model.outputs(inputs), details={"final_classes": model.classes}))


def test_joined_and_padded_clips_keep_their_classes(predictor, held_out_videos, results, tmp_path):
    sureness = np.where(results.outputs["rejected"], 0, results.outputs["confidence"])
    surest = {results.outputs["class"][row]: held_out_videos[row] for row in sureness.argsort()}
    videos = sorted(surest.values(), key=lambda video: -sureness[held_out_videos.index(video)])[:3]
    joined = tmp_path / "joined.mkv"
    inputs = [part for video in videos for part in ("-i", video)]
    run_ffmpeg(*inputs, "-filter_complex", f"concat={len(videos)},pad=iw*2:ih:-1:0", "-c:v", "ffv1", joined)

    segments = predictor.timeline(joined, Windowing(window_seconds=10))
    alone = predictor.predict_many(videos)
    ends = np.cumsum([timing.end_seconds for timing in frame_times([Segment(video) for video in videos])])
    assert [segment.label for segment in segments] == [verdict.label for verdict in alone]
    assert [segment.end_seconds for segment in segments] == pytest.approx(ends, abs=0.02)
    assert [segment.confidence for segment in segments] == pytest.approx([v.confidence for v in alone], abs=0.25)


@pytest.mark.parametrize(("seconds", "rate"), [(6, 25), (2, 120), (12, 0.5), (0.04, 25)])
def test_a_timeline_covers_footage_with_no_cuts(predictor, tmp_path, seconds, rate):
    video = film(tmp_path / "drift.mp4", drift(seconds=seconds, rate=rate))
    segments = predictor.timeline(video, Windowing(1, 0.8))
    assert [segment.start_seconds for segment in segments] == [0, *(s.end_seconds for s in segments[:-1])]
    assert segments[-1].end_seconds == pytest.approx(seconds, abs=0.05)


def test_a_bad_video_raises_its_reason(predictor, tmp_path):
    (tmp_path / "empty.mp4").touch()
    for judge in (predictor.predict, predictor.timeline):
        with pytest.raises(VideoError, match="empty") as caught:
            judge(tmp_path / "empty.mp4")
        assert str(caught.value) == f"{tmp_path / 'empty.mp4'}: the file is empty"


def test_any_other_file_than_a_model_gives_one_line(finished_project, model_file, tmp_path):
    (tmp_path / "truncated").write_bytes(model_file.read_bytes()[:-100])
    (tmp_path / "text").write_text("not a model at all")
    arrays, header = read_arrays(model_file, FORMAT)
    write_arrays(tmp_path / "no_weights", {}, **header)
    write_arrays(tmp_path / "no_settings", arrays, **header | {"settings": {}})
    write_arrays(tmp_path / "other_module", arrays, **header | {"method": "ncd.open_world.absent"})
    others = [finished_project.root / paths.FEATURES, finished_project.root / paths.DISCOVERY / "kmeans" / MODEL_FILE]
    for path in [*tmp_path.iterdir(), *others, tmp_path, tmp_path / "missing"]:
        with pytest.raises(NcdError) as caught:
            Predictor.load(path)
        assert str(path) in str(caught.value)
        assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "mishap", "spans", "note"),
    [
        ("h264.ts", "joined pause", [(0, 2.4), (4.4, 8)], "no frames from 2.40 to 4.40 s"),
        ("h264.ts", "reset", [(0, 8)], ""),
        ("h264.mkv", "late", [(2.4, 8)], "no frames from 0.00 to 2.41 s"),
        ("h264.mp4", "hole", [(0, 2.4), (4.4, 8)], "from 2.40 to 4.40 s cannot be decoded"),
        ("mpeg4.mov", "hole", [(0, 2.4), (4.4, 8)], "from 2.40 to 4.40 s cannot be decoded"),
    ],
)
def test_a_timeline_follows_the_player_and_labels_no_gap(predictor, tmp_path, caplog, name, mishap, spans, note):
    segments = predictor.timeline(make(tmp_path / name, FILES[name][0], mishap).path)
    np.testing.assert_allclose(covered(segments), spans, atol=0.02)
    assert note in caplog.text and bool(note) == bool(caplog.text)


def test_fast_footage_is_labelled_up_to_the_edges_of_a_hole(predictor, tmp_path):
    video = spoil(numbered(tmp_path / "fast.mov", range(400), "-c:v mpeg4 -g 1", rate=100), range(101, 203))
    np.testing.assert_allclose(covered(predictor.timeline(video)), [(0, 1.01), (2.03, 4)], atol=1e-3)


def covered(segments):
    """The spans that have a label."""
    edges = [edge for segment in segments for edge in (segment.start_seconds, segment.end_seconds)]
    return np.reshape([edge for edge in edges if edges.count(edge) == 1], (-1, 2))
