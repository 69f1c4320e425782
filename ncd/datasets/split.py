"""Drawing a split: which classes are hidden, and what each clip is used for."""

import hashlib
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ncd.core.files import read_document, write_document
from ncd.datasets.clips import Annotation, Listed
from ncd.datasets.holdout import hold_out, is_listed, last_groups, tied_sets
from ncd.datasets.names import match_names, name_some, natural_order
from ncd.datasets.scan import annotate, copies_by_key, refuse_all_disputed
from ncd.datasets.settings import SplitParams, ViewChoice
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

# By the most clips that get so many. A small dataset's runs are the noisiest, and the cheapest.
DEFAULT_REPEATS = {300: 16, 10_000: 5, math.inf: 1}


@dataclass(frozen=True)
class TrainingClip:
    """Groups and performances are numbered, because their names often hold the class."""

    key: str
    label: int | None  # an index into `Split.known`; None if the clip is unlabelled or its class is hidden
    group: int
    performance: int  # shared by synchronous views
    view: int


@dataclass(frozen=True)
class Split:
    """All that a method may know. Clips are sorted by key, so their order tells nothing."""

    known: list[str]
    hidden_class_count: int
    train: list[TrainingClip]
    held_out: list[str]  # keys of the clips to score: test or validation, by `split.evaluate_on`
    mixed_pool: list[str]  # keys of labelled clips that lose their label when the open-world loop is benchmarked
    detectors_see_novel: bool = False  # unlabelled, before they are scored on rejecting those classes
    repeats: list["Split"] = field(default_factory=list)  # the further runs of a benchmark, on the same held-out clips


def write_split(path: Path, split: Split) -> None:
    write_document(path, **asdict(split))


def read_split(path: Path) -> Split:
    def parsed(fields: dict[str, Any]) -> Split:
        fields["train"] = [TrainingClip(**clip) for clip in fields["train"]]
        fields["repeats"] = list(map(parsed, fields.get("repeats", [])))
        return Split(**fields)

    return parsed(read_document(path))


def write_truth(path: Path, labels: dict[str, str]) -> None:
    """Save the true class of each clip that has one, by key."""
    write_document(path, labels=labels)


def read_truth(path: Path) -> dict[str, str]:
    return dict(read_document(path)["labels"])


@dataclass(frozen=True)
class Roles:
    hidden: set[str]
    training: list[Annotation]
    held_out: list[Annotation]

    @property
    def labelled(self) -> list[Annotation]:
        return [clip for clip in self.training if clip.label and clip.label not in self.hidden]

    def mixed_pool(self, share: float) -> list[Annotation]:
        # With no class hidden this is the user's own footage, where every label counts.
        return last_groups(sorted(self.labelled, key=lambda clip: clip.key), share) if self.hidden else []


def draw_split(annotations: list[Annotation], params: SplitParams) -> tuple[Split, dict[str, str], dict[str, str]]:
    """The split, then the true classes of the training clips and of the held-out clips, by key."""
    roles = assign_roles(annotations, params)
    _warn_of_surprises(roles, params)
    wanted = params.repeats or next(count for most, count in DEFAULT_REPEATS.items() if len(annotations) <= most)
    drawn = [roles]
    for offset in range(1, wanted if roles.hidden else 1):
        # A class that no held-out clip shows cannot be hidden, so some seeds give no split.
        with suppress(NcdError):
            drawn.append(assign_roles(annotations, params.model_copy(update={"seed": params.seed + offset})))
    if len(drawn) < wanted and roles.hidden:
        logger.warning("Only %d of %d repeats hide classes that can be scored", len(drawn), wanted)
    views = sorted({clip.view for clip in annotations}, key=natural_order)
    first, *repeats = (_split_of(each, views, params) for each in drawn)
    training = [clip for each in drawn for clip in each.training]
    return replace(first, repeats=repeats), _truth(training), _truth(roles.held_out)


def _split_of(roles: Roles, views: list[str], params: SplitParams) -> Split:
    training = sorted(roles.training, key=lambda clip: clip.key)
    known = sorted(_classes(training) - roles.hidden, key=natural_order)
    return Split(
        known,
        len(roles.hidden),
        _anonymise(training, known, views),
        sorted(clip.key for clip in roles.held_out),
        sorted(clip.key for clip in roles.mixed_pool(params.mixed_pool_share)),
        params.detectors_see_novel,
    )


def assign_roles(clips: list[Annotation], params: SplitParams) -> Roles:
    """Everything about a split that can be impossible."""
    # A dataset of uncut recordings has no clips.
    if not clips:
        return Roles(set(), [], [])
    refuse_all_disputed(clips)
    hidden = _hidden_classes(_classes(clips), params)
    # Disputed clips leave only now, because they still show which groups share footage.
    training, held_out = ([clip for clip in side if not clip.disputed] for side in hold_out(clips, params))
    if not training:
        raise NcdError(f"no clip is left to train on; {_remedy(clips, params)}")
    if hidden and (untrained := _classes(training + held_out).union(hidden) - _classes(training)):
        raise NcdError(f"no training clip shows {name_some(untrained)}; {_remedy(clips, params)}")
    if unscored := hidden - _classes(held_out):
        raise NcdError(
            f"no {params.evaluate_on} clip shows the novel {name_some(unscored)}; "
            f"{_remedy(clips, params)}, or change split.novel"
        )

    labelled = [clip for clip in training if clip.label and clip.label not in hidden]
    unlabelled = [clip for clip in training if not clip.label or clip.label in hidden]
    labelled = _keep_views(labelled, params.labelled_views, "split.labelled_views", clips)
    unlabelled = _keep_views(unlabelled, params.unlabelled_views, "split.unlabelled_views", clips)
    if params.novel_ratio and hidden:
        unlabelled = _thinned(unlabelled, params.novel_ratio, params.seed)
    return Roles(hidden, labelled + unlabelled, held_out)


def _thinned(clips: list[Annotation], ratio: float, seed: int) -> list[Annotation]:
    """Drop clips until the classes' sizes fall evenly from the smallest one's to that divided by `ratio`."""
    by_class: dict[str, list[Annotation]] = {}
    for clip in sorted(clips, key=lambda clip: _shuffled(seed)(clip.key)):
        by_class.setdefault(clip.label or "", []).append(clip)
    kept = by_class.pop("", [])
    largest = min(map(len, by_class.values()))
    for rank, name in enumerate(sorted(by_class, key=_shuffled(seed))):
        kept += by_class[name][: max(round(largest / ratio ** (rank / max(len(by_class) - 1, 1))), 1)]
    return kept


def _classes(clips: list[Annotation]) -> set[str]:
    return {clip.label for clip in clips if clip.label}


def _truth(clips: list[Annotation]) -> dict[str, str]:
    return dict(sorted({clip.key: clip.label for clip in clips if clip.label}.items()))


def _hidden_classes(classes: set[str], params: SplitParams) -> set[str]:
    if isinstance(params.novel, list):
        hidden = set(match_names(params.novel, classes, "split.novel", "class"))
    else:
        hidden = set(sorted(classes, key=_shuffled(params.seed))[: params.novel])
    if classes and hidden == classes:
        raise NcdError(
            f"split.novel hides every class of the dataset ({name_some(classes)}); "
            f"hide at most {len(classes) - 1}, so that one stays known"
        )
    return hidden


def _shuffled(seed: int) -> Callable[[str], bytes]:
    """A sort key. Unlike `random.sample`, a hash gives the same order on every Python version."""
    return lambda name: hashlib.sha256(f"{seed}:{name}".encode(errors="surrogateescape")).digest()


def _remedy(clips: list[Annotation], params: SplitParams) -> str:
    """What to change when a class is missing from one side."""
    remedies = []
    if disputed := [clip.path for clip in clips if clip.disputed]:
        remedies.append(f"give one label to each clip with identical copies ({name_some(disputed)})")
    if params.test_groups:
        remedies.append("name other split.test_groups")
    elif is_listed(clips):
        remedies.append("give each class clips in both the train and the test subset, or name split.test_groups")
    elif not params.test_share and params.evaluate_on == "test":
        return ", or ".join([*remedies, "raise split.test_share above 0"])
    if params.evaluate_on == "validation" and not params.validation_share:
        return "raise split.validation_share above 0"
    if params.evaluate_on == "validation" or not (params.test_groups or is_listed(clips)):
        needed = "two training groups" if params.evaluate_on == "validation" else "two groups"
        remedies.append(f"give each class at least {needed} (clips of one file or performance count as one)")
    return ", or ".join(remedies)


def _keep_views(
    clips: list[Annotation], choice: ViewChoice, setting: str, dataset: list[Annotation]
) -> list[Annotation]:
    if choice is None:
        return clips
    views = {clip.view for clip in dataset if clip.view}
    if isinstance(choice, list):
        allowed = match_names(choice, views, setting, "view")
        kept = [clip for clip in clips if clip.view in allowed]
    else:
        labels = match_names(choice, _classes(dataset), setting, "class")
        by_class: dict[str | None, list[str]] = {
            label: match_names(names, views, setting, "view")
            for label, names in zip(labels, choice.values(), strict=True)
        }
        kept = [clip for clip in clips if clip.label not in by_class or clip.view in by_class[clip.label]]
    lost = _classes(clips) - _classes(kept)
    if lost or (clips and not kept):
        which = f" of {name_some(lost)}" if lost else ""
        raise NcdError(f"{setting} leaves no training clip{which}; allow more views, or null for all")
    return kept


def _warn_of_surprises(roles: Roles, params: SplitParams) -> None:
    trained, scored = _classes(roles.training), _classes(roles.held_out)
    if params.novel and roles.training and not roles.hidden:
        logger.warning("The dataset has no labels, so split.novel hides nothing")
    if trained - scored and (roles.held_out or params.test_share or params.evaluate_on == "validation"):
        logger.warning("No %s clip shows %s", params.evaluate_on, name_some(trained - scored))
    if scored - trained:
        logger.warning("No labelled training clip shows %s", name_some(scored - trained))
    if params.test_groups and params.evaluate_on == "test":
        groups = {group for clip in roles.held_out for group in clip.groups}
        if tied := groups.difference(match_names(params.test_groups, groups, "split.test_groups", "group")):
            logger.warning("Also held out, for sharing footage with split.test_groups: %s", name_some(tied))


def _anonymise(clips: list[Annotation], known: list[str], views: list[str]) -> list[TrainingClip]:
    """Number groups and performances in the order of the keys, which are hashes and so tell nothing."""
    label_numbers: dict[str | None, int] = {label: number for number, label in enumerate(known)}
    view_numbers = {view: number for number, view in enumerate(views)}
    group_numbers = {clip.key: number for number, tied in enumerate(tied_sets(clips)) for clip in tied}
    performance_numbers: dict[tuple[bool, str], int] = {}
    numbered = []
    for clip in clips:
        performance = (True, clip.performances[0]) if clip.performances else (False, clip.key)
        numbered.append(
            TrainingClip(
                key=clip.key,
                label=label_numbers.get(clip.label),
                group=group_numbers[clip.key],
                performance=performance_numbers.setdefault(performance, len(performance_numbers)),
                view=view_numbers[clip.view],
            )
        )
    return numbered


def check_split(listed: list[Listed], params: SplitParams) -> None:
    """Raise what `draw_split` would. No file is read, so byte-identical files still count as different."""
    copies = copies_by_key(listed, {clip.path: clip.path for clip in listed})
    assign_roles([annotate(key, same[0].path, same) for key, same in copies.items()], params)
