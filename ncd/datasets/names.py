"""The names of classes, groups and views: ordering, matching and quoting them, and which class a typed one means."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable

from ncd.errors import NcdError

# What the model says of a clip in no class.
UNKNOWN = "unknown"
# The class of a recording's time in which nothing happens.
IDLE = "idle"
# What a clip is called in the labels file to have its cluster left out.
IGNORED = "(ignore)"

_DIGITS = re.compile(r"(\d+)")
_NAMES_SHOWN = 6
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_JOINER = re.compile(r"(?<=[^\W\d_])[-_]+(?=[^\W\d_])")
# A minus one is what the estimators take for no label.
_NO_CLASS = re.compile(rf"{UNKNOWN}|unlabell?ed|[-−]0*1([.,]0*)?")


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


class ClassNames:
    """All spellings of a name are one class, spelt as in the dataset or else as first typed."""

    def __init__(self, known: Iterable[str]) -> None:
        self._spellings = defaultdict(set)
        for name in [*known, IGNORED]:
            self._spellings[folded(name)].add(name)

    def meaning(self, typed: str) -> str:
        spellings = self._spellings[folded(typed)]
        if typed in spellings:
            return typed
        if len(spellings) > 1:
            raise NcdError(f"{typed!r} could be any of the classes {name_some(spellings)}; spell it as one of them")
        if not spellings:
            spellings.add(typed)
        return min(spellings)


def folded(name: str) -> str:
    """The same for all spellings of a name: `Sit down`, `sit_down`, and accents stored apart or not."""
    return "".join(_JOINER.sub("", caseless(name)).split())


def words(name: str) -> list[str]:
    """The words and numbers in a name, in lower case: `startTime (s)` has start, time and s."""
    return _WORD.findall(_CAMEL_CASE.sub(" ", unicodedata.normalize("NFC", name)).casefold())


def means_no_class(name: str) -> bool:
    return bool(_NO_CLASS.fullmatch(folded(name)))


def caseless(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def usual_spellings(names: Iterable[str], same: Callable[[str], str]) -> dict[str, str]:
    """For each name, the commonest of its spellings. Lower case wins a tie."""
    counts = Counter(names)
    usual = {same(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return {name: unicodedata.normalize("NFC", usual[same(name)]) for name in counts}
