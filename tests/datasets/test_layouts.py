import random
import shutil

import pytest

from ncd.datasets.clips import Listed
from ncd.datasets.layouts import list_clips, read_dataset
from ncd.errors import NcdError

TRAIN, TEST = ("train",), ("test",)


@pytest.mark.parametrize(
    "expected",
    [
        {"walk/a.mp4": "walk", "run/a.mp4": "run", "run/day 1/b.MOV": "run", "007/a.avi": "007"},
        {"walk/a.mp4": "walk", "unlabeled/b.mp4": None, "Unlabelled/day/c.mp4": None},
        {"labeled/walk/a.mp4": "walk", "unlabeled/b.mp4": None},
        {"unlabeled/monday/a.mp4": None, "unlabeled/tuesday/a.mp4": None},
        {"export/all/walk/a.mp4": "walk", "export/all/run/a.mp4": "run"},
        {"a.mp4": None, "b.webm": None},
        {"train/a.mp4": "train", "bus/a.mp4": "bus"},
        {"train/walk/a.mp4": "walk", "unlabeled/a.mp4": None},
        {"UCF-101/PushUps/v_Pushups_g01_c01.avi": "PushUps", "unlabeled/v_Lunges_g01_c01.avi": None},
        {"v_Lunges_g01_c01.avi": "Lunges", "v_Biking_g01_c01.avi": "Biking"},
        {"mine/v_Lunges_g01_c01.avi": "Lunges", "mine/v_Biking_g01_c01.avi": "Biking", "foo/a.mp4": "foo"},
        {"Lunges/v_Lunges_g01_c01.avi": "Lunges", "Lunges/v_Biking_g01_c01.avi": "Lunges"},
        {"Show_ride_bike_f_cm_np1_le_med_0.avi": "ride_bike"},
        {"valid/a.mp4": "valid", "invalid/a.mp4": "invalid", "set/a.mp4": "set", "s1/a.mp4": "s1"},
        {"walk/ann/a.mp4": "walk", "tai chi/ann/a.mp4": "tai chi", "laufen/take 2/a.mp4": "laufen"},
        {"ann/walk/a.mp4": "walk", "ann/tai chi/a.mp4": "tai chi", "bob/walking/a.mp4": "walking"},
        {"sports/run/a.mp4": "run", "sports/jump/a.mp4": "jump", "cook/a.mp4": "cook"},
        {"mine/foo/a.mp4": "foo", "mine/bar/a.mp4": "bar", "to_label/a.mp4": None, "b.mp4": None},
        {"day1/a.mp4": None, "2024-01-05/a.mp4": None, "DCIM/100GOPRO/a.mp4": None, "day2/foo/a.mp4": "foo"},
        {"foo/x_0001/x_0001.mp4": "foo", "bar/x_0002/x_0002.mp4": "bar"},
        {"walk/unknown/a.mp4": "walk", "walk/unlabelled/a.mp4": None, "unknown person/a.mp4": "unknown person"},
        {"run1/foo/a.mp4": "foo", "run1/bar/a.mp4": "bar", "run2/foo/a.mp4": "foo"},
        {"1/a.mp4": "1", "-1/a.mp4": None},
        {"Walk/a.mp4": "walk", "walk/b.mp4": "walk", "cafe\u0301/a.mp4": "café", "Sit down/a.mp4": "Sit down"},
        {"sit-down/a.mp4": "sit_down", "sit_down/b.mp4": "sit_down", "sit_down/c.mp4": "sit_down"},
        {"fall/ward3_20240105_093000_cam1.mp4": "fall", "sit/ward3_20240107_080000_cam1.mp4": "sit"},
        {"ward3_20240105_093000_cam1.mp4": None, "ward3_20240107_080000_cam1.mp4": None},
        {"run/a.h264": "run", "run/b.H265": "run", "run/c.dav": "run", "run/d.mjpeg": "run", "run/e.MOD": "run"},
        {"basketball/v_shooting_01/v_shooting_01_01.mpg": "basketball"},
        {'-a.b/Mr. O\'Neil "x" #&()[]{}!;%:.MP4': "-a.b", "走る/é.mkv": "走る"},
    ],
)
def test_folders_give_labels(make_videos, expected):
    assert list_clips(make_videos(*expected)) == [
        Listed(path, expected[path], "g01" if "v_" in path else "Show" if "Show" in path else "")
        for path in sorted(expected)
    ]


@pytest.mark.parametrize(
    "expected",
    [
        {"train/walk/a.mp4": ("walk", TRAIN), "Test/walk/a.mp4": ("walk", TEST), "test/b.mp4": (None, TEST)},
        {
            "train/walk/a.mp4": ("walk", TRAIN),
            "val/walk/a.mp4": ("walk", TEST),
            "unlabeled/a.mp4": (None, ()),
        },
        {"walk/a.mp4": ("walk", ()), "test/walk/a.mp4": ("walk", TEST), "test/b.mp4": (None, TEST)},
        {"foo/a.mp4": ("foo", ()), "Val_videos/foo/a.mp4": ("foo", TEST)},
        *({"train/x/a.mp4": ("x", TRAIN), f"{name}/x/a.mp4": ("x", TEST)} for name in ("evaluation", "test_2024")),
        {"x/a.mp4": ("x", ()), "test2/a.mp4": (None, TEST), "Test clips (old)/x/a.mp4": ("x", TEST)},
        {"foo/train/a.mp4": ("foo", TRAIN), "foo/test/a.mp4": ("foo", TEST)},
        {"train/x/a.mp4": ("x", TRAIN), "val/x/a.mp4": ("x", TRAIN), "test/x/a.mp4": ("x", TEST)},
    ],
)
def test_folders_give_subsets(make_videos, expected):
    assert {clip.path: (clip.label, clip.subsets) for clip in list_clips(make_videos(*expected))} == expected


@pytest.mark.parametrize(
    "name",
    ["Unlabeled_videos", "UNLABELLED 2", "not labelled", "no_label", "unknown", "UNKNOWN", "Unknown clips", "unsorted",
     "To Label", "uncategorized", "unannotated", "-1"],
)  # fmt: skip
def test_folders_of_unlabelled_videos_are_no_class(make_videos, name):
    root = make_videos("walk/a.mp4", f"{name}/a.mp4", f"{name}/monday/a.mp4")
    assert {clip.path for clip in list_clips(root) if clip.label} == {"walk/a.mp4"}


def test_folders_give_groups_and_views(make_videos):
    clips = list_clips(make_videos("Subject01/foo/cam2/a.mp4", "bar/subject01/a.mp4"))
    assert [(clip.label, clip.group, clip.view) for clip in clips] == [
        ("foo", "subject01", "cam2"),
        ("bar", "subject01", ""),
    ]


def test_one_action_among_a_folders_kinds_does_not_decide(make_videos):
    root = make_videos("serve/flat/a.mp4", "serve/kick/a.mp4", "serve/slice/a.mp4", "forehand/a.mp4")
    with pytest.raises(NcdError, match="'serve' could be a class"):
        list_clips(root)
    (root / "classes.txt").write_text("serve\nforhand\n")
    listing = read_dataset(root)
    assert {clip.label for clip in listing.clips} == {"serve", "forehand"}
    assert "'forhand'" in listing.warnings[0]


def test_a_folder_beside_train_that_is_no_subset_is_named(make_videos):
    assert "'ward3/fall'" in read_dataset(make_videos("train/fall/a.mp4", "ward3/fall/a.mp4")).warnings[0]


def test_the_owner_is_shown_how_nested_folders_were_read(make_videos):
    layout = " ".join(read_dataset(make_videos("sports/run/a.mp4", "sports/jump/a.mp4", "fall/hard/a.mp4")).layout)
    assert "the folders inside 'sports'" in layout
    assert "count as the class that holds them: 'fall/hard'" in layout


@pytest.mark.parametrize(
    ("stated", "labels"), [("rot\nblau\n", ["blau", "blau", "rot", "rot"]), ("ann\nbob", ["ann", "bob", "ann", "bob"])]
)
def test_two_levels_that_could_both_be_the_classes_are_refused_until_they_are_named(make_videos, stated, labels):
    root = make_videos(*(f"{outer}/{inner}/a.mp4" for outer in ("rot", "blau") for inner in ("ann", "bob")))
    with pytest.raises(NcdError, match=r"could be a class, or hold the classes 'ann', 'bob'; .* classes\.txt"):
        list_clips(root)
    (root / "classes.txt").write_text(stated)
    assert [clip.label for clip in list_clips(root)] == labels


@pytest.mark.parametrize("stray", ["v_Lunges_g01_c01.avi", "alba1_07_walk_cam0.avi", "A_wave_f_cm_np1_le_med_0.avi"])
def test_a_stray_public_name_says_nothing(make_videos, stray):
    make_videos("testlist01.txt", content="v_Lunges_g01_c01.avi")
    root = make_videos(stray, f"fall/{stray}", "sit/a.mp4", "sit/b.mp4", "sit/c.mp4")
    assert {clip for clip in list_clips(root) if stray in clip.path} == {Listed(stray), Listed(f"fall/{stray}", "fall")}


def test_a_public_name_never_overrides_its_folder(make_videos):
    root = make_videos(
        "arms/alba1_01_check-watch_cam0.avi", "legs/alba1_07_walk_cam0.avi", "legs/amel1_10_kick_cam0.avi"
    )
    assert [(clip.label, clip.group) for clip in list_clips(root)] == [
        ("arms", "alba"),
        ("legs", "alba"),
        ("legs", "amel"),
    ]


def test_a_public_dataset_keeps_its_groups_beside_more_footage(make_videos):
    public = [f"UCF-101/Lunges/v_Lunges_g{number:02}_c01.avi" for number in range(1, 26)]
    alone = list_clips(make_videos(*public))
    assert list_clips(make_videos(*(f"mine/{number}.mp4" for number in range(60))))[:25] == alone
    assert len({clip.group for clip in alone}) == 25


def random_folder(rng, number):
    """The videos under one top folder, each with the label and the test role that its owner meant."""
    classes = rng.sample(["walk", "run", "sit_down", "tai chi", "café", "007", "走る"], rng.randint(2, 3))
    inner = rng.choice(["", "", "day 1/", "subject2/", "cam0/", "take3/", "ann/"])
    one = rng.choice([classes[0], classes[0].upper(), classes[0].replace("é", "e\u0301")])
    kind = rng.choice(["class", "class", "wrapper", "subset", "unlabelled"])
    if kind == "class":
        return {f"{one}/{inner}{number}.mp4": (classes[0], False)}
    if kind == "unlabelled":
        top = rng.choice(["unlabeled", "Unlabelled_videos", "unknown", "to sort", "-1", "2024-01-05"])
        return {f"{top}/{inner * (top[0] != '2')}{number}.mp4": (None, False)}
    top = rng.choice(["data", "export/all", "sports", "mine", "day2"] if kind == "wrapper" else ["train", "test"])
    return {f"{top}/{label}/{inner}{number}.mp4": (label, top == "test") for label in classes}


def test_adding_a_folder_does_not_change_what_the_others_mean(make_videos):
    compared = 0
    for seed in range(300):
        rng, meant = random.Random(seed), {}
        for number in range(5):
            meant |= random_folder(rng, number)
            try:
                clips = list_clips(make_videos(*meant))
            except NcdError as error:
                assert "could be a class" in str(error), seed
                break
            read = {clip.path: (clip.label and clip.label.lower(), clip.subsets == TEST) for clip in clips}
            # One folder of an unfamiliar name around all others is taken for a wrapper, until there is a second.
            if not (len(meant) == number + 1 and len({label for label, _ in meant.values() if label}) == 1):
                assert read == meant, seed
                compared += number > 0
        shutil.rmtree(make_videos())
    assert compared > 800


def test_ixmas_views_share_a_performance(make_videos):
    root = make_videos(
        "alba/alba1_04_sit-down_cam0_frames_0268_0349.avi",
        "alba/alba1_04_sit-down_cam3_frames_0268_0349.avi",
        "alba/alba2_04_sit-down_cam0_frames_0268_0349.avi",
    )
    first, second, retake = list_clips(root)
    assert (second.label, second.group, second.view) == ("sit-down", "alba", "cam3")
    assert first.performance == second.performance != retake.performance


def test_stray_files_are_passed_over(make_videos):
    strays = [
        ".DS_Store",
        "walk/._a.mp4",
        "walk/a.txt",
        "Annotation/a.xgtf",
        "__MACOSX/walk/a.mp4",
        ".x/a.mp4",
    ]
    assert list_clips(make_videos("walk/a.mp4", *strays)) == [Listed("walk/a.mp4", "walk")]


def test_loose_videos_are_named(make_videos, caplog):
    assert list_clips(make_videos("walk/a.mp4", "b.mp4"))[0] == Listed("b.mp4")
    assert "'b.mp4'" in caplog.text


def test_links_are_followed_and_loops_end(make_videos):
    root = make_videos("walk/a.mp4", "../elsewhere/b.mp4")
    (root / "run").symlink_to("../elsewhere")
    (root / "walk/to_root").symlink_to(root)
    (root / "walk/above_root").symlink_to(root.parent)
    (root / "run/here").symlink_to(".")
    (root / "itself").symlink_to("itself")
    assert [clip.path for clip in list_clips(root)] == ["run/b.mp4", "walk/a.mp4"]


@pytest.mark.parametrize("lists", ["ucfTrainTestlist", "../ucfTrainTestlist", ".", "../Splits/ucfTrainTestlist"])
def test_ucf_lists_match_by_stem(make_videos, lists, caplog):
    root = make_videos("Run/v_Run_g01_c01.mp4", "Run/v_run_g08_c01.mp4", "Run/v_Run_g09_c09.mp4")
    make_videos(f"{lists}/trainlist01.txt", content="\ufeffRun\\v_Run_g08_c01.avi 1\r\n\r\nX/v_X_g08_c01.avi 2")
    make_videos(f"{lists}/testlist01.txt", f"{lists}/trainlist02.txt", content="Test\nRun/v_Run_g01_c01.avi\n")
    assert [clip.subsets for clip in list_clips(root)] == [("test", "train", ""), (), ("train", "", "")]
    assert "v_Run_g09_c09" in caplog.text


def test_a_clip_in_both_lists_is_refused(make_videos):
    root = make_videos("Run/v_Run_g01_c01.avi", "trainlist01.txt", "testlist01.txt", content="v_Run_g01_c01.avi")
    with pytest.raises(NcdError, match=r"trainlist01\.txt, line 1: .* both test and train"):
        list_clips(root)


def test_hmdb_lists(make_videos):
    names = [f"A;_b_(1)_wave_f_cm_np1_le_med_{number}.avi" for number in range(3)]
    root = make_videos(*(f"wave/{name}" for name in names))
    lines = f'name;split\r\n{names[0]} 0 \r\n"{names[1]}";1\r\n{names[2]}\t2\r\n'
    make_videos("splits/wave_test_split1.txt", content=lines)
    assert [(clip.group, clip.subsets[0]) for clip in list_clips(root)] == [
        ("A;_b_(1)", subset) for subset in ("unused", "train", "test")
    ]
    make_videos("splits/wave_test_split1.txt", content=f"{lines}{names[0]} 3")
    with pytest.raises(NcdError, match="line 5: expected a file name, then 0"):
        list_clips(root)


@pytest.mark.parametrize(
    ("path", "message"), [("missing", "does not exist"), ("notes.txt", "is a file"), (".", "holds no videos")]
)
def test_a_wrong_root_is_named(make_videos, path, message):
    with pytest.raises(NcdError, match=f"data.root: .* {message}"):
        list_clips(make_videos("notes.txt") / path, "data.root")
