"""Opening a project for `ncd review`. The slow imports wait until the page needs them."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from ncd.core.machine import store_folder, workers
from ncd.datasets.recordings import Annotated
from ncd.datasets.settings import DataParams
from ncd.errors import NcdError
from ncd.evaluation.results import RESULTS_FILE
from ncd.features.settings import ModelParams
from ncd.features.steps.table import Steps
from ncd.features.table import Features
from ncd.review.findings import Findings
from ncd.review.footage import Footage
from ncd.review.queries import Review
from ncd.review.recordings import Learned, Timelines
from ncd.review.search import VOCABULARY, PhraseSearch, Space, SpaceElsewhere, read_vocabulary
from ncd.review.session import Session
from ncd.workflow import paths
from ncd.workflow.footage import read_footage
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import enter_project


def open_review(vocabulary: Path | None = None) -> Review:
    if not paths.PARAMS.is_file():
        raise NcdError(f"there is no {paths.PARAMS} here; run `ncd review` in a project's top folder")
    enter_project()
    params = ParamsFile()
    data = params.read("data", DataParams)
    try:
        footage, findings = read_footage(data)
    except FileNotFoundError:
        raise NcdError("the project's results are missing, or from an earlier ncd; run `dvc repro` first") from None
    names = read_vocabulary(vocabulary or (paths.VOCABULARY if paths.VOCABULARY.exists() else VOCABULARY))
    steps = cache(partial(_steps, footage))
    return Review(
        Session(paths.user_path(data.labels), footage, findings, store_folder()),
        Timelines(footage, steps, partial(_learn, params, steps)),
        PhraseSearch(partial(_phrase_space, params, findings), names),
        _Watch(footage, findings).is_outdated,
    )


class _Watch:
    """A `dvc repro` that only learns new labels writes the same clusters again, which outdates nothing."""

    def __init__(self, footage: Footage, findings: Findings | None) -> None:
        self._footage, self._findings = footage, findings
        self._stamp, self._is_outdated = self._last_run(), False

    def is_outdated(self) -> bool:
        # While a stage runs, its outs are missing.
        with suppress(OSError, NcdError):
            if (stamp := self._last_run()) != self._stamp:
                footage, findings = read_footage(ParamsFile().read("data", DataParams))
                clusters = [each and each.sorting.components.tolist() for each in (findings, self._findings)]
                self._stamp, self._is_outdated = stamp, footage != self._footage or clusters[0] != clusters[1]
        return self._is_outdated

    @staticmethod
    def _last_run() -> int:
        return (paths.OPEN_WORLD / RESULTS_FILE).stat().st_mtime_ns


def _steps(footage: Footage) -> dict[str, Steps]:
    if not footage.recordings:
        return {}
    from ncd.workflow.recordings import load_steps

    bad = {each["key"] for each in footage.skipped}
    return load_steps(key for key in footage.recording_paths if key not in bad)


def _learn(params: ParamsFile, load: Callable[[], dict[str, Steps]], recordings: list[Annotated]) -> Learned:
    """By the `timeline` stage's own code, whose files are not kept."""
    from ncd.methods.timeline.model import TimelineModel
    from ncd.workflow.recordings import run_timeline, segments_of

    model, steps = TimelineModel(**params.method_settings(TimelineModel)), load()
    # On one core, since threads that wait for each other beside a browser take several times as long.
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        results = run_timeline(model, [each for each in recordings if each.key in steps], Path(folder))
        if model.classes_:
            return Learned(recordings, results, {key: segments_of(model.judge(own)) for key, own in steps.items()})
    keys = {each.path: each.key for each in recordings}
    return Learned(recordings, results, {keys[each.path]: each.predicted for each in results.recordings})


def _phrase_space(params: ParamsFile, findings: Findings | None) -> Space:
    model = params.recipe().model
    if not (findings and model.backbone == "xclip" and model.is_frozen):
        raise NcdError("search by phrase needs clips, and a frozen X-CLIP as model.backbone")
    return SpaceElsewhere(partial(_xclip_space, model, findings.keys))


def _xclip_space(model: ModelParams, keys: list[str]) -> Space:
    import torch

    from ncd.features.phrases import PhraseSpace

    # The other cores are the page's.
    torch.set_num_threads(max(workers() // 2, 1))
    features = Features.load(paths.FEATURES)
    rows = {key: row for row, key in enumerate(features.keys)}
    if not rows.keys() >= set(keys):
        raise NcdError("the project's clips have changed; start `ncd review` again")
    space = PhraseSpace(features, model)
    space.clips = space.clips[[rows[key] for key in keys]]
    return space
