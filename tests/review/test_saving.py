"""Whatever else is in the labels file is still there after the page has written to it."""

import os

import openpyxl
import pytest

from ncd.core.tables import read_lines
from ncd.errors import NcdError
from tests.review.material import Reviewer, fitted

KEYS = fitted()[1].keys


def said(user):
    answers = user.restarted().session.reading.clips.answers
    return answers.labels | answers.clips


@pytest.fixture
def rows(tmp_path):
    return Reviewer(tmp_path / "none.csv").performances("class0")[-4:]


@pytest.mark.parametrize(
    ("encoding", "mark", "ending"),
    [("utf-8", ",", "\n"), ("utf-8-sig", ",", "\r\n"), ("cp1252", ";", "\r\n"), ("utf-16", "\t", "\r\n")],
)
def test_a_table_keeps_its_title_notes_and_strange_rows(tmp_path, rows, encoding, mark, ending):
    first, second, third, fourth = (KEYS[row] for row in rows)
    header = "Class|Video|Key|Notes"
    lines = ["Zoë's labels", "", header, f'class0|a.mp4|{first}|"two{ending}lines"', " hop | gone.mp4 ||café", ""]
    lines += [header, f"class0|b.mp4|{second}|keep this", f"class0|c.mp4|{third}|", "|todo.mp4"]
    (file := tmp_path / "labels.csv").write_bytes(ending.join(lines).replace("|", mark).encode(encoding))
    before, user = file.read_bytes(), Reviewer(file)
    user.act("label", [rows[0], rows[3]], name='=跳, "high"; x')
    user.act("remove", rows[1:3])
    assert said(user) == dict.fromkeys([first, fourth], '=跳, "high"; x')
    text = "".join(read_lines(file)).replace(mark, "|").replace(ending, "\n")
    assert text.startswith("Zoë's labels\n\nClass|Video|Key|Notes|applies_to\n\"'=跳") and third not in text
    for kept in ('|"two\nlines"|clip\n hop | gone.mp4 ||café\n\n', f"\n|b.mp4|{second}|keep this|", "\n|todo.mp4\n"):
        assert kept in text
    assert user.session.reading.warnings == user.restarted().session.reading.warnings
    user.undo()
    user.undo()
    assert file.read_bytes() == before


def test_a_workbook_is_changed_in_place_unless_that_would_damage_it(tmp_path, rows):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About", "these labels"])
    sheet = workbook.create_sheet("Labels")
    for cells in (["Video", "Class", "Key", "Rating"], ["a.mp4", "class0", KEYS[rows[0]], 4.5]):
        sheet.append(cells)
    workbook.save(file := tmp_path / "labels.xlsx")
    user = Reviewer(tmp_path / "labels.csv")
    user.act("label", rows[:2], name="007")
    assert said(user) == {KEYS[row]: "007" for row in rows[:2]} and not user.file.exists()
    workbook = openpyxl.load_workbook(file)
    assert (workbook.active["B1"].value, workbook["Labels"]["D2"].value) == ("these labels", 4.5)
    workbook.active["C1"] = "=1+1"
    workbook.save(file)
    before = file.read_bytes()
    with pytest.raises(NcdError, match=r"formulas.*save it as CSV"):
        user.act("remove", rows[:1])
    assert file.read_bytes() == before


def test_two_servers_and_an_edit_by_hand_lose_nothing(tmp_path, rows):
    (tmp_path / "kept").mkdir()
    (target := tmp_path / "kept/names.csv").touch(0o640)
    (file := tmp_path / "labels.csv").symlink_to(target)
    first, second = Reviewer(file), Reviewer(file)
    first.act("label", rows[:1], name="a")
    second.act("label", rows[1:2], name="b")
    with file.open("a") as typed:
        typed.write(f"x.mp4,c,{KEYS[rows[2]]},clip")
    first.act("label", rows[3:], name="d")
    assert said(first) == dict(zip((KEYS[row] for row in rows), "abcd", strict=True))
    assert file.is_symlink() and target.stat().st_mode & 0o777 == 0o640


def test_an_editor_that_saves_an_old_copy_is_noticed_and_can_be_undone(tmp_path, rows):
    user = Reviewer(tmp_path / "labels.csv")
    user.act("label", rows[:1], name="a")
    old = user.file.read_bytes()
    user.act("label", rows[1:3], name="b")
    user.file.write_bytes(old)
    user.session.current()
    assert "lost 2 of its rows" in user.session.change.text
    user.undo()
    assert len(said(user)) == 3


def test_a_broken_file_is_named_and_never_written_over(tmp_path, rows):
    user = Reviewer(tmp_path / "labels.csv")
    user.act("label", rows[:1], name="a")
    sound = user.file.read_bytes()
    user.file.write_bytes(broken := sound + b"x.mp4,b,1.2E+19,clip\r\n")
    with pytest.raises(NcdError, match=r"line 3: '1.2E.19' is not a clip's key"):
        user.act("label", rows[1:2], name="b")
    assert user.file.read_bytes() == broken and user.board.titles[rows[0]] == "a"
    user.file.write_bytes(sound)
    user.act("label", rows[1:2], name="b")
    assert not user.session.problem


def test_a_failed_write_leaves_the_file_and_the_page_as_they_were(tmp_path, rows, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    user = Reviewer(tmp_path / "labels.csv")
    user.act("label", rows[:1], name="a")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        user.act("label", rows[1:2], name="b")
    assert said(user) == {KEYS[rows[0]]: "a"} and "b" not in user.sizes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels.csv", "store"]
