"""The jobs that people come for, in Chromium, against the server of a real project."""

import csv
import re
import signal
import tarfile

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import ncd
from ncd.cli.main import app
from ncd.core.files import read_document, write_document
from ncd.review.findings import Findings
from ncd.workflow import paths
from tests.browsing import run_stages, serving
from tests.project import REPOSITORY, Project

MARKUP = "</script><!--\"'><em class=injected>{{7*7}}&amp;</em>"


@pytest.fixture(scope="module")
def served(finished_project, tmp_path_factory):
    project = finished_project.copy(tmp_path_factory.mktemp("served") / "project")
    with serving(project) as server:
        server.project, server.labels = project, project.root / "labels.csv"
        yield server


@pytest.fixture
def server(served):
    """With no labels."""
    served.labels.unlink(missing_ok=True)
    return served


def saved(server):
    return [(row["label"], row["applies_to"]) for row in csv.DictReader(server.labels.open(encoding="utf-8-sig"))]


def done(page, text):
    expect(page.locator("#change .text")).to_contain_text(text)
    page.wait_for_function("() => !document.body.matches('.drawing')")


def visit(page, view):
    page.click(f"aside a[href='#{view}']")
    page.wait_for_selector(f"main.of-{view}")


def test_clips_are_labelled_by_mouse_and_keyboard_and_each_act_can_be_undone(server, open_page):
    page = open_page(f"{server.address}#all?only=inferred")
    expect(page.locator(".tile")).to_have_count(server.get("api/state")["counts"]["inferred"])
    page.click(".tile >> nth=0")
    page.click(".tile >> nth=3", modifiers=["Shift"])
    page.keyboard.type("lUnknown\n")
    expect(page.locator("#selection .error")).to_contain_text("choose another name")
    assert not server.labels.exists()
    page.fill("#selection input", MARKUP)
    page.click("#selection .primary")
    done(page, f"Labelled 4 clips “{MARKUP}”")
    assert saved(server) == [(MARKUP, "clip")] * 4
    others = int(re.search(r"(\d+) other clips changed", page.inner_text("#change"))[1])
    page.click("#change >> text=Show")
    expect(page.locator(".of-changed .tile:has(.chip.inferred):has-text('was ')")).to_have_count(others)

    visit(page, "you")
    expect(page.locator(".tile .chip.you")).to_have_text([MARKUP] * 4)
    for key, text in (("x", "Left out 1 clip"), ("Delete", "Removed your label"), ("1", "Labelled 1 clip")):
        page.focus(".tile:has(.chip.you) >> nth=0")
        page.keyboard.press(key)
        done(page, text)
    assert len(saved(server)) == 3 and ("(ignore)", "clip") in saved(server)
    for text in ("Labelled 1 clip", "Removed", "Left out"):
        page.keyboard.press("u")
        done(page, f"Undone: {text}")
    assert saved(server) == [(MARKUP, "clip")] * 4
    page.focus(".tile >> nth=0")
    page.keyboard.type("121")
    expect(page.locator(".tile .chip.you", has_text=MARKUP)).to_have_count(1)
    for view in ("map", "next", "scores", "classes"):
        visit(page, view)
        assert page.locator("em, .injected").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_clip_plays_is_found_on_the_map_and_leads_to_its_like(server, open_page):
    page = open_page(f"{server.address}#map")
    box = page.locator(".plot canvas").bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    page.mouse.down()
    for right, down in ((1, 0), (1, 1), (0, 1)):
        page.mouse.move(box["x"] + 9 + right * (box["width"] - 18), box["y"] + 9 + down * (box["height"] - 18))
    page.mouse.up()
    total = server.get("api/state")["counts"]["all"]
    expect(page.locator("#selection .count")).to_have_text(f"{total} clips selected")
    page.focus(".side .tile")
    page.keyboard.press("Enter")
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.2")
    assert page.evaluate("document.querySelector('video').videoWidth") == 64
    page.keyboard.press("2")
    expect(page.locator("#viewer")).to_contain_text(f"2 of {min(total, 60)}")
    assert len(saved(server)) == 1
    page.keyboard.press("m")
    expect(page.locator(".of-like .tile")).to_have_count(total - 1)
    page.wait_for_function("() => document.querySelector('.tile img').naturalWidth > 0")


def test_clusters_are_split_named_merged_and_renamed_and_the_pipeline_agrees(project, open_page, monkeypatch):
    with serving(project) as server:
        first, second = open_page(f"{server.address}#classes"), open_page(f"{server.address}#classes")
        old = first.locator(".set").first.get_attribute("data-title")
        first.click(".set >> nth=0 >> text=Rename")
        first.keyboard.press("Control+a")
        first.keyboard.type("renamed\n")
        done(first, "Renamed")
        # The other tab catches up by itself.
        expect(second.locator(".set[data-title=renamed]")).to_be_visible()
        largest = max(server.get("api/state")["sets"], key=lambda each: each["inferred"] * (each["kind"] == "class"))
        second.click(f".set[data-title='{largest['title']}'] >> text=Split")
        done(second, "Split Cluster")
        visit(second, "clusters")
        expect(second.locator(".suggested").first).to_contain_text("needs clips, and a frozen X-CLIP")
        second.fill(".set >> nth=-1 >> input", "fresh")
        second.keyboard.press("Enter")
        done(second, "Named Cluster")
        expect(second.locator("#change")).to_contain_text("No other clip changed")
        visit(second, "classes")
        other = second.locator(".set:not([data-title=fresh], [data-title=renamed])").first
        other.get_by_text("Merge…").click()
        other.locator("select").select_option("renamed")
        other.locator(".primary").click()
        done(second, "into “renamed”")
        shown = {clip["key"]: clip["title"] for clip in server.get("api/clips?source=all")["clips"]}
        server.process.kill()
        expect(second.locator(".alert")).to_contain_text("does not answer")

    learned = []
    answer = ncd.OpenWorld.answer
    monkeypatch.setattr(ncd.OpenWorld, "answer", lambda *given: learned.append(answer(*given)))
    run_stages(project, monkeypatch, "scan", "open_world", "evaluate", "report")
    keys, classes = Findings.load(paths.OPEN_WORLD).keys, ncd.OpenWorld.load(paths.MODEL).classes
    assert set(classes) == {title for title in shown.values() if "(cluster" not in title} > {"fresh", "renamed"}
    assert old not in classes
    for cluster in learned[0].clusters_:
        (title,) = {shown[keys[row]] for row in cluster.rows}
        assert title == cluster.name or (cluster.name is None and "(cluster" in title)
    for name, rows in learned[0].recognised_.items():
        assert {shown[keys[row]] for row in rows} <= {name, "renamed"}
    report = open_page(f"{(project.root / paths.REPORT).as_uri()}#classes")
    expect(report.locator(".set")).to_have_count(len(classes))


def test_the_page_says_when_the_pipeline_has_other_clusters_and_ctrl_c_is_no_error(project, monkeypatch):
    with serving(project) as server:
        for count, is_outdated in ((None, False), (9, True)):
            project.set({"open_world.new_classes": count})
            run_stages(project, monkeypatch, "open_world")
            assert server.get("api/state")["isOutdated"] == is_outdated
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 0


def test_the_report_shows_scores_and_pictures_and_cannot_label(finished_project, open_page):
    page = open_page((finished_project.root / paths.REPORT).as_uri())
    page.wait_for_function("() => document.querySelector('.tile img').naturalWidth > 0")
    assert page.locator("form, main button").count() == 0
    page.check("#animate")
    assert page.locator(".tile img").first.evaluate("image => image.getAnimations()[0].playState") == "running"
    page.uncheck("#animate")
    page.click(".set h3 a")
    page.wait_for_selector(".of-set .tile")
    for view in ("map", "next", "scores"):
        visit(page, view)
    accuracy = finished_project.json("metrics/discovery.json")["kmeans"]["acc"]
    assert all(text in page.inner_text("main") for text in (f"{accuracy:.1%}", "an oracle named"))
    cells = page.locator(".loop .matrix :is(.right, .wrong)").all_inner_texts()
    assert sum(map(int, cells)) == finished_project.json("metrics/data.json")["held_out_clips"]
    assert page.locator("details .matrix").count() == 3


def test_no_hidden_label_reaches_the_page(server):
    project = server.project
    hidden = set(project.json(paths.TRAINING_TRUTH)["labels"].values()) - set(project.json(paths.SPLIT)["known"])
    views = ["state", "next", "map", "estimates", "recordings", "clips?source=all", "clips?source=held-out"]
    told = [str(server.get(f"api/{view}")) for view in views]
    assert hidden and not any(name in text for name in hidden for text in told)
    assert [server.get(f"api/clips?source=all&q={name}")["total"] for name in hidden] == [0] * len(hidden)
    listed = {clip["key"] for view in views[-2:] for clip in server.get(f"api/{view}")["clips"]}
    assert listed == {clip["key"] for clip in project.json(paths.MEDIA)["clips"]}


def test_it_lets_nobody_else_in(server):
    key, own = server.get("api/clips?source=all")["clips"][0]["key"], f"http://{server.url.netloc}"
    act = {"kind": "label", "keys": [key], "name": "hop"}
    assert server.url.hostname == "127.0.0.1"
    for path in ("/", "/api/state", f"/media/{key}/preview", f"/{'x' * 32}/", f"{server.url.path[:-2]}/api/state"):
        assert server.request(path)[0] == 403
    assert server.request("api/state", Host=f"example.invalid:{server.url.port}")[0] == 403
    for origin in ({}, {"Origin": "null"}, {"Origin": "http://example.invalid"}, {"Origin": "http://127.0.0.1:1"}):
        assert server.request("api/act", act, **origin)[0] == 403
    for name in ("params.yaml", "..%2Fparams.yaml", "0" * 20, f"{key}_1-2"):
        assert server.request(f"media/{name}/pieces/0")[0] == server.request(f"media/{name}/preview")[0] == 404
    held_out = server.project.json(paths.SPLIT)["held_out"][:1]
    assert server.request("api/act", act | {"keys": held_out}, Origin=own)[0] == 404
    assert server.request("api/act", {"kind": "erase"}, Origin=own)[0] == 422
    assert not server.labels.exists()
    assert server.request("api/act", act, Origin=own)[0] == 200 and saved(server) == [("hop", "clip")]


def test_the_command_says_what_it_lacks(server, tmp_path, monkeypatch):
    def error(*options):
        return str(CliRunner().invoke(app, ["review", "--no-browser", *options]).exception)

    monkeypatch.setenv("NCD_ROOT", "")
    monkeypatch.chdir(tmp_path)
    assert "project's top folder" in error()
    (tmp_path / "params.yaml").write_text("data: {}")
    assert "run `dvc repro` first" in error()
    monkeypatch.setenv("NCD_ROOT", "")
    monkeypatch.chdir(server.project.root)
    assert "choose another with --port" in error("--port", str(server.url.port))


def test_phrases_find_clips_and_a_suggestion_is_saved_only_if_accepted(open_page, tmp_path, monkeypatch):
    """In the project that the release made, since it has features of the real X-CLIP."""
    with tarfile.open(REPOSITORY / "tests/released/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    project = Project(tmp_path / "project")
    run_stages(project, monkeypatch, "scan", "split", "open_world")
    for path in (paths.BAD_CLIPS, paths.BAD_RECORDINGS):
        write_document(path, clips=[])
    (project.root / "vocabulary.txt").write_text("# Mine\nlifting a box\nswimming\n")
    released, files = (project.root / "labels.csv").read_bytes(), read_document(paths.MEDIA)["clips"]
    with serving(project) as server:
        page = open_page(server.address)
        expect(page.locator("#classes")).to_contain_text("push-up")
        expect(page.locator(".suggested button")).to_have_text(["lifting a box", "swimming"])
        assert (project.root / "labels.csv").read_bytes() == released
        page.click(".suggested button")
        done(page, "“lifting a box”")
        assert (project.root / "labels.csv").read_bytes().count(b"lifting a box") > 0
        page.keyboard.type("/a person doing push-ups\n")
        best = page.locator(".of-search .tile").first.get_attribute("data-key")
        assert "push-up" in next(clip["path"] for clip in files if clip["key"] == best)
