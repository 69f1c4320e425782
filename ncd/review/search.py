"""Search by phrase, and names to suggest for clusters."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Protocol

import numpy as np

from ncd.core.forks import end_with_parent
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


def suggestion_scores(clips: np.ndarray, clusters: list[np.ndarray], names: np.ndarray) -> np.ndarray:
    """`[clusters, names]`. What all the footage has in common, such as its scene, counts for half."""
    means = np.array([clips[rows].mean(axis=0) for rows in clusters]).reshape(len(clusters), clips.shape[1])
    return np.asarray((means - clips.mean(axis=0) / 2) @ names.T)


class SpaceElsewhere:
    """A space in a process of its own. In the server's, loading torch would hold up every act for seconds."""

    def __init__(self, load: Callable[[], Space]) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        context.Process(target=_serve_space, args=[load, theirs], daemon=True).start()
        theirs.close()
        self.clips = self._answer()

    def encode(self, phrases: list[str]) -> np.ndarray:
        self._connection.send(phrases)
        return self._answer()

    def _answer(self) -> np.ndarray:
        try:
            answer: np.ndarray | NcdError = self._connection.recv()
        except EOFError:
            raise NcdError("the text encoder has stopped, perhaps for lack of memory") from None
        if isinstance(answer, NcdError):
            raise answer
        return answer


def _serve_space(load: Callable[[], Space], connection: Connection) -> None:
    end_with_parent()
    with suppress(EOFError, BrokenPipeError):
        try:
            space = load()
        except (NcdError, OSError) as error:
            return connection.send(NcdError(str(error)))
        connection.send(space.clips)
        while True:
            connection.send(space.encode(connection.recv()))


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
        titles = [each["title"] for each in board.sets if each["kind"] == "cluster"]
        scores = suggestion_scores(space.clips, [board.members(title) for title in titles], names)
        best = np.argsort(-scores, axis=1)[:, :SUGGESTED_NAMES]
        return {title: [self._vocabulary[at] for at in own] for title, own in zip(titles, best, strict=True)}

    def _space(self) -> tuple[Space, np.ndarray]:
        if not self._loaded:
            space = self._load()
            self._loaded = space, space.encode(self._vocabulary)
        return self._loaded
