"""Ordering, matching and quoting the names of classes, groups and views."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable

from ncd.errors import NcdError

_DIGITS = re.compile(r"(\d+)")
_NAMES_SHOWN = 6


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that ignores case and puts `s2` before `s10`."""
    pieces = _DIGITS.split(name.casefold())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)], name


def name_some(names: Iterable[str]) -> str:
    """Quote the first few names, so that a message stays one short line."""
    ordered = sorted(names, key=natural_order)
    rest = len(ordered) - _NAMES_SHOWN
    return ", ".join(map(repr, ordered[:_NAMES_SHOWN])) + (f" and {rest} more" if rest > 0 else "")


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """The end of a message that suggests the nearest choice, or "" if none is near."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def match_names(wanted: Iterable[str | int], choices: Collection[str], setting: str, kind: str) -> list[str]:
    """The dataset's own spelling of each name that a setting gives."""
    return [_match_name(name, choices, setting, kind) for name in wanted]


def _match_name(name: str | int, choices: Collection[str], setting: str, kind: str) -> str:
    if isinstance(name, int):
        matches = [choice for choice in choices if choice.isdecimal() and int(choice) == name]
    elif name in choices:
        return name
    else:
        # macOS stores the accents of folder names apart from their letters, and keyboards do not.
        composed = unicodedata.normalize("NFC", name)
        matches = [choice for choice in choices if unicodedata.normalize("NFC", choice) == composed]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise NcdError(f"{setting}: {name} could be any of {name_some(matches)}; put the name in quotes")
    listing = f"; it has {name_some(choices)}" if choices else f", nor any other {kind}"
    hint = did_you_mean(str(name), choices) or listing
    raise NcdError(f"{setting}: the dataset has no {kind} {str(name)!r}{hint}")
