"""The files that `ncd predict` writes for other tools."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ncd.prediction.exports import formats
from ncd.prediction.exports.folder import ExportFolder
from ncd.prediction.options import Export
from ncd.prediction.segments import Timeline

SUFFIXES = {Export.ELAN: ".eaf", Export.VTT: ".vtt", Export.STEPS: ".steps.csv", Export.ETHOGRAM: ".ethogram.png"}
FILES_OF_ALL_VIDEOS = {Export.BORIS: "predictions.boris", Export.BUDGET: "time_budget.csv"}


def check_exports(videos: Sequence[Path], folder: Path, kinds: Collection[Export]) -> None:
    """Raise what `write_exports` would refuse, so that a caller can stop before a long prediction."""
    target = ExportFolder(folder)
    target.refuse_users_work(_planned(target.names(videos).values(), kinds))


def write_exports(timelines: Sequence[Timeline], folder: Path, kinds: Collection[Export]) -> list[Path]:
    """The files that were written. Nothing is written if one of them would replace a user's own work."""
    target = ExportFolder(folder)
    names = target.names([timeline.video for timeline in timelines])
    named = {names[timeline.video]: timeline for timeline in timelines}
    planned = _planned(named, kinds)
    target.refuse_users_work(planned)
    for file, (kind, name) in planned.items():
        if name is None:
            target.write(file, _of_all_videos(kind, named))
        else:
            target.write(file, _of_one_video(kind, named[name], folder), name, named[name].video)
    return [folder / file for file in planned]


def _planned(names: Collection[str], kinds: Collection[Export]) -> dict[str, tuple[Export, str | None]]:
    """Each file's kind, and the name of its video if it has only one."""
    planned: dict[str, tuple[Export, str | None]] = {
        name + suffix: (kind, name) for name in names for kind, suffix in SUFFIXES.items() if kind in kinds
    }
    return planned | {file: (kind, None) for kind, file in FILES_OF_ALL_VIDEOS.items() if kind in kinds and names}


def _of_one_video(kind: Export, timeline: Timeline, folder: Path) -> bytes:
    if kind is Export.ELAN:
        return formats.elan(timeline, folder)
    return {Export.VTT: formats.vtt, Export.STEPS: formats.steps, Export.ETHOGRAM: formats.ethogram}[kind](timeline)


def _of_all_videos(kind: Export, named: Mapping[str, Timeline]) -> bytes:
    return formats.boris(named) if kind is Export.BORIS else formats.budget(named.values())
