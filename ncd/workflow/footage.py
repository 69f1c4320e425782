"""What the page and the report read of the stages' outs. No hidden or held-out label is among it."""

from dataclasses import replace

from ncd.core.files import read_document
from ncd.datasets.labels import Nameable
from ncd.datasets.recordings import read_recordings
from ncd.datasets.settings import DataParams
from ncd.review.findings import Findings
from ncd.review.footage import Footage
from ncd.workflow import paths


def read_footage(data: DataParams) -> tuple[Footage, Findings | None]:
    """A project of recordings has no findings."""
    # As plain documents, since making an object of each of 100,000 clips would delay the first screen.
    split, media = read_document(paths.SPLIT), read_document(paths.MEDIA)["clips"]
    pool, train = set(split["mixed_pool"]), split["train"]
    labelled = {c["key"]: split["known"][c["label"]] for c in train if c["label"] is not None and c["key"] not in pool}
    clips = Nameable(
        {clip["key"]: clip["path"] for clip in media}, labelled, {c["key"] for c in train} - labelled.keys()
    )
    recordings = read_recordings(paths.RECORDING_ANNOTATIONS)
    footage = Footage(
        root=paths.user_path(data.root),
        clips=clips,
        recordings=[replace(each, spans=[]) if each.is_held_out else each for each in recordings],
        shards_folder=paths.SHARDS.resolve(),
        skipped=[bad for path in (paths.BAD_CLIPS, paths.BAD_RECORDINGS) for bad in read_document(path)["clips"]],
        is_benchmark=split["hidden_class_count"] > 0,
    )
    return footage, Findings.load(paths.OPEN_WORLD) if train else None
