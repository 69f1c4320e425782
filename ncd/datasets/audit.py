"""Finding held-out clips that are re-encoded, resized, mirrored or trimmed copies of training clips.

A static camera makes all its clips look the same, so clips are compared by what changes in them.
"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ncd.core.parallel import parallel_map
from ncd.video.clip import jpeg_size, unpack
from ncd.video.shards import Shards

SIDE = 24
MAX_FRAMES = 48
# JPEG decodes several times faster at a fraction of its size.
REDUCTIONS = {4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2}
SIGNATURE_SIDE = 12
SIGNATURE_WIDTH = 2 * SIGNATURE_SIDE**2
SAME_MOMENT_SECONDS = 0.045
MIN_SHARED_FRAMES = 4
# The frames that are compared must span this much of the shorter clip.
MIN_SHARED_SPAN = 0.5
CANDIDATES = 8
MIN_SIGNATURE_COSINE = 0.7
# Different takes before one static camera reach 0.85, and copies seldom fall below 0.92.
MIN_SIMILARITY = 0.9
QUERIES_AT_ONCE = 256


@dataclass(frozen=True)
class Thumbnails:
    frames: np.ndarray  # uint8 [T, SIDE * SIDE]
    seconds: np.ndarray  # [T], rising

    @classmethod
    def of(cls, members: bytes) -> "Thumbnails":
        files = unpack(members)
        seconds, positions = np.unique(json.loads(bytes(files["frames.json"]))["seconds"], return_index=True)
        stride = -(-len(seconds) // MAX_FRAMES)
        short_side = min(jpeg_size(files["frame_00000.jpg"]))
        mode = next((mode for by, mode in REDUCTIONS.items() if short_side >= 2 * SIDE * by), cv2.IMREAD_GRAYSCALE)
        jpegs = (np.frombuffer(files[f"frame_{position:05d}.jpg"], np.uint8) for position in positions[::stride])
        images = (np.asarray(cv2.imdecode(jpeg, mode)) for jpeg in jpegs)
        frames = [cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA).ravel() for image in images]
        return cls(np.stack(frames), seconds[::stride])

    def turned(self, quarter_turns: int) -> "Thumbnails":
        images = np.rot90(self.frames.reshape(-1, SIDE, SIDE), quarter_turns, axes=(1, 2))
        return Thumbnails(images.reshape(-1, SIDE**2), self.seconds)

    def mirrored(self) -> "Thumbnails":
        return Thumbnails(self.frames.reshape(-1, SIDE, SIDE)[:, :, ::-1].reshape(-1, SIDE**2), self.seconds)

    def levelled(self) -> np.ndarray:
        """The frames less their own brightness, so that a flicker or a fade is no change."""
        return self.frames - self.frames.mean(axis=1, keepdims=True, dtype=np.float32)


def signature(clip: Thumbnails) -> np.ndarray:
    """A unit vector of the mean frame and of where it changes. Trimming moves it little."""
    shrink = SIDE // SIGNATURE_SIDE
    frames = clip.levelled()
    parts = []
    for image in (frames.mean(axis=0), frames.std(axis=0)):
        small = image.reshape(SIGNATURE_SIDE, shrink, SIGNATURE_SIDE, shrink).mean(axis=(1, 3)).ravel()
        small -= small.mean()
        parts.append(small / max(float(np.linalg.norm(small)), 1e-6))
    return np.concatenate(parts) / 2**0.5


def similarity(first: Thumbnails, second: Thumbnails) -> float:
    """The correlation of the clips' changes over the moments that both show, at the best shift in time."""
    ours, theirs = first.levelled().astype(np.float64), second.levelled().astype(np.float64)
    across, within_ours, within_theirs = ours @ theirs.T, ours @ ours.T, theirs @ theirs.T
    gaps = first.seconds[:, None] - second.seconds
    closest = (2 * across - within_theirs.diagonal()).argmax(axis=1)
    shifts = np.unique(gaps[np.arange(len(gaps)), closest].round(3))

    # For each shift, which of their frames each of ours meets: [shifts, ours].
    misses = np.abs(gaps - shifts[:, None, None])
    partners, met = misses.argmin(axis=2), misses.min(axis=2) <= SAME_MOMENT_SECONDS
    spans = np.where(met, first.seconds, -np.inf).max(axis=1) - np.where(met, first.seconds, np.inf).min(axis=1)
    shortest = min(np.ptp(first.seconds), np.ptp(second.seconds))
    enough = (met.sum(axis=1) >= min(MIN_SHARED_FRAMES, len(ours), len(theirs))) & (spans >= MIN_SHARED_SPAN * shortest)
    if not enough.any():
        return 0.0
    pairs = np.eye(len(theirs))[partners[enough]] * met[enough, :, None]
    our_uses, their_uses, counts = pairs.sum(axis=2), pairs.sum(axis=1), pairs.sum(axis=(1, 2))

    def still_part(left: np.ndarray, products: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.asarray((left @ products * right).sum(axis=1) / counts)

    shared = (pairs * across).sum(axis=(1, 2)) - still_part(our_uses, across, their_uses)
    our_change = our_uses @ within_ours.diagonal() - still_part(our_uses, within_ours, our_uses)
    their_change = their_uses @ within_theirs.diagonal() - still_part(their_uses, within_theirs, their_uses)
    return float((shared / np.sqrt(np.maximum(our_change * their_change, 1.0))).max())


@dataclass(frozen=True)
class NearDuplicate:
    held_out: str
    training: str
    similarity: float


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

        bank, queries = signatures[: len(training)], signatures[len(training) :]
        mirrored = queries.reshape(len(queries), -1, SIGNATURE_SIDE)[:, :, ::-1].reshape(queries.shape)
        scores: dict[tuple[str, str], float] = {}
        for is_mirrored in (False, True):
            for query, row in _candidates(mirrored if is_mirrored else queries, bank):
                clip, keys_of_pair = thumbnails(len(training) + query), (held_out[query], training[row])
                score = similarity(clip.mirrored() if is_mirrored else clip, thumbnails(row))
                if score >= scores.get(keys_of_pair, MIN_SIMILARITY):
                    scores[keys_of_pair] = score
    found = [NearDuplicate(*keys_of_pair, round(score, 3)) for keys_of_pair, score in scores.items()]
    return sorted(found, key=lambda pair: (-pair.similarity, pair.held_out, pair.training))


def _candidates(queries: np.ndarray, bank: np.ndarray) -> Iterator[tuple[int, int]]:
    count = min(CANDIDATES, len(bank))
    for start in range(0, len(queries), QUERIES_AT_ONCE):
        for query, cosines in enumerate(queries[start : start + QUERIES_AT_ONCE] @ bank.T, start):
            nearest = np.argpartition(cosines, -count)[-count:]
            yield from ((query, int(row)) for row in nearest if cosines[row] >= MIN_SIGNATURE_COSINE)
