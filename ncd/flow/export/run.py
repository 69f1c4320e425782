"""Exporting many videos: first find what is missing and readable, then keep every core busy on it."""

import errno
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ncd.core import machine
from ncd.core.parallel import map_batches, map_stream, raise_if_cancelled
from ncd.errors import NcdError, printable
from ncd.flow import resolve_device, tvl1_stream
from ncd.flow.export.outputs import Output, OutputError
from ncd.flow.export.settings import ExportSettings
from ncd.flow.export.sources import Source, name_clashes
from ncd.flow.export.writers import saving_frames, write_flows
from ncd.flow.settings import Tvl1Settings
from ncd.video.media import damage_text
from ncd.video.process import Segment, VideoError
from ncd.video.recording import Recording
from ncd.video.timeline import frame_times

# Backward flow is computed a window at a time, and a window's fields are held until it is done.
WINDOW_PIXELS = 4_000_000
WINDOW_PAIRS_PER_WORKER = 4
VIDEOS_PER_CHECK = 16
FALLBACK_FRAME_RATE = 25.0


def flow_fields(
    rgb_frames: Iterator[np.ndarray], step: int, settings: Tvl1Settings, device: str, workers: int
) -> Generator[np.ndarray, None, None]:
    """The flow from each frame to the one `step` later, or earlier if it is negative, in order of time."""
    frames = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in rgb_frames)
    gap = abs(step)
    forward = partial(tvl1_stream, device=device, settings=settings, workers=workers, step=gap)
    if step > 0:
        yield from forward(frames)
        return
    window = list(islice(frames, gap + 1))
    while len(window) > gap:
        window += islice(frames, max(WINDOW_PIXELS // window[0].size, WINDOW_PAIRS_PER_WORKER * workers))
        yield from reversed(list(forward(reversed(window))))
        window = window[-gap:] + list(islice(frames, 1))


@dataclass
class Outcome:
    written: list[Source] = field(default_factory=list)
    current: list[Source] = field(default_factory=list)
    failed: list[Source] = field(default_factory=list)


@dataclass(frozen=True)
class _Task:
    source: Source
    output: Output
    frames: int
    frame_rate: float
    video_bytes: int


def export_videos(
    sources: Sequence[Source], out: Path, settings: ExportSettings, device: str, overwrite: bool
) -> Outcome:
    """Write each video's flow to its folder under `out`. A video that fails is named on standard error."""
    return _Run(out, settings, resolve_device(device), overwrite).export(sources)


class _Run:
    def __init__(self, out: Path, settings: ExportSettings, device: str, overwrite: bool) -> None:
        self.out = out
        self.settings = settings
        self.device = device
        self.overwrite = overwrite
        self.workers = machine.workers()
        self.outcome = Outcome()

    def export(self, sources: Sequence[Source]) -> Outcome:
        self.out.mkdir(parents=True, exist_ok=True)
        clashes = name_clashes(sources)
        for source, reason in clashes.items():
            self._fail(source, reason)
        named = [source for source in sources if source not in clashes]
        checks = map_batches(self._check, named, VIDEOS_PER_CHECK)
        with closing(checks):
            tasks = [task for task in tqdm(checks, "checking", len(named), leave=False, delay=2) if task]
        long, short = _long_and_short(tasks, self.workers)
        total = sum(task.frames for task in tasks)
        with tqdm(desc="flow", total=total, unit="frame", mininterval=0.5, disable=not tasks) as bar:
            for task in long:
                self._export(task, self.workers, bar)
            # All are queued at once, so that no thread waits for another's slow video.
            list(map_stream(lambda task: self._export(task, 1, bar), short, ahead_per_thread=len(short)))
        return self.outcome

    def _check(self, sources: Sequence[Source]) -> list[_Task | None]:
        """None for a video that is up to date or bad."""
        outputs = {}
        for source in sources:
            with self._naming_failure(source):
                output = Output(source.video, self.out / source.name, self.settings, self.overwrite)
                if output.needs_writing():
                    outputs[source] = output
                else:
                    self.outcome.current.append(source)
        tasks = {}
        for source, timing in zip(outputs, frame_times([Segment(source.video) for source in outputs]), strict=True):
            with self._naming_failure(source):
                if isinstance(timing, VideoError):
                    raise timing
                frames, shown_seconds = len(timing.seconds), float(np.sum(timing.ends - timing.seconds))
                frame_rate = frames / shown_seconds if shown_seconds else FALLBACK_FRAME_RATE
                tasks[source] = _Task(source, outputs[source], frames, frame_rate, source.video.stat().st_size)
        return [tasks.get(source) for source in sources]

    def _export(self, task: _Task, workers: int, bar: tqdm) -> None:
        with self._naming_failure(task.source):
            task.output.make(partial(self._write, task, workers, bar))
            self.outcome.written.append(task.source)

    def _write(self, task: _Task, workers: int, bar: tqdm, folder: Path) -> None:
        settings = self.settings
        with closing(self._frames(task.source.video, bar)) as decoded:
            frames = saving_frames(decoded, folder) if settings.rgb or settings.step == 0 else decoded
            if settings.step:
                flows = flow_fields(frames, settings.step, settings.tvl1, self.device, workers)
                with closing(flows):
                    write_flows(flows, folder, settings, task.frame_rate, workers)
            elif not sum(1 for _ in frames):
                raise VideoError("none of its frames can be decoded")

    def _frames(self, video: Path, bar: tqdm) -> Generator[np.ndarray, None, None]:
        recording = Recording(video)
        with closing(recording.frames([self.settings.size_filter()])) as frames:
            for _, frame in frames:
                raise_if_cancelled()
                with bar.get_lock():
                    bar.update()
                yield frame
        if damage := damage_text(recording.timing.holes, recording.timing.is_cut):
            tqdm.write(printable(f"{video}: {damage}"), sys.stderr)

    @contextmanager
    def _naming_failure(self, source: Source) -> Iterator[None]:
        try:
            yield
        except (VideoError, OutputError) as error:
            self._fail(source, str(error))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise NcdError(f"the disk that holds {self.out} is full; make room and run again") from None
            self._fail(source, str(error))

    def _fail(self, source: Source, reason: str) -> None:
        self.outcome.failed.append(source)
        tqdm.write(printable(f"failed {source.video}: {reason}"), sys.stderr)


def _long_and_short(tasks: Sequence[_Task], workers: int) -> tuple[list[_Task], list[_Task]]:
    """Long videos run one at a time on all cores, since on one core they would finish last. Short ones take one each.

    A video's bytes stand in for its frame size, which is not known before it is decoded.
    """
    most_frames = sum(task.frames for task in tasks) / (2 * workers)
    most_bytes = sum(task.video_bytes for task in tasks) / (2 * workers)
    long: list[_Task] = []
    short: list[_Task] = []
    for task in sorted(tasks, key=lambda task: -task.frames):
        (long if task.frames > most_frames or task.video_bytes > most_bytes else short).append(task)
    return long, short
