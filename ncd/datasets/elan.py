"""Reading the tiers of an ELAN file."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pympi

from ncd.datasets.observations import AnnotationFile, Event, Observation, Playing
from ncd.errors import NcdError

PREDICTION_AUTHOR = "ncd"


def read_elan(path: Path) -> AnnotationFile:
    try:
        # Its parser fetches no external entity, and limits how far the others expand.
        document = pympi.Eaf(str(path.absolute()), suppress_version_warning=True)
        observation = Observation(media=_videos(document))
        empty = _add_events(document, observation)
    except OSError:
        raise
    except Exception:  # pympi raises errors of many kinds, and the bare one for broken XML
        raise NcdError(f"{path} is damaged, or is no ELAN file; open it in ELAN and save it again") from None
    if (units := document.header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
        observation.problems[""] = f"its times are in {units!r}; save it with a current ELAN, which uses milliseconds"
    is_prediction = document.adocument["AUTHOR"] == PREDICTION_AUTHOR
    return AnnotationFile(
        "an ELAN file",
        "tier",
        [observation],
        [f"Annotations with no text are left out: {empty:,}."] if empty else [],
        f'change AUTHOR="{PREDICTION_AUTHOR}" near its top to your name' if is_prediction else "",
    )


def _videos(document: Any) -> list[Playing]:
    """All play at once. A `TIME_ORIGIN` is the time in the file at which ELAN's clock starts."""
    videos = []
    for number, linked in enumerate(document.media_descriptors):
        urls = [linked[key] for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if linked.get(key)]
        if urls and not linked.get("MIME_TYPE", "").startswith("audio"):
            # Some programs escape their URLs, and ELAN does not.
            paths = tuple(dict.fromkeys(path for url in urls for path in (url, unquote(url))))
            videos.append(Playing(paths, -int(linked.get("TIME_ORIGIN", 0)) / 1000, player=str(number)))
    return videos


def _add_events(document: Any, observation: Observation) -> int:
    """Returns how many annotations have no text."""
    slots = {key: (start, end) for aligned, *_ in document.tiers.values() for key, (start, end, *_) in aligned.items()}
    # pympi's own look-up fails below a time-aligned child tier, and never ends if references form a circle.
    parents = {key: parent for _, referring, *_ in document.tiers.values() for key, (parent, *_) in referring.items()}
    empty = 0
    for tier, (aligned, referring, *_) in document.tiers.items():
        texts = {key: fields[2] for key, fields in aligned.items()} | {key: f[1] for key, f in referring.items()}
        for key, text in texts.items():
            for _ in document.tiers:
                key = parents.get(key, key)
            start, end = (document.timeslots[slot] for slot in slots[key])
            if not (label := " ".join(text.split())):
                empty += 1
            elif start is None or end is None:
                observation.problems.setdefault(tier, f"{label!r} has no time of its own; align it in ELAN")
            else:
                observation.events.append(Event(start / 1000, end / 1000, label, tier))
    return empty
