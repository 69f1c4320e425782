import io
import re
import tarfile

import numpy as np
import pytest
import webdataset
from hypothesis import given, settings, strategies
from PIL import Image

from ncd.errors import NcdError
from ncd.video.clip import decode_flow, encode_flow, pack, unpack
from ncd.video.decode import frame_members
from ncd.video.sampling import Sampling
from ncd.video.shards import Shards
from tests.video.samples import FRAMES, VIEWS, smooth_noise, still_clip, written_shards

END_OF_TAR = bytes(2 * tarfile.BLOCKSIZE)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def samples(tar):
    return list(webdataset.WebDataset(str(tar), shardshuffle=False))


def test_bytes_depend_on_neither_place_nor_order_nor_time_nor_owner(tmp_path):
    first = written_shards(tmp_path / "first")
    assert contents(first) == contents(written_shards(tmp_path / "second", dict(reversed(VIEWS.items()))))
    with tarfile.open(first / "left/000000.tar") as tar:
        assert {(member.mtime, member.uid, member.gid, member.uname) for member in tar} == {(0, 0, 0, "")}


def test_webdataset_reads_what_our_reader_does(tmp_path):
    folder = written_shards(tmp_path)
    shards = Shards(folder)
    found = [sample for tar in folder.glob("*/*.tar") for sample in samples(tar)]
    assert sorted(sample["__key__"] for sample in found) == shards.keys == sorted(VIEWS)
    for sample in found:
        key = sample["__key__"]
        assert {name: sample[name] for name in sample if not name.startswith("__")} == unpack(shards.members(key))
        assert (shards[key].frame_count, shards[key].flow_count) == (FRAMES, FRAMES - 1)
        np.testing.assert_allclose(Image.open(io.BytesIO(sample["frame_00000.jpg"])), shards[key].frame(0), atol=3)


def test_shards_hold_no_label_or_path(tmp_path):
    assert not any(b"PushUps" in content for content in contents(written_shards(tmp_path / "PushUps")).values())
    files = unpack(frame_members("0" * 20, Sampling([[0, 1]], [[0, 0.1]], 0.1), np.zeros((2, 8, 8, 3), np.uint8), 90))
    assert list(files) == ["frames.json", "frame_00000.jpg", "frame_00001.jpg"]
    assert re.findall(rb'"(.*?)"', files["frames.json"]) == [b"numbers", b"seconds", b"step_seconds"]


def test_views_go_to_separate_tars_of_bounded_size(tmp_path):
    two_clips_megabytes = 2.5 * len(b"".join(still_clip("0" * 20))) / 1e6
    folder = written_shards(tmp_path, max_megabytes=two_clips_megabytes)
    views = {
        tar.relative_to(folder).as_posix(): [VIEWS[sample["__key__"]] for sample in samples(tar)]
        for tar in folder.glob("*/*.tar")
    }
    assert views == {
        "left/000000.tar": ["left", "left"],
        "left/000001.tar": ["left"],
        "view_0/000000.tar": ["Right cam", "Right cam"],
    }


@pytest.mark.parametrize("between_samples", [False, True])
def test_truncated_shard_gives_one_line(between_samples, tmp_path):
    folder = written_shards(tmp_path)
    tar = folder / "left/000000.tar"
    tar.write_bytes(Shards(folder).members("0" * 20) + END_OF_TAR if between_samples else tar.read_bytes()[:-12000])
    with pytest.raises(NcdError, match=r"\A.*000000\.tar is truncated.*\Z"):
        Shards(folder)


@pytest.mark.parametrize("fastest_pixels", [1, 5, 80])
def test_flow_survives_its_jpeg_at_any_speed(fastest_pixels):
    flow = (2 * smooth_noise(0, 2) - 1) * fastest_pixels
    errors = np.abs(decode_flow(*encode_flow(flow, 90)) - flow.transpose(2, 0, 1)) / fastest_pixels
    assert errors.mean() < 0.005
    assert errors.max() < 0.03


def test_no_motion_stays_none():
    assert not decode_flow(*encode_flow(np.zeros((20, 30, 2), np.float32), 90)).any()


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    strategies.dictionaries(
        strategies.text("abc_019.", min_size=1, max_size=30),
        strategies.one_of(strategies.sampled_from([0, 511, 512, 513]), strategies.integers(0, 3000)),
        max_size=5,
    )
)
def test_members_round_trip_and_are_a_standard_tar(sizes):
    files = {name: np.random.default_rng(size).bytes(size) for name, size in sizes.items()}
    members = pack("key", files)
    assert unpack(members) == files
    with tarfile.open(fileobj=io.BytesIO(members + END_OF_TAR)) as tar:
        assert {member.name.removeprefix("key."): tar.extractfile(member).read() for member in tar} == files
