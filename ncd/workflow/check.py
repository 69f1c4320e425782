"""Everything that can be found wrong before any long work starts."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from ncd.core.machine import checkpoint_seconds, device_name, processes
from ncd.core.settings import Section, keywords, section_model, suggestion
from ncd.datasets.clips import Listed, listed_from_rows
from ncd.datasets.demo.plan import DemoParams, planned_clips, planned_lengths
from ncd.datasets.layouts import list_clips
from ncd.datasets.lengths import measure_lengths
from ncd.datasets.recordings import separate
from ncd.datasets.settings import DataParams, SplitParams
from ncd.datasets.split import check_split
from ncd.errors import NcdError
from ncd.features.settings import Recipe, StepParams
from ncd.methods import DISCOVERY, IMPORT_PATHS, OPEN_SET, method_class
from ncd.video.shards import ShardParams
from ncd.workflow import paths
from ncd.workflow.params import DiscoveryList, OpenSetList, ParamsFile

logger = logging.getLogger(__name__)

# A section whose name is this close to a known one is taken for a misspelling, and not for the user's own.
MISSPELLING_CUTOFF = 0.7


def check_settings(params: ParamsFile) -> None:
    """Check every section, and that each listed method can be imported. This loads torch."""
    from ncd.methods.discovery.base import Discovery
    from ncd.methods.open_set.base import Detector

    listed = params.method_names()
    for task, base in ((DISCOVERY, Discovery), (OPEN_SET, Detector)):
        for name in listed[task]:
            if not issubclass(method_class(name), base):
                raise NcdError(f"{params.path}: {task}.methods: {name} is not an ncd.{base.__name__}")
    sections = known_sections([*listed[DISCOVERY], *listed[OPEN_SET]])
    for name, model in sections.items():
        params.read(name, model)
    for name in [str(name) for name in params.sections if name not in sections]:
        if hint := suggestion(name, sections, MISSPELLING_CUTOFF):
            raise NcdError(f"{params.path}: {name} is not a section{hint}")
        if name in IMPORT_PATHS:
            read = dict.fromkeys(keyword.section for keyword in keywords(method_class(name)).values())
            raise NcdError(f"{params.path}: {name} is not a section; that method reads {', '.join(read)}")
        logger.warning("%s: no stage or listed method of ncd reads the section %s", params.path, name)
    for variable in (device_name, processes, checkpoint_seconds):
        variable()


def known_sections(methods: Iterable[str] = ()) -> dict[str, type[Section]]:
    """The model of each section that the stages, the built-in methods or these others read."""
    fields: dict[str, dict[str, Any]] = defaultdict(dict)
    for task, listing in ((DISCOVERY, DiscoveryList), (OPEN_SET, OpenSetList)):
        fields[task]["methods"] = (list[str], listing.model_fields["methods"])
    from ncd.methods.timeline.model import TimelineModel

    for kind in [*map(method_class, [*IMPORT_PATHS, *methods]), TimelineModel]:
        for section, key, definition in keywords(kind).values():
            fields[section].setdefault(key, definition)
    stages: dict[str, Any] = {"demo": DemoParams, "data": DataParams, "split": SplitParams, "shard": ShardParams}
    stages["steps"] = StepParams
    stages |= {name: info.annotation for name, info in Recipe.model_fields.items()}
    if taken := sorted(stages.keys() & fields.keys()):
        raise NcdError(f"a method keeps its settings in the section {taken[0]}, which is a stage's; name another")
    return stages | {name: section_model(definitions) for name, definitions in fields.items()}


def check_dataset(params: ParamsFile, before_demo: bool = False) -> list[Listed]:
    """Check that the split can be drawn, and return the dataset's clips."""
    data = params.read("data", DataParams)
    root = paths.user_path(data.root)
    demo = params.read("demo", DemoParams) if before_demo and root == paths.DEMO.resolve() else None

    def measure(files: Collection[str]) -> dict[str, float]:
        return planned_lengths(demo) if demo else measure_lengths(root, files).seconds

    split = params.read("split", SplitParams)
    clips = separate(_planned_demo(demo) if demo else list_clips(root, "data.root"), data, split, measure).clips
    check_split(clips, split)
    return clips


def _planned_demo(params: DemoParams) -> list[Listed]:
    rows = planned_clips(params)
    return [
        replace(clip, start_seconds=float(row["start"]), end_seconds=float(row["end"])) if "start" in row else clip
        for row, clip in zip(rows, listed_from_rows(rows), strict=True)
    ]
