"""The content of each kind of export."""

import html
import io
import json
import mimetypes
import os
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np

from ncd.core.parallel import parallel_map
from ncd.core.tables import csv_text
from ncd.datasets.boris import PREDICTION_DESCRIPTION
from ncd.datasets.labelled_time import LabelledSpan, flattened
from ncd.errors import UNSAFE, printable
from ncd.prediction.exports.folder import real_place, relative_path
from ncd.prediction.segments import Timeline
from ncd.video.process import VideoError, checked_size, find_program, run_program

ELAN_TIER = "action"
BUDGET_COLUMNS = (
    *("video", "label", "seconds", "share", "bouts"),
    *("mean_bout_seconds", "shortest_bout_seconds", "longest_bout_seconds"),
)
_NOT_IN_XML = re.compile("[\ufffe\uffff]")
_NOT_IN_URLS = re.compile(rf"{UNSAFE.pattern}|{_NOT_IN_XML.pattern}|[%#?\[\]]")


def elan(timeline: Timeline, folder: Path) -> bytes:
    from pympi.Elan import Eaf, to_adocument

    from ncd.datasets.elan import PREDICTION_AUTHOR

    document = Eaf(author=PREDICTION_AUTHOR)
    document.adocument |= {
        # pympi's own date is invalid in a time zone such as India's.
        "DATE": datetime.now().astimezone().isoformat(timespec="seconds"),
        "VERSION": "3.0",
        "FORMAT": "3.0",
        "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
    }
    document.header["TIME_UNITS"] = "milliseconds"
    media_type = mimetypes.types_map.get(timeline.video.suffix.lower(), "")
    document.add_linked_file(
        _absolute(timeline.video).as_uri(),
        _relative_url(timeline.video, folder),
        media_type if media_type.startswith("video/") else "video/*",
    )
    document.rename_tier("default", ELAN_TIER)
    for start, end, label in _bouts(timeline):
        document.add_annotation(ELAN_TIER, round(1000 * start), round(1000 * end), label)
    # ELAN numbers new annotations from here.
    document.properties = [("lastUsedAnnotationId", document.maxaid)]
    content: bytes = ElementTree.tostring(to_adocument(document), "UTF-8", xml_declaration=True)
    return content


def boris(timelines: Mapping[str, Timeline]) -> bytes:
    """A project with one observation under each name."""
    date = datetime.now().isoformat(timespec="seconds")
    labels = dict.fromkeys(label for timeline in timelines.values() for label in _labels(timeline))
    blanks = dict.fromkeys(("key", "description", "color", "category", "excluded", "coding map"), "")
    headers = parallel_map(_header, [timeline.video for timeline in timelines.values()])
    project = {
        "project_format_version": "7.0",
        "project_name": "predictions",
        "project_description": PREDICTION_DESCRIPTION,
        "project_date": date,
        "time_format": "hh:mm:ss",
        "subjects_conf": {},
        "behaviors_conf": {
            str(number): {"type": "State event", "code": label, "modifiers": {}, **blanks}
            for number, label in enumerate(labels)
        },
        "behavioral_categories": [],
        "behavioral_categories_config": {},
        "independent_variables": {},
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
        "observations": {
            name: _observation(timeline, header, date)
            for (name, timeline), header in zip(timelines.items(), headers, strict=True)
        },
    }
    # BORIS reads in the system's encoding, so the text is kept to ASCII.
    return (json.dumps(project, indent=1) + "\n").encode("ascii")


def vtt(timeline: Timeline) -> bytes:
    cues = (
        f"{_cue_time(start)} --> {_cue_time(end)}\n{html.escape(label, quote=False)}\n"
        for start, end, label in _bouts(timeline)
    )
    return "\n".join(["WEBVTT\n", *cues]).encode()


def steps(timeline: Timeline) -> bytes:
    table = io.StringIO()
    table.write(csv_text(["start_seconds", "end_seconds", *map(_text, timeline.labels)], []))
    row_format = ",".join(["%.3f"] * 2 + ["%.4f"] * len(timeline.labels))
    np.savetxt(table, np.hstack([timeline.step_seconds, timeline.probabilities]), row_format, newline="\r\n")
    return table.getvalue().encode()


def budget(timelines: Iterable[Timeline]) -> bytes:
    """Shares are of the time that has a label, so a video's add up to 1."""
    rows = []
    for timeline in timelines:
        lengths: dict[str, list[float]] = {label: [] for label in _labels(timeline)}
        for start, end, label in _bouts(timeline):
            lengths[label].append(end - start)
        total = sum(map(sum, lengths.values()))
        for label, bouts in lengths.items():
            seconds = sum(bouts)
            share, *spread = (seconds / total, seconds / len(bouts), min(bouts), max(bouts)) if bouts else (0, 0, 0, 0)
            figures = round(seconds, 3), round(share, 6), len(bouts), *(round(length, 3) for length in spread)
            rows.append([printable(timeline.video), label, *figures])
    return csv_text(BUDGET_COLUMNS, rows).encode()


def ethogram(timeline: Timeline) -> bytes:
    from ncd.evaluation.ethogram import ethogram_png

    return ethogram_png({"predicted": _bouts(timeline)}, _labels(timeline), timeline.video.name)


def _bouts(timeline: Timeline) -> list[LabelledSpan]:
    """The segments in whole milliseconds, as ELAN and BORIS hold them. Neither can hold one that has no length left."""
    return flattened(
        LabelledSpan(round(max(each.start_seconds, 0), 3), round(max(each.end_seconds, 0), 3), _text(each.label))
        for each in timeline.segments
    )


def _labels(timeline: Timeline) -> list[str]:
    return [_text(label) for label in timeline.labels]


def _text(label: str) -> str:
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", printable(label))


def _absolute(video: Path) -> Path:
    """Linked folders keep their names where they can, so that the path still ends as the user gave it."""
    return real_place(video) if ".." in video.parts else video.absolute()


def _relative_url(video: Path, folder: Path) -> str | None:
    """Spaces and letters of any script stay as they are, as in ELAN's own files."""
    if (path := relative_path(video, folder)) is None:
        return None
    url = _NOT_IN_URLS.sub(lambda match: quote(os.fsencode(match[0])), path)
    return url if url.startswith("../") else f"./{url}"


def _cue_time(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _observation(timeline: Timeline, header: dict[str, Any], date: str) -> dict[str, Any]:
    video, bouts = str(_absolute(timeline.video)), _bouts(timeline)
    length = max(header.get("length", 0.0), bouts[-1].end_seconds if bouts else 0.0)
    facts = header | {"length": length, "hasVideo": True, "display": "Nothing"}
    return {
        "type": "MEDIA",
        "date": date,
        "description": "",
        "file": {str(player): [video] if player == 1 else [] for player in range(1, 9)},
        "media_info": {"fps": {}, "hasAudio": {}, "offset": {"1": 0.0}}
        | {name: {video: facts[name]} for name in facts},
        "time offset": 0.0,
        "independent_variables": {},
        "visualize_spectrogram": False,
        "close_behaviors_between_videos": False,
        # Time, subject, behaviour, modifiers and comment. A state's first event starts it, and its next stops it.
        "events": [[seconds, "", label, "", ""] for *edges, label in bouts for seconds in edges],
    }


def _header(video: Path) -> dict[str, Any]:
    """What BORIS notes of a video. Where that is missing, BORIS looks it up when the observation is opened."""
    entries = "format=duration:stream=codec_type,avg_frame_rate,r_frame_rate"
    command = [find_program("ffprobe"), "-show_entries", entries, "-of", "compact", str(video.absolute())]
    try:
        listing = run_program(command, checked_size(video)).stdout.decode(errors="replace")
    except VideoError:
        return {}
    header: dict[str, Any] = {"hasAudio": "codec_type=audio" in listing}
    if duration := re.search(r"duration=([\d.]+)", listing):
        header["length"] = float(duration[1])
    # The mean rate comes last, and is 0/0 where it is not known.
    if rate := re.search(r"codec_type=video.*frame_rate=([1-9]\d*)/([1-9]\d*)", listing):
        header["fps"] = int(rate[1]) / int(rate[2])
    return header
