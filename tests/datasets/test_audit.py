import csv

from ncd.datasets.audit import find_near_duplicates
from ncd.datasets.layouts import list_clips
from ncd.datasets.scan import scan
from ncd.video.decode import decode_dataset
from ncd.video.sampling import DecodeParams
from ncd.video.shards import ShardParams, Shards, write_shards
from tests.running import stage, wipe
from tests.video.footage import film, run_ffmpeg

COPIES = {
    "reencoded": ["-c:v", "mpeg4", "-q:v", "8"],
    "mirrored": ["-vf", "hflip"],
    "resized": ["-vf", "scale=96:64"],
    "trimmed": ["-ss", "0.52", "-t", "2"],
}


def one_room(x, y):
    """A small figure that moves before a still, busy background."""
    return f"smptebars=s=160x120:r=25:d=3[a];color=white:s=14x30:r=25:d=3[b];[a][b]overlay=x={x}:y={y}"


def test_copies_are_found_and_other_actions_before_the_same_camera_are_not(tmp_path):
    original = film(tmp_path / "original.mp4", one_room("20+30*t", "40+10*sin(3*t)"))
    film(tmp_path / "backwards.mp4", one_room("110-30*t", "40+10*sin(9-3*t)"))
    film(tmp_path / "jumping.mp4", one_room("60", "40+20*sin(5*t)"))
    film(tmp_path / "still.mp4", one_room("20", "40"))
    for name, options in COPIES.items():
        run_ffmpeg("-i", original, *options, tmp_path / f"{name}.mp4")
    clips, _ = scan(tmp_path, list_clips(tmp_path), tmp_path / "store")
    keys = {clip.path.removesuffix(".mp4"): clip.key for clip in clips}
    frames, _, _ = decode_dataset(tmp_path, clips, DecodeParams(), tmp_path / "store")
    write_shards({clip.key: "" for clip in clips}, [frames.folder], ShardParams(), tmp_path / "tars")
    held_out = [*(keys[name] for name in (*COPIES, "backwards", "jumping", "still")), "undecodable"]
    found = find_near_duplicates(Shards(tmp_path / "tars"), [keys["original"]], held_out)
    assert {pair.held_out for pair in found} == {keys[name] for name in COPIES}


def test_the_demo_is_clean_until_a_training_clip_is_copied_over_a_held_out_one(project):
    assert project.json("metrics/audit.json")["near_duplicate_pairs"] == 0
    paths = {clip["key"]: clip["path"] for clip in project.json("data/scan/media.json")["clips"]}
    split, demo = project.json("data/split/split.json"), project.root / "data/demo"
    training = max((paths[clip["key"]] for clip in split["train"]), key=lambda path: "walking" in path)
    held_out = paths[split["held_out"][0]]
    (demo / held_out).unlink()
    run_ffmpeg("-i", demo / training, "-crf", "18", demo / held_out)
    wipe(project, "data/scan", "data/split", "data/decode", "data/flow", "data/shards", "data/audit")
    output = "".join(stage(project, name).stdout for name in ("scan", "split", "decode", "flow", "shard", "audit"))
    assert f"{held_out} (held out) and {training} (training)" in output
    with (project.root / "data/audit/near_duplicates.csv").open() as table:
        assert [(row["held_out_path"], row["training_path"]) for row in csv.DictReader(table)] == [(held_out, training)]
    assert project.json("metrics/audit.json")["near_duplicate_pairs"] == 1
