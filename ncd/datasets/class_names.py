"""Which class a typed name means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from ncd.datasets.spelling import name_some
from ncd.errors import NcdError
from ncd.open_world.params import IGNORED
from ncd.prediction.verdict import UNKNOWN


class ClassNames:
    """Names that differ only by case or spaces are one class, spelt as in the dataset or else as first typed."""

    def __init__(self, known: Iterable[str]) -> None:
        self._spellings = defaultdict(set)
        for name in [*known, IGNORED]:
            self._spellings[_folded(name)].add(name)

    def meaning(self, typed: str) -> str:
        spellings = self._spellings[_folded(typed)]
        if typed in spellings:
            return typed
        if len(spellings) > 1:
            raise NcdError(f"{typed!r} could be any of the classes {name_some(spellings)}; spell it as one of them")
        if not spellings:
            if _folded(typed) == UNKNOWN:
                raise NcdError(f"{typed!r} is what the model says of clips in no class; write a name, or {IGNORED}")
            spellings.add(typed)
        return min(spellings)


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFC", name).casefold().split())
