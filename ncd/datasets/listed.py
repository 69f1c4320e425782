"""A clip as its dataset lists it, before any file is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Listed:
    path: str  # relative to the resolved `data.root`, with forward slashes
    label: str | None = None
    group: str = ""
    view: str = ""
    performance: str = ""
    subsets: tuple[str, ...] = ()  # as in `Annotation`
    start_seconds: float | None = None
    end_seconds: float | None = None


def listed_from_rows(rows: Iterable[Mapping[str, str]]) -> list[Listed]:
    """Clips whose files need not exist: `path`, and optionally `label`, `group`, `view` and `performance`."""
    return [
        Listed(
            path=row["path"],
            label=row.get("label") or None,
            group=row.get("group", ""),
            view=row.get("view", ""),
            performance=row.get("performance", ""),
        )
        for row in rows
    ]
