"""Each control does what it says, and no more."""

import copy

import numpy as np
import pytest

from ncd.datasets.labelled_time import LabelledSpan
from ncd.errors import NcdError
from ncd.review.acts import Act
from tests.review.material import RECORDING, Reviewer

FIRST, SECOND, THIRD, FOURTH = (f"(cluster {number})" for number in range(1, 5))


@pytest.fixture
def user(tmp_path):
    return Reviewer(tmp_path / "labels.csv")


@pytest.mark.parametrize("name", ["hop", "class0"])
@pytest.mark.parametrize("place", [0, -1])
def test_a_label_on_one_clip_moves_only_its_other_view(user, name, place):
    row = user.performances(FIRST)[place]
    assert user.act("label", [row], name=name) == user.views_of(row)
    assert user.sizes()[FIRST] == 26 and len(user.board.sets) == 6 + (name == "hop")
    assert [user.board.clip(each)["origin"] for each in (row, *user.views_of(row))] == ["you", "inferred"]
    assert user.act("remove", [row]) == user.views_of(row) and user.sizes()[FIRST] == 28


def test_several_labels_draw_in_their_like_and_it_is_told(tmp_path):
    user = Reviewer(tmp_path / "labels.csv", clusters=2)
    action = user.truth[user.performances(FIRST)[0]]
    rows = [row for row in user.performances(FIRST) if user.truth[row] == action][:4]
    others = user.act("label", rows, name="hop")
    assert sorted([*rows, *others]) == np.flatnonzero(user.truth == action).tolist()
    assert set(user.session.change.were) == {FIRST}


def test_what_the_user_said_is_never_overruled(user):
    row, known = user.performances(FIRST)[0], int(np.flatnonzero(user.board.origins)[0])
    said = {row: "class0", user.views_of(row)[0]: "class1", known: "hop"}
    for each, name in said.items():
        user.act("label", [each], name=name)
    user.act("label", user.performances(FIRST)[:5], name="skip")
    user.act("merge", title="skip", name=SECOND)
    user.act("split", title="skip")
    assert {each: user.board.titles[each] for each in said} == said
    assert user.board.titles[user.views_of(known)[0]] == user.truth[known]


def test_naming_merging_and_unnaming_clusters_move_no_other_clip(user):
    assert user.act("merge", title=THIRD, name=SECOND) == [] and user.sizes()[SECOND] == 56
    assert user.board.naming.classes == ["class0", "class1", "class2"]
    assert user.act("name", title=SECOND, name="hop") == [] and user.sizes()["hop"] == 56
    assert user.act("merge", title="class0", name=FIRST) == [] and user.sizes()["class0"] == 56
    assert user.board.counts()["you"] == 0
    assert user.act("unname", title="hop") == [] and (user.sizes()[SECOND], user.sizes()[THIRD]) == (28, 28)
    assert user.act("set-aside", title=THIRD) == [] and user.sizes()["(ignore)"] == 28
    assert user.act("unname", title="(ignore)") == [] and user.sizes()[THIRD] == 28


@pytest.mark.parametrize("is_chosen", [False, True])
def test_a_cluster_of_two_actions_is_split_and_each_half_named(tmp_path, is_chosen):
    user = Reviewer(tmp_path / "labels.csv", clusters=2)
    assert len(set(user.truth[user.board.members(FIRST)])) == 2
    others = user.act("split", user.performances(FIRST)[:is_chosen], title=FIRST)
    assert len(others) == 28 - is_chosen and set(user.board.titles[others]) == {THIRD}
    for title in (FIRST, SECOND, THIRD):
        (name,) = set(user.truth[user.board.members(title)])
        assert user.act("name", title=title, name=name) == []
    assert (user.restarted().board.titles == user.truth).all()


def test_a_new_action_is_split_off_a_known_class(tmp_path):
    user = Reviewer(tmp_path / "labels.csv", clusters=0)
    title = user.board.titles[user.truth == "class5"][0]
    user.act("split", [row for row in user.performances(title) if user.truth[row] == "class5"][:2], title=title)
    assert "class5" in set(user.truth[user.board.members(FIRST)]) and title not in user.truth[user.board.members(FIRST)]


def test_leaving_out_drops_just_those_clips(user):
    rows = user.board.members(FIRST)[:3].tolist()
    assert user.act("leave-out", rows) == [] and user.sizes()[FIRST] == 25 and user.board.counts()["left-out"] == 3
    assert not {user.findings.keys[row] for row in rows} & {c["key"] for c in user.board.next_clips()["unnamed"]}
    with pytest.raises(NcdError, match="every clip is left out"):
        user.act("leave-out", range(len(user.truth)))
    assert user.restarted().board.counts()["left-out"] == 3


def test_a_rename_reaches_the_dataset_the_labels_and_the_recordings(tmp_path):
    user = Reviewer(tmp_path / "labels.csv", spans=[LabelledSpan(0, 5, "class0")])
    user.act("label", user.performances(FIRST)[:1], name="Class0")
    user.act("label", keys=[f"{RECORDING}_9000-9500"], name="class0")
    assert user.act("rename", title="class0", name="stroll") == []
    assert "class0" not in user.session.reading.classes and user.sizes()["stroll"] == 30
    assert user.session.reading.time.recordings[0].spans == [(0, 5, "stroll"), (9, 9.5, "stroll")]
    with pytest.raises(NcdError, match="is a class already"):
        user.act("rename", title="stroll", name="CLASS1")
    user.act("merge", title="class1", name="stroll")
    user.act("rename", title="stroll", name="Stroll")
    assert user.sizes()["Stroll"] == 58 and user.board.naming.classes == ["Stroll", "class2"]


def test_a_span_holds_against_all_that_it_overlaps(tmp_path):
    (file := tmp_path / "labels.csv").write_text(f"path,label,key\n,a,{RECORDING}_0-10000\n,b,{RECORDING}_3000-10000\n")
    user = Reviewer(file, spans=[LabelledSpan(8, 20, "walk")])
    user.act("label", keys=[f"{RECORDING}_1000-5000"], name="c")
    user.act("remove", keys=[f"{RECORDING}_7000-9000"])
    user.act("leave-out", keys=[f"{RECORDING}_15000-30000"])
    expected = [
        (0, 1, "a"),
        (1, 5, "c"),
        (5, 7, "b"),
        (8, 9, "walk"),
        (9, 10, "b"),
        (10, 15, "walk"),
        (15, 30, "(ignore)"),
    ]
    assert user.restarted().session.reading.time.recordings[0].spans == expected
    with pytest.raises(NcdError, match="no label of yours"):
        user.act("remove", keys=[f"{RECORDING}_11000-12000"])


@pytest.mark.parametrize(
    "name", ["Unknown", "-1", " ", "(Ignore)", "(cluster 2)", "a\nb", "#REF!", "x" * 101, "a\u202e"]
)
def test_a_name_that_would_not_be_a_class_is_refused(user, name):
    for act in (
        {"kind": "label", "rows": [0]},
        {"kind": "name", "title": FIRST},
        {"kind": "rename", "title": "class0"},
    ):
        with pytest.raises(NcdError):
            user.act(name=name, **act)
    assert not user.file.exists()


def test_a_released_label_still_names_its_cluster_and_can_be_corrected_alone(user):
    row = user.performances(FIRST)[0]
    user.file.write_text(f"path,label,key\nold.mp4,hop,{user.findings.keys[row]}\n")
    assert user.sizes()["hop"] == 28
    assert user.act("label", [row], name="class0") == user.views_of(row)
    user.undo()
    assert user.act("remove", [row]) == [] and user.board.counts()["you"] == 0 and user.sizes()["hop"] == 28


def test_an_act_on_a_cluster_that_has_changed_since_is_refused(user):
    user.act("split", title=FIRST)
    with pytest.raises(NcdError, match="changed in another tab"):
        user.session.act(Act(kind="name", title=FIRST, name="hop", revision=0))
    user.session.act(Act(kind="label", keys=user.findings.keys[:1], name="hop", revision=0))
    assert user.board.titles[0] == "hop"


def test_the_estimate_counts_only_what_could_have_been_foretold(user):
    def checks():
        return {each["name"]: (each["right"], each["checked"]) for each in user.board.estimates}

    user.act("name", title=FIRST, name="hop")
    assert checks()["hop"] == (0, 0) and checks()["class0"] == (6, 6)
    user.act("label", user.board.members("hop")[:10].tolist(), name="hop")
    assert checks()["hop"] == (5, 5)
    user.act("label", user.performances("class1")[:1], name="hop")
    assert checks()["hop"] == (5, 6) and checks()["class1"] == (6, 7)


def test_a_new_class_takes_the_next_digit_whatever_its_name(user):
    user.act("name", title=FIRST, name="zigzag")
    user.act("label", user.performances("class1")[:1], name="amble")
    user.act("rename", title="class0", name="yawn")
    reading = user.session.current()
    assert reading.by_age(reading.classes) == ["yawn", "class1", "class2", "zigzag", "amble"]
    with pytest.raises(NcdError, match="reserved"):
        user.act("rename", title="amble", name="Cluster 3")


def test_after_any_acts_the_model_learns_what_the_page_shows_and_undo_goes_all_the_way_back(user):
    generator, start, done = np.random.default_rng(0), user.board.titles, 0
    for kind in generator.choice(["label", "leave-out", "remove", "name", "unname", "split", "merge", "rename"], 70):
        title, other = generator.choice(list(user.sizes()), 2).tolist()
        rows = generator.choice(user.board.members(title), generator.integers(4)).tolist()
        before = user.board.titles
        try:
            others = user.act(kind, rows, title=title, name=other if kind == "merge" else f"n{generator.integers(9)}")
        except NcdError:
            continue
        done += 1
        meant = (
            rows
            if kind in ("label", "leave-out", "remove", "split")
            else np.flatnonzero(np.isin(before, [title, other]))
        )
        assert set(np.flatnonzero(before != user.board.titles)) <= {*others, *meant}
        assert all(user.board.titles[row] == name for row, name in user.board.naming.own.items())
    board = user.restarted().board
    assert done > 25 and (board.titles == user.board.titles).all()
    model = copy.deepcopy(user.model).answer(board.naming.answers)
    assert model.classes == board.naming.classes
    assert all(set(board.titles[cluster.rows]) == {cluster.name} for cluster in model.clusters_ if cluster.name)
    for _ in range(done):
        user.undo()
    assert (user.board.titles == start).all() and not user.file.exists()
