"""Which column of a table is which, by the names that people and tools give them."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence

from ncd.datasets.names import did_you_mean, words
from ncd.errors import NcdError

TIMES = ("start", "end", "duration")

# Each is matched without case, spaces and punctuation.
_USUAL_NAMES = {
    "path": "(video|clip|media|movie|recording|rel|relative|full)?(file)?(path|name)?(?<!^name)",
    "label": "(action|activity|behaviou?r|class|category|gesture|label)(name|label|class)?|labels|annotation",
    "group": "(group|subject|participant|person|actor|performer|patient|animal)(id|name)?",
    "view": "(view|viewpoint|camera|cam)(id|name)?",
    "performance": "performance(id)?",
    "subset": "subset|split|partition",
    "key": "key",
    "start": "t?(start|begin|beginning|onset|from|in)(time)?|t0",
    "end": "t?(end|stop|finish|offset|to|until|out)(time)?",
    "duration": "duration|dur",
}
_SECONDS = {"s", "sec", "secs", "second", "seconds"}
_MILLISECONDS = {"ms", "msec", "millis", "millisecond", "milliseconds"}
_BESIDE_A_TIME = _SECONDS | _MILLISECONDS | {"t", "time", "timestamp", "at", "in", "segment", "clip", "event"}
_CLOCK_FORMAT = re.compile(r"(h+:)?m+:s+([.,]\w+)?", re.IGNORECASE)
_NO_TIME = {"rate", "per", "width", "height", "size", "count", "n", "num", "total"}
_TIME_WORD = re.compile(
    r"t?(start|begin|end|stop|finish|onset|offset)(s|ed|ing)?(time|frame|sec|ms)?s?|time(stamp|code)?s?|tc|t|frames?"
    r"|duration|length|sec(ond)?s?|ms|min(ute)?s?|from|until|span|interval|segments?|d[eé]but|fin|anfang|ende|inicio"
)
_CLOCK = re.compile(r"\d+:\d\d([:;.,]\d+)*(\s*[-–]\s*\d+:\d\d([:;.,]\d+)*)?")  # noqa: RUF001
_STARTS_WITH_A_NUMBER = re.compile(r"\W*\d")
# The rest of what `ncd predict` writes.
_NOT_WORTH_A_WARNING = {"confidence", "best_class"}


def meaning(heading: str) -> str | None:
    """Our name for the column with this heading."""
    parts = words(_CLOCK_FORMAT.sub("", heading))
    if not parts or is_comment(heading):
        return None
    plain = "".join(parts)
    time = "".join(word for word in parts if word not in _BESIDE_A_TIME)
    for name, usual in _USUAL_NAMES.items():
        if re.fullmatch(usual, plain) or (name in TIMES and re.fullmatch(usual, time)):
            return name
    return None


def is_comment(heading: str) -> bool:
    return heading.startswith("#")


def in_milliseconds(heading: str) -> bool:
    return bool(_MILLISECONDS.intersection(words(_CLOCK_FORMAT.sub("", heading))))


def find_columns(header: Sequence[str], wanted: Collection[str]) -> dict[str, int]:
    """The position of each wanted column that there is. Our own name for it outranks the usual ones."""
    positions = {}
    for name in wanted:
        exact = [at for at, heading in enumerate(header) if heading.casefold() == name]
        found = exact or [at for at, heading in enumerate(header) if meaning(heading) == name]
        if len(exact) > 1:
            raise NcdError(f"two columns are called {name!r}; rename or remove one")
        if len(found) > 1:
            raise NcdError(f"{header[found[0]]!r} and {header[found[1]]!r} could both be {name!r}; call one {name!r}")
        if found:
            positions[name] = found[0]
    # An offset is an end only beside an onset. Elsewhere it may well be a start.
    said = {name: words(header[at]) for name, at in positions.items()}
    if "offset" in said.get("end", ()) and "onset" not in said.get("start", ()):
        del positions["end"]
    return positions


def unused_column(heading: str, cells: Iterable[str], wanted: Sequence[str], found: Collection[str]) -> str | None:
    """The warning that a column which is not read deserves. Times are refused, for the clips would be wrong."""
    if is_comment(heading) or heading in _NOT_WORTH_A_WARNING:
        return None
    if _looks_like_time(heading, [cell for cell in cells if cell]):
        raise NcdError(
            f"the column {heading!r} looks like a time, and cannot be read as one; give a start and an end in "
            f"seconds, in columns of those names, or call it {'#' + heading!r} to have it ignored"
        )
    hint = did_you_mean(heading, set(wanted) - set(found)) or f"; the columns read are {', '.join(wanted)}"
    return f"the column {heading!r} is not used{hint}"


def _is_mistyped_time(heading: str) -> bool:
    typed = heading.casefold()
    return sorted(typed) in map(sorted, TIMES) or bool(difflib.get_close_matches(typed, TIMES, cutoff=0.85))


def _looks_like_time(heading: str, cells: list[str]) -> bool:
    parts = words(heading)
    named_so = meaning(heading) in TIMES or any(map(_TIME_WORD.fullmatch, parts)) or _is_mistyped_time(heading)
    if named_so and not _NO_TIME.intersection(parts):
        return any(map(_STARTS_WITH_A_NUMBER.match, cells))
    return 2 * sum(bool(_CLOCK.fullmatch(cell)) for cell in cells) > len(cells)
