"""The report: the page with a bounded part of what the server would tell it, and with the run's scores."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ncd.core.files import write_atomically
from ncd.core.parallel import parallel_map
from ncd.errors import printable
from ncd.evaluation.left_out import TimelineResults
from ncd.review.board import PAGE_CLIPS, SAMPLE_CLIPS, Board, Json
from ncd.review.footage import Footage
from ncd.review.page import page_html
from ncd.review.pictures import WIDTH, preview
from ncd.review.queries import project_state
from ncd.review.recordings import summary
from ncd.video.process import VideoError

MAX_SETS, MAX_CLIPS, MAX_POINTS, MAX_ETHOGRAMS = 300, 600, 1500, 24
# Of one frame of every preview together. As JPEG strips in base64 they then take about 20 MB at most.
ALL_PREVIEW_PIXELS = 5_000_000


def write_report(board: Board | None, footage: Footage, timeline: TimelineResults, scores: Json, path: Path) -> None:
    """`answers` is by the address that the page would ask for, and then by its `q`."""
    state = project_state(board, footage)
    # Unnamed clusters win a place first.
    kept = {each["title"] for each in sorted(state["sets"], key=lambda each: each["kind"] == "class")[:MAX_SETS]}
    state |= {
        "sets": [each for each in state["sets"] if each["title"] in kept],
        "hiddenSets": len(state["sets"]) - len(kept),
    }
    answers: Json = {"state": state, "scores": scores, "recordings": _recordings(timeline, footage)}
    if board:
        share = min(MAX_CLIPS // len(kept), PAGE_CLIPS)
        samples = {title: board.sample(title, min(share, SAMPLE_CLIPS)) for title in kept}
        lists = {title: board.page(board.members(title), size=max(share - SAMPLE_CLIPS, 1)) for title in kept}
        answers |= {"sample": samples, "clips": lists, "next": board.next_clips()}
        answers |= {"map": board.map(MAX_POINTS), "estimates": board.estimates}
    write_atomically(path, page_html({"answers": answers, "pictures": _pictures(footage, sorted(set(_keys(answers))))}))


def _recordings(results: TimelineResults, footage: Footage) -> Json:
    tracks = [
        {"caption": printable(each.path), "seconds": each.seconds, "labelled": each.annotated, "said": []}
        | {"predicted": each.predicted}
        for each in sorted(results.recordings, key=lambda each: not each.annotated)[:MAX_ETHOGRAMS]
    ]
    return summary(results, footage) | {"tracks": tracks}


def _keys(answer: Any) -> Iterator[str]:
    """Of every clip that an answer describes."""
    if isinstance(answer, dict) and isinstance(answer.get("origin"), str):
        yield answer["key"]
    elif isinstance(answer, dict | list):
        for part in answer.values() if isinstance(answer, dict) else answer:
            yield from _keys(part)


def _pictures(footage: Footage, keys: list[str]) -> dict[str, str]:
    width = min(WIDTH, 4 * int((ALL_PREVIEW_PIXELS / max(len(keys), 1) / 12) ** 0.5))

    def url(key: str) -> str:
        # A recording may have gone since its steps were computed.
        with suppress(VideoError):
            return f"data:image/jpeg;base64,{base64.b64encode(preview(footage, key, width)).decode()}"
        return ""

    return dict(zip(keys, parallel_map(url, keys, None), strict=True))
