"""What a dataset holds and what a run on it will cost, shown before any long work."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ncd.core.machine import workers
from ncd.datasets.clips import Listed, Listing
from ncd.datasets.lengths import Lengths, measure_lengths
from ncd.datasets.names import name_some, natural_order
from ncd.datasets.recordings import separate
from ncd.datasets.settings import DataParams, SplitParams
from ncd.datasets.windows import window_count
from ncd.errors import printable
from ncd.video.files import Skipped, paths_by_reason

MIN_EXAMPLES = 5
# Core seconds to decode a clip with AVX2, compute its flow and embed it: of the demo's small frames, and of larger.
_CLIP_CORE_SECONDS = (0.55, 0.8)
# For a second of a recording: small and often still, and 720p that never is.
_RECORDING_CORE_SECONDS = (0.05, 0.17)
_OTHER_STAGES_SECONDS = 80
# As `ncd init` sets it.
OWN_SPLIT = SplitParams(novel=0)
_PATHS_SHOWN, _HARMLESS_PATHS_SHOWN = 20, 3


@dataclass(frozen=True)
class Summary:
    """Files that cannot be read count as skipped, and nowhere else."""

    layout: list[str]
    clips: list[Listed]
    files: int
    estimated_files: int  # these were not opened
    footage_seconds: float
    clips_to_embed: int  # once long unlabelled recordings are cut into windows
    recording_seconds: float  # of the footage that is read in steps
    cores: int
    skipped: list[Skipped]
    warnings: list[str]

    @property
    def run_seconds(self) -> list[int]:
        """The least and the most that a first run with the default settings is likely to take."""
        work = (
            per_clip * self.clips_to_embed + per_second * self.recording_seconds
            for per_clip, per_second in zip(_CLIP_CORE_SECONDS, _RECORDING_CORE_SECONDS, strict=True)
        )
        return [round(_OTHER_STAGES_SECONDS + seconds / self.cores) for seconds in work]

    def as_json(self) -> dict[str, Any]:
        return {
            "classes": _counts(self.clips, "label"),
            "unlabelled": sum(not clip.label for clip in self.clips),
            "skipped": [{"path": entry.path, "reason": entry.reason} for entry in self.skipped],
            "groups": _counts(self.clips, "group"),
            "views": _counts(self.clips, "view"),
            "layout": self.layout,
            "files": self.files,
            "files_not_opened": self.estimated_files,
            "hours": round(self.footage_seconds / 3600, 6),
            "estimate": {"clips": self.clips_to_embed, "cores": self.cores, "seconds": self.run_seconds},
            "warnings": self.warnings,
        }

    def as_text(self) -> str:
        warnings = [f"warning: {warning}" for warning in self.warnings]
        blocks = [self.layout, self._class_table(), self._totals(), self._skipped(), warnings]
        return "\n\n".join(filter(None, ("\n".join(map(_printable, block)) for block in blocks)))

    def _class_table(self) -> Iterator[str]:
        by_class = defaultdict(list)
        for clip in self.clips:
            by_class[clip.label].append(clip)
        columns = [column for column in ("group", "view") if any(getattr(clip, column) for clip in self.clips)]
        rows = [["class", "clips" if self.clips_to_embed else "spans", *(f"{column}s" for column in columns)]]
        for label in sorted(by_class, key=lambda label: (not label, natural_order(label or ""))):
            counts = [len(by_class[label]), *(len(_counts(by_class[label], column)) for column in columns)]
            rows.append([_printable(label or "(unlabelled)"), *(f"{count:,}" for count in counts)])
        width = max(len(row[0]) for row in rows)
        for name, *cells in rows if by_class else ():
            yield name.ljust(width) + "".join(cell.rjust(9) for cell in cells)

    def _totals(self) -> Iterator[str]:
        for column in ("group", "view"):
            if names := _counts(self.clips, column):
                yield f"{_counted(len(names), column)}: {name_some(names)}"
        footage = f"{_duration(self.footage_seconds)} in {_counted(self.files, 'file')}"
        if self.estimated_files:
            yield f"Footage: about {footage}, judged from {self.files - self.estimated_files:,} of them and the sizes"
            yield f"The other {self.estimated_files:,} were not opened; decoding names any that cannot be read"
        else:
            yield f"Footage: {footage}"
        likely = " to ".join(dict.fromkeys(map(_duration, self.run_seconds)))
        work = [_counted(self.clips_to_embed, "clip")] if self.clips_to_embed or not self.recording_seconds else []
        work += [f"{_duration(self.recording_seconds)} of recordings"] if self.recording_seconds else []
        yield (
            f"Estimate for a first run: {likely}, for {' and '.join(work)} "
            f"on {_counted(self.cores, 'CPU core')} with the default settings"
        )

    def _skipped(self) -> Iterator[str]:
        for harmless, shown in ((False, _PATHS_SHOWN), (True, _HARMLESS_PATHS_SHOWN)):
            for reason, paths in paths_by_reason(e for e in self.skipped if e.harmless == harmless).items():
                yield f"Skipped, because {reason}:"
                yield from (f"  {path}" for path in paths[:shown])
                if len(paths) > shown:
                    yield f"  and {len(paths) - shown:,} more, which `ncd scan --format json` lists"


def summarise(
    root: Path, listing: Listing, data: DataParams, store: Path | None = None, split: SplitParams = OWN_SPLIT
) -> Summary:
    """Nothing is hashed, so identical copies count once each. Without a store nothing is written."""
    lengths = measure_lengths(root, {clip.path for clip in listing.clips}, store)
    clips = [clip for clip in listing.clips if clip.path in lengths.seconds]
    unreadable = [Skipped(path, reason) for path, reason in lengths.errors.items()]
    footage = separate(clips, data, split, lambda paths: {path: lengths.seconds[path] for path in paths})
    limits = data.max_unlabelled_seconds, data.window_seconds
    return Summary(
        layout=[*listing.layout, *filter(None, [footage.remark])],
        clips=clips,
        files=len(lengths.seconds),
        estimated_files=len(lengths.estimated),
        footage_seconds=sum(lengths.seconds.values()),
        clips_to_embed=sum(window_count(clip, lengths.seconds[clip.path], *limits) for clip in footage.clips),
        recording_seconds=sum(lengths.seconds[path] for path in {row.path for row in footage.recordings}),
        cores=workers(),
        skipped=sorted([*listing.skipped, *unreadable], key=lambda entry: entry.path),
        warnings=[
            *listing.warnings,
            *_span_warnings(clips, lengths),
            *_class_warnings(_counts(listing.clips, "label"), _counts(clips, "label"), footage.clips),
        ],
    )


def _span_warnings(clips: list[Listed], lengths: Lengths) -> Iterator[str]:
    measured = [clip for clip in clips if clip.path not in lengths.estimated]
    if late := [c for c in measured if max(c.start_seconds or 0, (c.end_seconds or 0) - 1) >= lengths.seconds[c.path]]:
        yield (
            f"Spans past their file's end: {len(late):,}, in {name_some({clip.path for clip in late})}; "
            "times must be seconds from the file's start, not frame numbers or times of day"
        )


def _class_warnings(listed: dict[str, int], readable: dict[str, int], clips: list[Listed]) -> Iterator[str]:
    if lost := listed.keys() - readable.keys():
        yield f"No video of these classes can be read: {name_some(lost)}"
    if missing := [name for name in listed if name.casefold() in ("na", "n/a", "nan", "null", "?", "-")]:
        yield f"These count as classes, but may stand for a missing label: {name_some(missing)}"
    if len(readable) == 1:
        yield f"There is only one class, {name_some(readable)}, so no label shows what other actions look like"
    if few := [name for name, count in _counts(clips, "label").items() if count < MIN_EXAMPLES]:
        yield f"Too few examples to learn a class well (fewer than {MIN_EXAMPLES} clips): {name_some(few)}"


def _counts(clips: list[Listed], column: str) -> dict[str, int]:
    counts = Counter(filter(None, (getattr(clip, column) for clip in clips)))
    return {name: counts[name] for name in sorted(counts, key=natural_order)}


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} hours"


def _printable(text: str) -> str:
    """A name must not move the cursor, nor fail to encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)
