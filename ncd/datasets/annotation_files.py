"""From the files of BORIS and ELAN to one list of labelled spans, each on its video's own clock."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ncd.datasets.annotation_formats import is_export_without_header
from ncd.datasets.annotation_sources import CHOICE_FILE, Placed, Source, choice_file, chosen, refuse_clashes
from ncd.datasets.boris import read_boris
from ncd.datasets.boris_exports import read_boris_export
from ncd.datasets.clips import Listed, Listing
from ncd.datasets.linked_videos import Link, file_name, find_linked
from ncd.datasets.names import means_no_class, name_some
from ncd.datasets.observations import POINT_SECONDS, AnnotationFile, Observation
from ncd.datasets.spreadsheet import read_name
from ncd.errors import NcdError
from ncd.video.files import Skipped

NO_HEADER = "it looks like a BORIS export that has lost its header; export the events again"


@dataclass
class Annotated:
    listing: Listing = field(default_factory=Listing)
    files: set[str] = field(default_factory=set)  # those that are BORIS's or ELAN's, whether read or skipped
    mentioned: set[str] = field(default_factory=set)  # videos, with or without events


def read_annotation_files(
    root: Path, names: Iterable[str], videos: Collection[str], timelines: bool = False
) -> Annotated:
    """The spans that the named files under the root give to the videos there. No video is opened.

    The videos of `timelines` are named as they were typed, and are also scored against what `ncd predict` wrote.
    """
    result, files = Annotated(), dict[str, AnnotationFile]()
    for name in names:
        if file := _read_file(root / name):
            files[name] = file
        elif is_export_without_header(root / name):
            result.listing.skipped.append(Skipped(name, NO_HEADER))
    result.files = {*files, *(entry.path for entry in result.listing.skipped)}
    kept = _without_repeats(files, timelines, result.listing)
    links = (Link(root / name, video.paths) for name, own in kept.items() for each in own for video in each.media)
    found = find_linked(links, videos, Path.cwd() if timelines else root)
    result.mentioned = set(found.values())

    sources = []
    for name, observations in kept.items():
        for observation in observations:
            shown = [(video, found.get(Link(root / name, video.paths))) for video in observation.media]
            subjects = sorted({event.subject for event in observation.events} | observation.problems.keys() - {""})
            playing = tuple((video, path) for video, path in shown if path)
            word = files[name].subject_word
            sources += [Source(root / name, name, observation, word, subject, playing) for subject in subjects]
    sources = chosen(sources, root, result.listing)
    placed = [span for source in sources for span in _placed(source, result.listing)]
    refuse_clashes(placed)
    result.listing.clips = _clips(placed)

    absence = f"it annotates videos that {'have no timeline' if timelines else 'are missing, or left to a clips.csv'}"
    by_file = defaultdict(list)
    for span in placed:
        by_file[span.source.name].append(span)
    for name, observations in kept.items():
        linked = {video.paths for each in observations if each.events for video in each.media}
        missing = {paths[-1] for paths in linked if Link(root / name, paths) not in found}
        _describe(name, files[name], by_file[name], missing, absence, result.listing)
    result.files.update(path.relative_to(root).as_posix() for name in kept if (path := choice_file(root, name)))
    return result


def _read_file(path: Path) -> AnnotationFile | None:
    if not path.is_file():
        raise NcdError(f"{path} does not exist, or is not a file")
    if path.suffix.lower() == ".eaf":
        # Imported here, so that BORIS's users are spared pympi.
        from ncd.datasets.elan import read_elan

        return read_elan(path)
    return read_boris(path) if path.suffix.lower() == ".boris" else read_boris_export(path)


def _without_repeats(
    files: dict[str, AnnotationFile], predictions: bool, listing: Listing
) -> dict[str, list[Observation]]:
    """The observations to read, by file. An export may be older than its project, which therefore speaks for it."""
    records = defaultdict(list)
    for name, file in files.items():
        for observation in file.observations:
            records[observation.name].append((name, observation))

    def names_of_videos(observation: Observation) -> set[str]:
        return {file_name(video.paths[-1]) for video in observation.media}

    def fuller_record(ours: Observation) -> str | None:
        fuller = ((name, other) for name, other in records[ours.name] if other.detail > ours.detail)
        return next((name for name, other in fuller if names_of_videos(ours) & names_of_videos(other)), None)

    kept = {}
    for name, file in files.items():
        fuller = [fuller_record(each) if each.name else None for each in file.observations]
        own = [each for each, other in zip(file.observations, fuller, strict=True) if not other]
        repeated = f"it repeats observations of {name_some(set(filter(None, fuller)))}"
        if file.how_to_adopt and not predictions:
            reason = f"`ncd predict` wrote it; once you have corrected it, {file.how_to_adopt} to have it read"
            listing.skipped.append(Skipped(name, reason))
        elif any(fuller) and not any(each.media for each in own):
            is_read_there = predictions or not any(files[other].how_to_adopt for other in fuller if other)
            listing.skipped.append(Skipped(name, repeated, harmless=is_read_there))
        else:
            kept[name] = own
            if any(fuller):
                listing.layout.append(f"{name!r} is not read where {repeated}.")
    return kept


def _placed(source: Source, listing: Listing) -> Iterator[Placed]:
    observation = source.observation
    if not source.playing:
        return
    if problem := observation.problems.get("") or observation.problems.get(source.subject):
        raise NcdError(f"{source.path}, {source.within}: {problem}")
    events = [event for event in observation.events if event.subject == source.subject]
    outside = [event for event in events if not any(video.span_of(event) for video in observation.media)]
    for event in events:
        try:
            if event.end < event.start:
                raise NcdError(f"{event.label!r} ends at {event.end:.10g} s, before it starts at {event.start:.10g} s")
            label = read_name(event.label)
        except NcdError as error:
            raise NcdError(f"{source.path}, {source.within}: {error}") from None
        spans = [(video, path, span) for video, path in source.playing if (span := video.span_of(event))]
        # Synchronous views of one event must not end up on both sides of the split.
        is_shared = len({video.player for video, _, _ in spans}) > 1
        performance = f"{source.name} {observation.name} {event.start:.3f}-{event.end:.3f}" if is_shared else ""
        for video, path, (start, end) in spans:
            moments = round(event.start - video.start, 3), round(event.end - video.start, 3)
            yield Placed(Listed(path, label, "", "", performance, (), start or None, end), moments, source)
    if outside:
        first = f"{outside[0].label!r} at {outside[0].start:.10g} s"
        count = f"{len(outside):,} of {len(events):,}, first {first}"
        listing.warnings.append(f"{source.name!r}, {source.within}: events outside its videos are left out: {count}")


def _clips(placed: list[Placed]) -> list[Listed]:
    """In order of video and time. A span that several sources give alike counts once."""
    # Two events can become one span where a file's edge cuts them. As in any overlap, the later start holds.
    ordered = sorted(
        placed, key=lambda span: (not means_no_class(span.clip.label or ""), span.moments[0], -span.moments[1])
    )
    distinct = {(clip.path, clip.start_seconds or 0, clip.end_seconds): clip for clip, _, _ in ordered}
    return [distinct[key] for key in sorted(distinct)]


def _describe(
    name: str, file: AnnotationFile, placed: list[Placed], missing: set[str], absence: str, listing: Listing
) -> None:
    if not placed:
        if missing:
            reason = f"{absence}: {name_some(missing)}"
        elif not any(each.media for each in file.observations):
            reason = "it links no video, as with a live observation"
        else:
            reason = f"it has no events in its videos, or none that a {CHOICE_FILE} names"
        listing.skipped.append(Skipped(name, reason))
        return
    clips, subjects = _clips(placed), {span.source.subject for span in placed}
    sentences = [
        f"{name!r} is read as {file.kind}. Spans: {len(clips):,}, in {name_some({clip.path for clip in clips})}, "
        f"from the {file.subject_word}{'s' * (len(subjects) > 1)} {name_some(subjects)}."
    ]
    if any(span.moments[0] == span.moments[1] for span in placed):
        sentences.append(f"A point event is the {POINT_SECONDS:g} s around it.")
    if live := [each.name for each in file.observations if not each.media]:
        sentences.append(f"Observations with no video are left out: {name_some(live)}.")
    listing.layout.append(" ".join([*sentences, *file.remarks]))
    warnings = dict.fromkeys(warning for span in placed for warning in span.source.observation.warnings)
    listing.warnings += [f"{name!r}: {warning}" for warning in warnings]
    if missing:
        listing.warnings.append(f"{name!r} is read in part, for {absence}: {name_some(missing)}")
