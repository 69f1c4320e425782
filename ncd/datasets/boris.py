"""Reading the observations of a BORIS project."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ncd.core.tables import read_lines
from ncd.datasets.observations import AnnotationFile, Event, Observation, finite, one_after_another
from ncd.errors import NcdError

PREDICTION_DESCRIPTION = "Predicted by ncd"
NO_SUBJECT = "No focal subject"
MODIFIERS_IGNORED = "Modifiers are ignored: the behavior is the label."
POINT, START, STOP = "POINT", "START", "STOP"
EITHER = "START or STOP"


class Mark(NamedTuple):
    """One press of a key."""

    seconds: float
    subject: str
    behavior: str
    modifiers: str
    status: str


def read_boris(path: Path) -> AnnotationFile:
    try:
        project = json.loads("".join(read_lines(path)))
    except (ValueError, RecursionError) as error:
        raise NcdError(f"{path} is damaged, or is no BORIS project: it is not JSON ({error})") from None
    try:
        is_state = {each["code"]: "state" in each["type"].casefold() for each in project["behaviors_conf"].values()}
        observations = [_observation(name, fields, is_state) for name, fields in project["observations"].items()]
        has_modifiers = any(event[3] for fields in project["observations"].values() for event in fields["events"])
        is_prediction = (project.get("project_description") or "").startswith(PREDICTION_DESCRIPTION)
    except NcdError as error:
        raise NcdError(f"{path}: {error}") from None
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        raise NcdError(f"{path} is damaged, or is no BORIS project; open it in BORIS and save it again") from None
    return AnnotationFile(
        "a BORIS project",
        "subject",
        observations,
        [MODIFIERS_IGNORED] if has_modifiers else [],
        f"delete {PREDICTION_DESCRIPTION!r} from the project's description" if is_prediction else "",
    )


def _observation(name: str, fields: Mapping[str, Any], is_state: Mapping[str, bool]) -> Observation:
    observation = Observation(name)
    if fields["type"] != "MEDIA":
        return observation
    _add_media(observation, fields)
    marks = []
    for seconds, subject, behavior, modifiers, *_ in fields["events"]:
        subject = subject.strip() or NO_SUBJECT
        if behavior not in is_state:
            problem = f"{behavior!r} is not in the ethogram, so it could be a state or a point; add it in BORIS"
            observation.problems.setdefault(subject, problem)
        status = EITHER if is_state.get(behavior) else POINT
        marks.append(Mark(finite(seconds), subject, behavior.strip(), str(modifiers), status))
    add_marks(observation, marks)
    return observation


def _add_media(observation: Observation, fields: Mapping[str, Any]) -> None:
    """BORIS adds the time offset to each event, and starts a further player later by that player's offset."""
    details = fields.get("media_info") or {}
    for player, paths in sorted(fields["file"].items()):
        lengths = [finite(details.get("length", {}).get(path) or 0) or math.inf for path in paths]
        delay = finite(details.get("offset", {}).get(player) or 0)
        start = finite(fields.get("time offset") or 0) + delay
        observation.media += one_after_another([path.strip() for path in paths], lengths, start, player)
        if math.inf in lengths[:-1]:
            observation.problems[""] = "the lengths of its videos are not recorded; open it in BORIS and save it again"
        if paths and delay and player == "1":
            observation.problems[""] = "its first player has an offset, which could count either way; set it to 0"
    if fields.get("media_creation_date_as_offset"):
        observation.problems[""] = "its times count from the videos' creation dates, which cannot be read"


def add_marks(observation: Observation, marks: Iterable[Mark]) -> None:
    """A state is stopped by the next mark of the same subject, behavior and modifiers."""
    started: dict[tuple[str, str, str], Mark] = {}
    unpaired = []
    for mark in sorted(marks, key=lambda mark: mark.seconds):
        state = mark.subject, mark.behavior, mark.modifiers
        if mark.status == POINT:
            observation.events.append(Event(mark.seconds, mark.seconds, mark.behavior, mark.subject))
        elif state in started and mark.status != START:
            observation.events.append(Event(started.pop(state).seconds, mark.seconds, mark.behavior, mark.subject))
        elif state in started or mark.status == STOP:
            unpaired.append(started.get(state, mark))
        else:
            started[state] = mark
    for mark in (*unpaired, *started.values()):
        add_unpaired(observation, mark)


def add_unpaired(observation: Observation, mark: Mark) -> None:
    # One missing mark swaps every later start and stop, so no part of the subject's events can be trusted.
    lacks = "stops with no start" if mark.status == STOP else "starts with no stop"
    observation.problems.setdefault(
        mark.subject, f"{mark.behavior!r} {lacks} at {mark.seconds:.10g} s; mend it with BORIS's Fix unpaired events"
    )
