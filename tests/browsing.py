"""Running `ncd review` as its users do."""

import http.client
import json
import re
import runpy
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from ncd.workflow.params import ParamsFile
from tests.project import REPOSITORY


class Server:
    def __init__(self, process):
        self.process = process
        (self.address,) = re.findall(r"http://\S+", process.stdout.readline())
        self.url = urlsplit(self.address)

    def request(self, path, body=None, **headers):
        """The status and the content. A path is taken from the page's address unless it starts with a slash."""
        with closing(http.client.HTTPConnection(self.url.netloc)) as connection:
            target = path if path.startswith("/") else self.url.path + path
            headers = {"Content-Type": "application/json"} | headers
            connection.request("POST" if body else "GET", target, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read()

    def get(self, path):
        status, content = self.request(path)
        assert status == 200, content
        return json.loads(content)


@contextmanager
def serving(project, *options):
    command = [sys.executable, "-m", "ncd.cli.main", "review", "--no-browser", *options]
    with subprocess.Popen(command, cwd=project.root, env=project.environment, stdout=subprocess.PIPE, text=True) as own:
        try:
            yield Server(own)
        finally:
            own.kill()


def run_stages(project, monkeypatch, *names):
    """In this process, which then stays in the project's folder."""
    monkeypatch.chdir(project.root)
    for name in names:
        runpy.run_path(str(REPOSITORY / f"stages/{name}.py"))["main"](ParamsFile())
