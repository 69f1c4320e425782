"""Confusion matrices: a table while the classes are few, and otherwise a picture."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ncd.report.inputs import ReportInputs
from ncd.report.pictures import data_url

NO_CLASS = "(no class)"
MAX_TABLE_CLASSES = 24
MAX_MISTAKES = 8
RIGHT_RGB, WRONG_RGB = (59, 91, 219), (224, 49, 49)


@dataclass(frozen=True)
class Confusion:
    counts: Mapping[tuple[str, str], int]  # of clips, by actual and predicted class

    @cached_property
    def totals(self) -> dict[str, int]:
        """Of clips, by actual class, in the order of the rows."""
        totals: Counter[str] = Counter()
        for (actual, _), clips in sorted(self.counts.items()):
            totals[actual] += clips
        return totals

    @cached_property
    def columns(self) -> list[str]:
        return [*self.totals, *sorted({predicted for _, predicted in self.counts} - self.totals.keys())]

    @property
    def fits_table(self) -> bool:
        return len(self.columns) <= MAX_TABLE_CLASSES

    def mistakes(self) -> list[tuple[tuple[str, str], int]]:
        wrong = Counter({pair: clips for pair, clips in self.counts.items() if pair[0] != pair[1]})
        return wrong.most_common(MAX_MISTAKES)

    def strength(self, actual: str, predicted: str) -> float:
        """How strongly a cell is coloured. The root of its share of the row keeps rare mistakes visible."""
        return round((self.counts.get((actual, predicted), 0) / self.totals[actual]) ** 0.5, 2)

    def picture(self) -> str:
        """One pixel for each cell."""
        place = {name: at for at, name in enumerate(self.columns)}
        rgba = np.zeros((len(self.totals), len(self.columns), 4), np.uint8)
        for actual, predicted in self.counts:
            colour = RIGHT_RGB if actual == predicted else WRONG_RGB
            rgba[place[actual], place[predicted]] = (*colour, round(255 * self.strength(actual, predicted)))
        return data_url(cv2.imencode(".png", cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA))[1].tobytes(), "png")


def open_world_confusion(inputs: ReportInputs) -> Confusion | None:
    outputs, actual = inputs.open_world.with_truth(inputs.truth)
    if len(actual) == 0:
        return None
    predicted = np.array([*inputs.open_world.details["final_classes"], NO_CLASS])[outputs["class"]]
    return Confusion(Counter(zip(actual.tolist(), predicted.tolist(), strict=True)))


def method_confusions(inputs: ReportInputs, task: str) -> dict[str, Confusion]:
    counts: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
    for row in inputs.confusions.get(task, []):
        counts[row["method"]][row["actual"], row["predicted"]] = row["clips"]
    return {method: Confusion(cells) for method, cells in counts.items()}
