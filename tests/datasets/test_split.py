import random
from dataclasses import replace

import pytest
from pydantic import ValidationError

from ncd.datasets.clips import Listed, listed_from_rows
from ncd.datasets.scan import annotate
from ncd.datasets.split import check_split, draw_split
from ncd.errors import NcdError

CLASSES = ["jump", "run", "sit", "walk"]


def studio(subjects=10, classes=CLASSES):
    return listed_from_rows(
        {
            "path": f"s{n}/{label}/{view}",
            "label": label,
            "group": f"s{n}",
            "view": view,
            "performance": f"{n}{label}",
        }
        for n in range(1, subjects + 1)
        for label in classes
        for view in ("cam0", "cam1")
    )


def draw(listed, params):
    """Paths stand in for keys, so that the tests can read them."""
    return draw_split([annotate(clip.path, clip.path, [clip]) for clip in listed], params)


def test_each_repeat_is_the_split_of_the_next_seed_on_the_same_held_out_clips(split_params):
    split, _, _ = draw(studio(), split_params(novel=2, seed=3, repeats=4))
    alone = [draw(studio(), split_params(novel=2, seed=seed, repeats=1))[0] for seed in range(3, 7)]
    assert [replace(split, repeats=[]), *split.repeats] == alone
    assert len({tuple(each.known) for each in alone}) > 1 == len({tuple(each.held_out) for each in alone})
    assert [len(draw(studio(n), split_params(novel=novel))[0].repeats) for n, novel in ((9, 1), (50, 1), (9, 0))] == [
        15,
        4,
        0,
    ]


def test_a_repeat_that_would_hide_a_class_with_no_test_clip_is_left_out(split_params, caplog):
    listed = [clip for clip in studio() if (clip.group, clip.label) != ("s1", "walk")]
    split, _, _ = draw(listed, split_params(novel=1, test_groups=["s1"], seed=1))
    assert 5 < len(split.repeats) < 15 and all("walk" in each.known for each in split.repeats)
    assert f"Only {len(split.repeats) + 1} of 16 repeats" in caplog.text


def subjects_of(keys):
    return {int(key.split("/")[0][1:]) for key in keys}


@pytest.mark.parametrize(
    ("changes", "held_out", "left_out"),
    [
        ({}, {1, 2, 3}, set()),
        ({"seed": 5, "novel": 2}, {1, 2, 3}, set()),
        ({"fold": 2}, {4, 5, 6}, set()),
        ({"fold": 3, "test_share": 0.4}, {9, 10, 1, 2}, set()),
        ({"test_share": 0.01}, {1}, set()),
        ({"test_share": 0}, set(), set()),
        ({"test_groups": ["s10", "s4"]}, {4, 10}, set()),
        ({"evaluate_on": "validation"}, {4, 5}, {1, 2, 3}),
    ],
)
def test_which_groups_are_held_out(split_params, changes, held_out, left_out):
    split, _, _ = draw(studio(), split_params(**changes))
    assert subjects_of(split.held_out) == held_out
    assert subjects_of(clip.key for clip in split.train) == set(range(1, 11)) - held_out - left_out


@pytest.mark.parametrize("grouped", [False, True])
def test_each_class_gives_its_own_share(split_params, grouped):
    sizes = {"a": 10, "b": 2, "c": 1}
    listed = [Listed(f"{c}{n}", c, f"{c}{n}" if grouped else "") for c in sizes for n in range(1, sizes[c] + 1)]
    assert draw(listed, split_params())[0].held_out == ["a1", "a2", "a3", "b1"]


def test_a_class_that_few_groups_show_is_on_both_sides(split_params):
    rare = [Listed(f"s{n}/{c}", c, f"s{n}") for c, shown in {"early": (1, 2), "late": (8, 9)}.items() for n in shown]
    _, training_truth, held_out_truth = draw(studio() + rare, split_params(novel=1))
    assert set(training_truth.values()) == set(held_out_truth.values()) == {*CLASSES, "early", "late"}


def test_subsets_are_followed_and_open_clips_go_with_their_group(split_params):
    rows = [("a", "1", "train"), ("b", "1", "test"), ("c", "1", ""), ("d", "2", ""), ("e", "2", "unused")]
    listed = [Listed(path, "walk", group, subsets=(subset,)) for path, group, subset in rows]
    split, _, _ = draw(listed, split_params())
    assert ([clip.key for clip in split.train], split.held_out) == (["a", "d"], ["b", "c"])
    assert draw(listed, split_params(test_groups=[2]))[0].held_out == ["d", "e"]
    with pytest.raises(NcdError, match="no fold 2; use 1"):
        draw(listed, split_params(fold=2))


def test_the_seed_chooses_the_same_classes_everywhere(split_params):
    known = [draw(studio(), split_params(novel=2, seed=seed))[0].known for seed in range(3)]
    assert known == [["run", "walk"], ["run", "walk"], ["jump", "walk"]]


def test_hidden_classes_lose_their_labels_and_keep_their_truth(split_params):
    split, training_truth, _ = draw(studio(), split_params(novel=["run", "jump"]))
    assert (split.known, split.hidden_class_count) == (["sit", "walk"], 2)
    labels = {(training_truth[clip.key], clip.label) for clip in split.train}
    assert labels == {("jump", None), ("run", None), ("sit", 0), ("walk", 1)}


def test_a_number_finds_the_class_that_yaml_made_it_from(split_params):
    assert draw(studio(classes=["007", "8"]), split_params(novel=[7]))[0].known == ["8"]
    with pytest.raises(NcdError, match="could be any of '007', '7'; put the name in quotes"):
        draw(studio(classes=["007", "7", "8"]), split_params(novel=[7]))


def test_unlabelled_clips_train_unless_their_group_is_held_out(split_params):
    pool = [Listed("tied", group="s1"), Listed("own group", group="a"), Listed("free")]
    split, training_truth, held_out_truth = draw(studio() + pool, split_params())
    assert [clip.key for clip in split.train if clip.label is None] == ["free", "own group"]
    assert "tied" in split.held_out
    assert not {"tied", "own group", "free"} & {*training_truth, *held_out_truth}


@pytest.mark.parametrize("novel", [0, 3])
def test_no_label_at_all(split_params, novel):
    split, _, _ = draw([Listed("a"), Listed("b")], split_params(novel=novel))
    assert (split.known, split.hidden_class_count, len(split.train), split.held_out) == ([], 0, 2, [])


def test_one_group_with_nothing_hidden_only_trains(split_params):
    split, _, _ = draw(studio(subjects=1), split_params())
    assert (split.known, len(split.train), split.held_out) == (CLASSES, 8, [])


def test_views_filter_training_clips_only(split_params):
    params = split_params(novel=["run"], labelled_views={"sit": ["cam1"]}, unlabelled_views=["cam0"])
    split, training_truth, _ = draw(studio(classes=["run", "sit", "walk"]), params)
    used = {(training_truth[clip.key], clip.view) for clip in split.train}
    assert used == {("run", 0), ("sit", 1), ("walk", 0), ("walk", 1)}
    assert len(split.held_out) == 3 * 3 * 2


@pytest.mark.parametrize(
    ("subjects", "changes", "message"),
    [
        (5, {"novel": 4}, "hide at most 3"),
        (5, {"novel": CLASSES}, "hide at most 3"),
        (5, {"novel": ["Wlak"]}, "split.novel: the dataset has no class 'Wlak'; did you mean 'walk'"),
        (5, {"test_groups": ["S1"]}, "no group 'S1'; did you mean 's1'"),
        (5, {"labelled_views": ["top"]}, "no view 'top'; it has 'cam0', 'cam1'"),
        (5, {"unlabelled_views": {"runs": ["cam0"]}}, "no class 'runs'; did you mean 'run'"),
        (5, {"labelled_views": {"run": []}}, "split.labelled_views leaves no training clip of 'run'"),
        (5, {"novel": 1, "test_share": 0}, "raise split.test_share"),
        (1, {"novel": 1}, "no test clip shows .* at least two groups"),
        (2, {"novel": 1, "evaluate_on": "validation"}, "no validation clip shows .* two training groups"),
        (1, {"test_groups": ["s1"]}, "no clip is left to train on"),
    ],
)
def test_impossible_splits_are_refused_before_and_after_hashing(split_params, subjects, changes, message):
    for attempt in (check_split, draw):
        with pytest.raises(NcdError, match=message):
            attempt(studio(subjects), split_params(**changes))


def test_segments_of_one_file_cannot_be_split(split_params):
    segments = [Listed("a.mp4", "xy"[n % 2], start_seconds=n, end_seconds=n + 1) for n in range(6)]
    with pytest.raises(NcdError, match="clips of one file"):
        check_split(segments, split_params(novel=1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"novel": -1}, "a count from 0 up"),
        ({"novel": "walk"}, "a list of class names"),
        ({"novel": True}, "a count from 0 up"),
        ({"novel": [1.5]}, "put it in quotes"),
        ({"test_groups": "alba"}, "a list of group names"),
        ({"labelled_views": {"walk": "cam0"}}, "a list of views"),
    ],
)
def test_a_wrong_type_gives_one_error(split_params, changes, message):
    with pytest.raises(ValidationError, match=message) as raised:
        split_params(**changes)
    assert raised.value.error_count() == 1


def random_clips(rng):
    def sometimes(prefix, chance, count):
        return f"{prefix}{rng.randrange(count)}" if rng.random() < chance else ""

    grouped, subjects = rng.choice([0, 0.7, 1]), rng.randint(6, 30)
    clips = []
    for _ in range(rng.randint(40, 90)):
        key = f"{rng.getrandbits(80):020x}"
        group, performance = sometimes("g", grouped, subjects), sometimes("p", 0.1, 6)
        listed = Listed(key, sometimes("c", 0.9, 4) or None, group, "", performance)
        clips.append(annotate(key, sometimes("r", 0.1, 6) or key, [listed]))
    return clips


@pytest.mark.parametrize("seed", range(60))
def test_invariants_on_random_datasets(split_params, seed):
    rng = random.Random(seed)
    clips = random_clips(rng)
    params = split_params(fold=rng.randint(1, 3), test_share=rng.uniform(0.1, 0.6))
    result = draw_split(clips, params)
    assert draw_split(rng.sample(clips, len(clips)), params) == result

    test, training_truth, _ = result
    validation, _, _ = draw_split(clips, params.model_copy(update={"evaluate_on": "validation"}))
    sides = [[clip.key for clip in validation.train], validation.held_out, test.held_out]
    assert sorted(sides[0] + sides[1]) == [clip.key for clip in test.train]
    assert sorted(key for side in sides for key in side) == sorted(clip.key for clip in clips)
    assert test.held_out
    assert set(training_truth.values()) == {clip.label for clip in clips if clip.label}
    ties = [
        {tie for clip in clips if clip.key in side for tie in (*clip.groups, *clip.performances, clip.recording)}
        for side in sides
    ]
    assert sum(map(len, ties)) == len(set().union(*ties))


def test_the_split_does_not_tell_hidden_classes_apart(split_params):
    """Swapping two hidden classes, with the names of their groups and performances, changes nothing."""
    rng = random.Random(0)
    keys = [f"{rng.getrandbits(80):020x}" for _ in range(24)]

    def split_with(classes):
        clips = []
        for n, key in enumerate(keys):
            label = classes[n % 3]
            listed = Listed(f"{label}/{n}", label, f"{label}{n // 6}", "", f"{label}{n // 6}")
            clips.append(replace(annotate(key, key, [listed]), view=f"cam{n % 2}"))
        return draw_split(clips, split_params(novel=["a", "z"]))[0]

    split = split_with("amz")
    assert split == split_with("zma")
    assert [clip.key for clip in split.train] == sorted(clip.key for clip in split.train)
    assert len({clip.group for clip in split.train}) == len({clip.performance for clip in split.train}) == 9
