import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from ncd.errors import NcdError
from ncd.workflow.pull_request.github import AUTHOR, MARKER, publish
from ncd.workflow.pull_request.markdown import code, review_markdown
from ncd.workflow.pull_request.run import review
from tests.project import REPOSITORY, Project
from tests.running import error_line

AS_IN_THE_WORKFLOW = (
    "import sys; sys.modules.update(dict.fromkeys(['torch', 'numpy', 'cv2', 'ffmpeg', 'joblib', 'jinja2']));"
    "from ncd.cli.main import main; main()"
)


@pytest.fixture
def clone(finished_project, tmp_path, monkeypatch):
    """A shallow clone of the branch `topic`, with no data and no `main`."""
    origin = Project(tmp_path / "origin")
    finished_project.run("git", "clone", "--quiet", ".", str(origin.root))
    origin.run("git", "switch", "--quiet", "--create", "topic")
    origin.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "A")
    origin.run("git", "clone", "--quiet", "--depth=1", origin.root.as_uri(), str(tmp_path / "clone"))
    monkeypatch.chdir(tmp_path / "clone")
    return Project(tmp_path / "clone")


def reasons():
    return {(stale.stage, stale.subject) for stale in review("main", "origin")[0]}


def test_the_command_reports_without_torch_and_fails_only_on_a_stale_lock(clone):
    metrics = clone.json("metrics/discovery.json")
    metrics["kmeans"]["acc"] = 0.123
    (clone.root / "metrics/discovery.json").write_text(json.dumps(metrics))
    output = clone.run(sys.executable, "-c", AS_IN_THE_WORKFLOW, "pr").stdout
    assert "matches the code" in output and "`kmeans.acc`" in output and "`0.123`" in output
    clone.set({"shard.max_megabytes": 7})
    finished = clone.run(sys.executable, "-c", AS_IN_THE_WORKFLOW, "pr", check=False)
    assert "| `shard.max_megabytes` | `256` | `7` |" in finished.stdout
    assert "for shard: params.yaml: shard.max_megabytes changed" in error_line(finished)


def test_changed_code_is_named_with_its_stage_even_inside_a_folder(clone):
    for file in ("ncd/demo/actions.py", "ncd/discovery/kmeans.py"):
        with (clone.root / file).open("a") as source:
            source.write("CHANGED = True\n")
    assert reasons() == {("demo", "ncd/demo/actions.py"), ("discover@kmeans", "ncd/discovery/kmeans.py")}


def test_matrix_stages_that_are_added_or_dropped_are_named(clone):
    clone.set({"discovery.methods": ["nev_ncd", "uno"]})
    assert {("discover@uno", "dvc.lock"), ("discover@kmeans", "dvc.lock")} <= reasons()


def test_a_base_that_does_not_exist_is_named(clone):
    with pytest.raises(NcdError, match="base branch trunk cannot be fetched"):
        review("trunk", "origin")


def test_users_text_stays_text():
    assert code("@all | <img>\n# `x` \\| y") == "`` @all \\| <img> # `x` \\ \\| y ``"
    huge = {"params.yaml": {f"key{number}": {"old": "a" * 999, "new": "b" * 999} for number in range(999)}}
    assert len(review_markdown("main", [], huge, huge)) < 65_536


@pytest.fixture
def github(monkeypatch, tmp_path):
    """The comments on pull request 5 of a mock GitHub, where only the token `writer` may write."""
    comments = [{"id": number, "user": {"login": "someone"}, "body": MARKER} for number in range(120)]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            query = {name: int(value) for name, (value,) in parse_qs(urlsplit(self.path).query).items()}
            self.reply(200, comments[(query["page"] - 1) * query["per_page"] :][: query["per_page"]])

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.headers["Authorization"] != "Bearer writer":
                return self.reply(403, {})
            if (self.command, self.path) == ("POST", "/repos/o/r/issues/5/comments"):
                comments.append({"id": len(comments), "user": {"login": AUTHOR}, **body})
            else:
                comments[int(self.path.removeprefix("/repos/o/r/issues/comments/"))].update(body)
            return self.reply(200, {})

        do_PATCH = do_POST

        def reply(self, status, content):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GITHUB_REPOSITORY", "o/r")
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield comments
        server.shutdown()


def test_one_comment_is_posted_and_then_updated(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "writer")
    publish("first", 5)
    publish("second", 5)
    assert [comment["body"] for comment in github] == [MARKER] * 120 + [f"{MARKER}\nsecond"]


@pytest.mark.parametrize("token", ["", "reader"])
def test_without_the_right_to_comment_the_summary_is_written(github, monkeypatch, tmp_path, token):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    publish("report", 5)
    assert len(github) == 120 and (tmp_path / "summary").read_text() == "report"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflows_pass_actionlint():
    workflows = sorted(REPOSITORY.glob(".github/workflows/*.yml"))
    assert workflows
    subprocess.run(["actionlint", *workflows], check=True)
