"""Trying a split before any long work."""

from ncd.datasets.listed import Listed
from ncd.datasets.params import SplitParams
from ncd.datasets.scan import annotate, copies_by_key
from ncd.datasets.split import assign_roles


def check_split(listed: list[Listed], params: SplitParams) -> None:
    """Raise what `draw_split` would. No file is read, so byte-identical files still count as different."""
    copies = copies_by_key(listed, {clip.path: clip.path for clip in listed})
    assign_roles([annotate(key, same[0].path, same) for key, same in copies.items()], params)
