"""Held-out clips that are re-encoded, resized or trimmed copies of training clips."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ncd.audit.likeness import SIGNATURE_WIDTH, likeness, signature
from ncd.audit.thumbnails import MAX_FRAMES, SIDE, Thumbnails
from ncd.pipeline.parallel import parallel_map
from ncd.shards.reader import Shards

CANDIDATES = 8
MIN_SIGNATURE_COSINE = 0.7
# Different takes before one static camera reach 0.85, and copies seldom fall below 0.92.
MIN_LIKENESS = 0.9
QUERIES_AT_ONCE = 256


@dataclass(frozen=True)
class NearDuplicate:
    held_out: str
    training: str
    likeness: float


def find_near_duplicates(shards: Shards, training: Sequence[str], held_out: Sequence[str]) -> list[NearDuplicate]:
    """The pairs by key, most alike first. Frames are compared only where the clips' signatures are nearest."""
    decoded = set(shards.keys)
    training, held_out = ([key for key in keys if key in decoded] for keys in (training, held_out))
    if not (training and held_out):
        return []
    keys = [*training, *held_out]
    signatures = np.empty((len(keys), SIGNATURE_WIDTH), np.float32)
    seconds = []
    # On disk, because the thumbnails of 100,000 clips take over 2 GB.
    with tempfile.TemporaryFile() as file:
        clip_bytes = MAX_FRAMES * SIDE**2
        for row, clip in enumerate(parallel_map(lambda key: Thumbnails.of(shards.members(key)), keys, "audit")):
            file.seek(row * clip_bytes)
            file.write(clip.frames.tobytes())
            signatures[row] = signature(clip)
            seconds.append(clip.seconds)

        def thumbnails(row: int) -> Thumbnails:
            file.seek(row * clip_bytes)
            frames = np.frombuffer(file.read(len(seconds[row]) * SIDE**2), np.uint8)
            return Thumbnails(frames.reshape(-1, SIDE**2), seconds[row])

        found = []
        for query, row in _candidates(signatures[len(training) :], signatures[: len(training)]):
            if (score := likeness(thumbnails(len(training) + query), thumbnails(row))) >= MIN_LIKENESS:
                found.append(NearDuplicate(held_out[query], training[row], round(score, 3)))
    return sorted(found, key=lambda pair: (-pair.likeness, pair.held_out, pair.training))


def _candidates(queries: np.ndarray, bank: np.ndarray) -> Iterator[tuple[int, int]]:
    count = min(CANDIDATES, len(bank))
    for start in range(0, len(queries), QUERIES_AT_ONCE):
        for query, cosines in enumerate(queries[start : start + QUERIES_AT_ONCE] @ bank.T, start):
            nearest = np.argpartition(cosines, -count)[-count:]
            yield from ((query, int(row)) for row in nearest if cosines[row] >= MIN_SIGNATURE_COSINE)
