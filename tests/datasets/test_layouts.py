import pytest

from ncd.datasets.clips import Listed
from ncd.datasets.layouts import list_clips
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
        {"v_Lunges_g01_c01.avi": "Lunges", "Show_ride_bike_f_cm_np1_le_med_0.avi": "ride_bike"},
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
        {"train/x/a.mp4": ("x", TRAIN), "val/x/a.mp4": ("x", TRAIN), "test/x/a.mp4": ("x", TEST)},
    ],
)
def test_folders_give_subsets(make_videos, expected):
    assert {clip.path: (clip.label, clip.subsets) for clip in list_clips(make_videos(*expected))} == expected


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
        list_clips(make_videos("notes.txt") / path)
