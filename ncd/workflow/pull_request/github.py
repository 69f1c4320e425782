"""Publishing the review from GitHub Actions, whose environment variables say where."""

import json
import os
import sys
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from ncd.errors import NcdError

MARKER = "<!-- ncd pr -->"
AUTHOR = "github-actions[bot]"
PAGE_SIZE = 100
TIMEOUT_SECONDS = 30


def publish(markdown: str, number: int) -> None:
    """Write the job summary and, given a token that may, the one comment on the pull request."""
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(markdown)
    if not os.environ.get("GITHUB_TOKEN"):
        print("no comment is posted, because GITHUB_TOKEN is not set", file=sys.stderr)
        return
    try:
        own = _own_comment(number)
        method, path = ("PATCH", f"issues/comments/{own}") if own else ("POST", f"issues/{number}/comments")
        _call(method, path, {"body": f"{MARKER}\n{markdown}"})
    except HTTPError as error:
        # Dependabot's pull requests get a token that only reads.
        if error.code != 403:
            raise NcdError(f"GitHub refused the comment: {error.code} {error.reason}") from None
        print("no comment is posted, because GITHUB_TOKEN may not write one", file=sys.stderr)


def _own_comment(number: int) -> int | None:
    for page in count(1):
        comments = _call("GET", f"issues/{number}/comments?per_page={PAGE_SIZE}&page={page}")
        for comment in comments:
            # Anyone can paste the marker.
            if (comment["user"] or {}).get("login") == AUTHOR and comment["body"].startswith(MARKER):
                return int(comment["id"])
        if len(comments) < PAGE_SIZE:
            break
    return None


def _call(method: str, path: str, content: dict[str, str] | None = None) -> Any:
    api, repository = os.environ.get("GITHUB_API_URL"), os.environ.get("GITHUB_REPOSITORY")
    if not (api and repository):
        raise NcdError("a comment needs GITHUB_API_URL and GITHUB_REPOSITORY, which GitHub Actions sets")
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
    body = json.dumps(content).encode() if content else None
    request = Request(f"{api}/repos/{repository}/{path}", body, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GITHUB_TOKEN']}")
    with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return json.load(response)
