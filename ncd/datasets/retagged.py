"""Whether a file whose bytes have changed, as when its tags are edited, still shows the same video."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ncd.core.files import write_json
from ncd.core.parallel import map_batches
from ncd.datasets.scan import span_of
from ncd.video.process import Segment, VideoError

_CLIPS_PER_PROCESS = 16
# In grey levels. Where nothing moves there is no change to correlate, so the pictures themselves must match.
_SAME_PICTURE = 3


class Change(NamedTuple):
    old_key: str
    file: Path
    new_hash: str


def same_pictures(changes: Collection[Change], store: Path) -> dict[Change, bool]:
    """The answer wherever it can be told: from the frames that the store has of the old clip."""
    record = store / "retagged.json"
    verdicts: dict[str, bool] = {}
    with suppress(OSError, ValueError, TypeError):
        verdicts = dict(json.loads(record.read_bytes()))
    names = {change: f"{change.old_key} {change.new_hash}" for change in changes}
    open_changes = [change for change in changes if names[change] not in verdicts and _old_frames(change, store)]
    if open_changes:
        answers = map_batches(partial(_compare, store=store), open_changes, _CLIPS_PER_PROCESS)
        told = zip(open_changes, answers, strict=True)
        verdicts |= {names[change]: answer for change, answer in told if answer is not None}
        # Kept, because the old frames will be pruned.
        write_json(record, verdicts)
    return {change: verdicts[name] for change, name in names.items() if name in verdicts}


def _old_frames(change: Change, store: Path) -> Path | None:
    entries = store.glob(f"decode-*/{change.old_key}")
    return max(entries, key=lambda entry: entry.stat().st_mtime_ns, default=None)


def _compare(changes: Sequence[Change], store: Path) -> list[bool | None]:
    """Decode the very frames that were sampled from each old clip. None if the file cannot be opened now."""
    # Imported here, so that a scan with nothing to compare is spared numpy and OpenCV.
    import numpy as np

    from ncd.datasets.audit import MIN_SIMILARITY, Thumbnails, similarity
    from ncd.video.decode import frame_members, stored_sampling
    from ncd.video.frames import sampled_frames
    from ncd.video.sampling import DecodeParams

    params = DecodeParams()
    olds = [entry.read_bytes() for change in changes if (entry := _old_frames(change, store))]
    samplings = [stored_sampling(members) for members in olds]
    segments = [Segment(change.file, *span_of(change.old_key)) for change in changes]
    selections = list(zip(segments, samplings, strict=True))
    answers: list[bool | None] = []
    with sampled_frames(selections, params.short_side, grey=False) as decoded:
        for members, sampling, frames in zip(olds, samplings, decoded, strict=True):
            if isinstance(frames, VideoError):
                answers.append(None if "cannot be opened" in str(frames) else False)
                continue
            old = Thumbnails.of(members)
            new = Thumbnails.of(frame_members("new", sampling, frames, params.jpeg_quality))
            # A tag can also turn the picture upright.
            answers.append(
                any(
                    np.abs(old.frames.astype(int) - turned.frames).max() <= _SAME_PICTURE
                    or similarity(old, turned) >= MIN_SIMILARITY
                    for turned in map(new.turned, range(4))
                )
            )
    return answers
