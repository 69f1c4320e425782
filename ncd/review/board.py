"""The clips as one state of the labels sorts them, in the shapes that the page draws."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ncd.datasets.answers import Answers, placeholder_number
from ncd.datasets.names import IGNORED, natural_order
from ncd.methods.open_world.naming import LEFT_OUT, Naming
from ncd.methods.open_world.questions import close_calls, held_out_checks, questions
from ncd.methods.open_world.sorting import NONE
from ncd.review.findings import Findings
from ncd.review.footage import Footage, NotFoundError

Json = dict[str, Any]

INFERRED, SAID, DATASET, OMITTED = ORIGINS = "inferred", "you", "dataset", "left-out"
LEFT_OUT_TITLE = "(left out)"
PAGE_CLIPS, SAMPLE_CLIPS = 120, 10
# A class with fewer held-out checks than this is offered for more.
ENOUGH_CHECKS = 10


class Board:
    """A *set* is a class or an unnamed cluster, and goes by its title.

    Attributes:
        titles: Of each training clip's set.
        origins: For each, who put it there, as a place in ORIGINS.
    """

    def __init__(self, findings: Findings, footage: Footage, answers: Answers[str]) -> None:
        self.findings, self.footage, sorting = findings, footage, findings.sorting
        self.naming = naming = Naming(sorting, answers.by_row(findings.rows))
        self._numbers = {title: at for at, title in reversed(list(enumerate([*naming.titles, LEFT_OUT_TITLE])))}
        self._sets = np.array([self._numbers[title] for title in (*naming.titles, LEFT_OUT_TITLE)])[naming.components]
        self.titles = np.array([*naming.titles, LEFT_OUT_TITLE], object)[naming.components]
        self._order = naming.by_typicality
        self.origins = np.where(sorting.labels[sorting.of_clip] == NONE, 0, ORIGINS.index(DATASET))
        self.origins[list(naming.own)] = ORIGINS.index(SAID)
        self.origins[naming.components == LEFT_OUT] = ORIGINS.index(OMITTED)

    def row(self, key: str) -> int:
        if key not in self.findings.rows:
            self.footage.path(key)
            raise NotFoundError(f"{self.footage.caption(key)} is not among the training clips, so it takes no label")
        return self.findings.rows[key]

    def members(self, title: str) -> np.ndarray:
        """The most typical first."""
        return np.asarray(self._order[self._sets[self._order] == self._numbers.get(title, -1)])

    def clip(self, row: int, note: str = "") -> Json:
        key = self.findings.keys[row]
        said = {"title": self.titles[row], "origin": ORIGINS[self.origins[row]], "note": note}
        return {"key": key, "caption": self.footage.caption(key)} | said

    def page(self, rows: Sequence[int] | np.ndarray, number: int = 0, size: int = PAGE_CLIPS) -> Json:
        return paged(len(rows), number, size, lambda part: map(self.clip, rows[part]))

    @cached_property
    def sets(self) -> list[Json]:
        """The classes by name, and then the unnamed clusters by number."""
        naming, described = self.naming, []
        counts = np.bincount(
            self._sets * len(ORIGINS) + self.origins, minlength=(len(naming.titles) + 1) * len(ORIGINS)
        )
        named = [at for at, name in enumerate(naming.names) if name not in (None, IGNORED) and naming.sizes[at]]
        known = set(naming.titles[: len(naming.sorting.classes)])
        for title, at in self._numbers.items():
            origins = dict(zip(ORIGINS, counts.reshape(-1, len(ORIGINS))[at].tolist(), strict=True))
            if title == LEFT_OUT_TITLE or not (size := sum(origins.values())):
                continue
            kind = "aside" if title == IGNORED else "class" if placeholder_number(title) is None else "cluster"
            each = {"title": title, "kind": kind, "colour": at, "size": size, "inDataset": title in known, **origins}
            if kind == "cluster" and named:
                each["nearest"] = naming.names[named[int((naming.means[named] @ naming.means[at]).argmax())]]
            described.append(each)
        return sorted(described, key=lambda each: (each["kind"] != "class", natural_order(each["title"])))

    def sample(self, title: str, count: int = SAMPLE_CLIPS) -> Json:
        """A set's most typical and most doubtful clips. Inferred ones, if it has enough."""
        rows = self.members(title)
        if len(inferred := rows[self.origins[rows] == 0]) >= count // 2:
            rows = inferred
        middle, doubtful = len(rows) - len(rows) * 2 // 5, min(count, len(rows)) * 2 // 5
        ends = {"typical": (rows[:middle], count - doubtful), "doubtful": (rows[middle:][::-1], doubtful)}
        return {end: list(map(self.clip, self._varied(own)[:wanted])) for end, (own, wanted) in ends.items()}

    def _varied(self, rows: np.ndarray) -> np.ndarray:
        """Further views of a performance go last. They are equally typical, and would fill a card."""
        first = np.unique(self.naming.sorting.of_clip[rows], return_index=True)[1]
        return np.concatenate([rows[np.sort(first)], np.delete(rows, first)])

    def next_clips(self) -> Json:
        """What is worth labelling, by the reason for it."""
        naming, asked, count = self.naming, questions(self.naming), self.findings.suggestions
        unnamed = [row for row in asked if naming.names[naming.components[row]] is None]
        outliers = [row for row in asked if row not in unnamed][:count]
        close = [(row, rival) for row, rival in close_calls(naming, 2 * count) if row not in asked][:count]
        # Rows are in the order of their hashes, so the first are a fair sample.
        unsaid = np.flatnonzero(~naming.is_pinned[naming.sorting.of_clip])
        unsaid = unsaid[~np.isin(unsaid, [*asked, *(row for row, _ in close)])]
        sparse = sorted(
            (each for each in self.sets if each["kind"] == "class" and each[SAID] + each[DATASET] < ENOUGH_CHECKS),
            key=lambda each: each[SAID] + each[DATASET],
        )
        checks = [row for each in sparse for row in unsaid[self._sets[unsaid] == each["colour"]][:2]]
        return {
            "unnamed": [self.clip(row) for row in unnamed[:count]],
            "outliers": [self.clip(row) for row in outliers],
            "close": [self.clip(row, f"or {rival}") for row, rival in close],
            "checks": [self.clip(row) for row in checks[:count]],
        }

    @cached_property
    def estimates(self) -> list[Json]:
        checks = held_out_checks(self.naming, self.findings.left_out_classes)
        return [estimate(str(name), sum(checks[name]), len(checks[name])) for name in self.naming.classes]

    def map(self, limit: int | None = None) -> Json:
        points = self.findings.points[:limit]
        return {
            "keys": self.findings.keys[: len(points)],
            "points": points.round(2).tolist(),
            "sets": self._sets[: len(points)].tolist(),
            "isSaid": (self.origins[: len(points)] != 0).astype(int).tolist(),
            "total": len(self.titles),
        }

    def counts(self) -> dict[str, int]:
        counts = dict(zip(ORIGINS, np.bincount(self.origins, minlength=len(ORIGINS)).tolist(), strict=True))
        return counts | {"all": len(self.titles), "held-out": len(self.footage.held_out)}

    def like(self, rows: list[int]) -> np.ndarray:
        """All the other clips, the most similar first."""
        sorting = self.naming.sorting
        similarity = (sorting.vectors @ sorting.vectors[sorting.of_clip[rows]].mean(axis=0))[sorting.of_clip]
        order = np.argsort(-similarity, kind="stable")
        return np.asarray(order[~np.isin(order, rows)])


def paged(total: int, number: int, size: int, clips: Callable[[slice], Iterable[Json]]) -> Json:
    """A page past the end is the last one, since labelling can shorten a list."""
    pages = max(-(-total // size), 1)
    number = min(number, pages - 1)
    shown = list(clips(slice(number * size, (number + 1) * size)))
    return {"clips": shown, "total": total, "page": number, "pages": pages}


def estimate(name: str, right: int, checked: int) -> Json:
    """With Wilson's 95% interval."""
    z = 1.96
    middle = (right + z**2 / 2) / (checked + z**2)
    half = z * (right * (checked - right) / max(checked, 1) + z**2 / 4) ** 0.5 / (checked + z**2)
    return {"name": name, "right": right, "checked": checked, "low": middle - half, "high": middle + half}
