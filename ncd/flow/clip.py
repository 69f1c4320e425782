"""Flow between the sampled frames of each clip, computed from the source video and not from stored JPEGs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ncd.core.files import digest
from ncd.core.parallel import raise_if_cancelled
from ncd.core.store import Cache, Entries
from ncd.errors import NcdError
from ncd.flow.devices import resolve_device, solve_jobs
from ncd.flow.jobs import Job, pairs_per_job, used_frames
from ncd.flow.params import FlowParams
from ncd.video.clip import encode_flow, pack
from ncd.video.decode import CLIPS_PER_PROCESS, segments_by_key
from ncd.video.frames import Frames, sampled_frames
from ncd.video.media import Media
from ncd.video.process import Segment, VideoError
from ncd.video.sampling import Sampling


def flow_dataset(
    root: Path, clips: Sequence[Media], samplings: Mapping[str, Sampling], params: FlowParams, device: str, store: Path
) -> tuple[Entries, str]:
    """The flow of each clip that has a sampling, in the store, and the backend that computed it."""
    device = resolve_device(device)
    backend = device.partition(":")[0]
    cache = Cache(store, "flow", [__name__], [params.model_dump(), backend])
    names = {key: f"{key}-{digest(sampling.plain())}" for key, sampling in samplings.items()}
    segments = segments_by_key(root, clips)
    items = {name: (key, segments[key], samplings[key]) for key, name in names.items()}
    sources = {names[clip.key]: clip.source(root) for clip in clips if clip.key in names}
    failures = cache.fill(items, partial(flow_clips, params=params, device=device), CLIPS_PER_PROCESS, sources)
    for name, error in failures.items():
        raise NcdError(f"{sources[name].path} could be decoded before but not now: {error}")
    return Entries(cache, names), backend


def flow_clips(
    clips: Sequence[tuple[str, Segment, Sampling]], params: FlowParams, device: str
) -> list[bytes | VideoError]:
    """Each clip's flow as tar members, or why its frames cannot be read."""
    with sampled_frames([clip[1:] for clip in clips], params.short_side, grey=True) as decoded:
        flows = [
            frames if isinstance(frames, VideoError) else _ClipFlow(key, sampling, frames)
            for (key, _, sampling), frames in zip(clips, decoded, strict=True)
        ]
        # One stream for all the clips, so that a GPU solves the next ones while this thread encodes.
        with _fields([flow for flow in flows if isinstance(flow, _ClipFlow)], params, device) as fields:
            return [flow if isinstance(flow, VideoError) else flow.members(fields, params) for flow in flows]


def flow_members(key: str, sampling: Sampling, frames: Frames | np.ndarray, params: FlowParams, device: str) -> bytes:
    """Tar members with the flow between the grey `frames` `[T, H, W]` that have `distinct_numbers()`.

    Flow is in pixels per `sampling.step_seconds`, so it means the same at any frame rate.
    """
    flow = _ClipFlow(key, sampling, frames)
    with _fields([flow], params, device) as fields:
        return flow.members(fields, params)


class _ClipFlow:
    """The snippets of a short clip overlap. A pair of frames that several of them hold is solved and encoded once."""

    def __init__(self, key: str, sampling: Sampling, frames: Frames | np.ndarray) -> None:
        self._key, self._frames = key, frames
        positions = sampling.positions()
        pairs = np.stack([positions[:, :-1].ravel(), positions[:, 1:].ravel()], axis=1)
        self._pairs, firsts, self._order = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
        gaps_seconds = np.diff(sampling.seconds).ravel()[firsts]
        self._gains = [float(sampling.step_seconds / gap) if gap else 0.0 for gap in gaps_seconds]

    def jobs(self) -> Iterator[Job]:
        count = pairs_per_job(self._frames[0].size, is_large=True)
        for start in range(0, len(self._pairs), count):
            raise_if_cancelled()
            used, pairs = used_frames(self._pairs[start : start + count])
            yield Job(np.array([self._frames[position] for position in used]), pairs)

    def members(self, fields: Iterator[np.ndarray], params: FlowParams) -> bytes:
        """Takes from `fields` the flow of each pair of `jobs()`."""
        encoded = [encode_flow(next(fields) * gain, params.jpeg_quality) for gain in self._gains]
        jpegs, bounds = zip(*(encoded[place] for place in self._order.flat), strict=True)
        files = {f"flow_{order:05d}.jpg": jpeg for order, jpeg in enumerate(jpegs)}
        return pack(self._key, {"flow.json": json.dumps({"bounds": bounds}).encode(), **files})


@contextmanager
def _fields(flows: Sequence[_ClipFlow], params: FlowParams, device: str) -> Iterator[Iterator[np.ndarray]]:
    jobs = chain.from_iterable(flow.jobs() for flow in flows)
    with closing(solve_jobs(jobs, params.tvl1, resolve_device(device), workers=1)) as solved:
        yield chain.from_iterable(solved)
