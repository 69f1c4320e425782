"""Search by phrase, and names to suggest for clusters."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from ncd.core.tables import read_lines
from ncd.errors import NcdError
from ncd.review.board import Board

VOCABULARY = Path(__file__).parent / "assets" / "vocabulary.txt"
SUGGESTED_NAMES = 3


class Space(Protocol):
    clips: np.ndarray  # a unit vector for each training clip

    def encode(self, phrases: list[str]) -> np.ndarray: ...


def read_vocabulary(path: Path) -> list[str]:
    names = [line.strip() for line in read_lines(path) if line.strip() and not line.startswith("#")]
    if not names:
        raise NcdError(f"{path} holds no names; write one on each line")
    return list(dict.fromkeys(names))


class PhraseSearch:
    """The text encoder takes seconds to load, so that waits for its first use."""

    def __init__(self, load: Callable[[], Space], vocabulary: list[str]) -> None:
        self._load, self._vocabulary, self._lock = load, vocabulary, threading.Lock()
        self._loaded: tuple[Space, np.ndarray] | None = None

    def ranked(self, phrase: str) -> np.ndarray:
        """All the clips, the best match first."""
        if not phrase.strip():
            raise NcdError("type a phrase, such as “a person falling”")
        with self._lock:
            space, _ = self._space()
            return np.argsort(-(space.clips @ space.encode([phrase])[0]), kind="stable")

    def suggestions(self, board: Board) -> dict[str, list[str]]:
        """By the title of each unnamed cluster, the best first."""
        with self._lock:
            space, names = self._space()
        # What all the footage has in common, such as its scene, names no cluster.
        usual, suggested = space.clips.mean(axis=0), {}
        for title in (each["title"] for each in board.sets if each["kind"] == "cluster"):
            scores = names @ (space.clips[board.members(title)].mean(axis=0) - usual / 2)
            suggested[title] = [self._vocabulary[at] for at in np.argsort(-scores)[:SUGGESTED_NAMES]]
        return suggested

    def _space(self) -> tuple[Space, np.ndarray]:
        if not self._loaded:
            space = self._load()
            self._loaded = space, space.encode(self._vocabulary)
        return self._loaded
