"""The real lists and names. Where the videos are not at hand, their paths stand in."""

from collections import Counter

import pytest

from ncd.datasets.layouts import list_clips
from ncd.datasets.public import parse_stem
from ncd.datasets.scan import annotate, scan
from ncd.datasets.split import assign_roles, draw_split
from ncd.video.files import Contents


@pytest.fixture
def roles_of(monkeypatch, split_params):
    def assign(root, paths, **changes):
        monkeypatch.setattr("ncd.datasets.layouts.walk_folder", lambda _: Contents(paths))
        clips = [annotate(clip.path, clip.path, [clip]) for clip in list_clips(root)]
        return assign_roles(clips, split_params(novel=3, **changes))

    return assign


def groups_of(clips):
    return {group for clip in clips for group in clip.groups}


# Two pairs of ucf10's 528 + 212 files are byte-identical: one within train, and one across train and test.
@pytest.mark.parametrize("root", ["ucf10", "ucf10/UCF-101"])
def test_ucf10(public_data, root, tmp_path, split_params):
    listed = list_clips(public_data / root)
    assert Counter(clip.subsets[0] for clip in listed) == {"train": 528, "test": 212}
    _, annotations = scan(public_data / root, listed, tmp_path / "store")
    split, _, _ = draw_split(annotations, split_params(novel=["HandstandPushups"]))
    assert (len(split.known), len(split.train), len(split.held_out)) == (9, 526, 212)


def test_ixmas(public_data, tmp_path, split_params):
    root = public_data / "ixmas"
    _, annotations = scan(root, list_clips(root), tmp_path / "store")
    split, _, held_out_truth = draw_split(annotations, split_params(novel=3))
    assert (len(split.known), len(split.train), len(split.held_out)) == (3, 252, 108)
    assert groups_of(clip for clip in annotations if clip.key in held_out_truth) == {
        "alba",
        "amel",
        "andreas",
    }
    assert set(Counter(clip.performance for clip in split.train).values()) == {2}


@pytest.mark.parametrize(("fold", "test_clips"), [(1, 3783), (2, 3734), (3, 3696)])
def test_our_folds_of_ucf101_are_the_official_ones(public_data, tmp_path, roles_of, fold, test_clips):
    lists = (public_data / "ucf10/ucfTrainTestlist").glob("*list01.txt")
    paths = [line.split()[0] for path in lists for line in path.read_text().splitlines()]
    official = roles_of(public_data / "ucf10", paths, fold=fold, test_share=0.5)
    drawn = roles_of(tmp_path, paths, fold=fold)
    assert (len(official.training), len(official.held_out)) == (13320 - test_clips, test_clips)
    assert {clip.key for clip in drawn.held_out} == {clip.key for clip in official.held_out}


def test_hmdb51(public_data, tmp_path, roles_of):
    labels = {
        line.split()[0]: path.name.removesuffix("_test_split1.txt")
        for path in (public_data / "lists").glob("*/*_test_split1.txt")
        for line in path.read_text().splitlines()
    }
    assert {name: parse_stem(name.removesuffix(".avi")).label for name in labels} == labels
    paths = [f"{label}/{name}" for name, label in labels.items()]
    official = roles_of(public_data / "lists", paths)
    assert (len(official.training), len(official.held_out)) == (51 * 70, 51 * 30)

    drawn = roles_of(tmp_path, paths)
    assert not groups_of(drawn.training) & groups_of(drawn.held_out)
    assert len({clip.label for clip in drawn.held_out}) == 51
    assert 0.2 < len(drawn.held_out) / len(paths) < 0.4


def test_ucf11(public_data, tmp_path, roles_of):
    roles = roles_of(tmp_path, (public_data / "lists/ucf11_paths.txt").read_text().splitlines())
    assert len({clip.label for clip in roles.held_out}) == 11
    assert groups_of(roles.held_out) == {f"g0{number}" for number in range(1, 8)}
    assert len(roles.training) + len(roles.held_out) == 1600
