"""`clips.csv`: a dataset that lists its own clips."""

import posixpath
from pathlib import Path

from ncd.datasets.clips import Listed, Listing
from ncd.datasets.columns import TIMES
from ncd.datasets.folder_names import subset_named
from ncd.datasets.spans import SpanReader
from ncd.datasets.spreadsheet import Row, at_line, find_file, read_name, read_table
from ncd.errors import NcdError

_OPTIONAL_COLUMNS = ("label", "group", "view", "performance", "subset", *TIMES)


def read_clips_csv(root: Path, name: str) -> Listing:
    """The clips of the table at this path under the root."""
    path = root / name
    table = read_table(path, ["path"], _OPTIONAL_COLUMNS)
    if not table.rows:
        raise NcdError(f"{path} lists no clips; add a row for each, or remove the file to use the folders")
    folder, prefix, spans = str(path.parent.resolve()), posixpath.dirname(name), SpanReader(table)
    is_prediction = table.headings["path"] == "video"
    clips = []
    for row in table.rows:
        with at_line(path, row.line):
            file = find_file(row.cells["path"], folder, as_typed=is_prediction)
            clips.append(_read_clip(row, posixpath.join(prefix, file), spans))
    columns = (
        ours if ours == theirs.casefold() else f"{theirs!r} as {ours}" for ours, theirs in table.headings.items()
    )
    return Listing(clips, [f"{name!r} lists the clips, with the columns {', '.join(columns)}."], table.warnings)


def _read_clip(row: Row, path: str, spans: SpanReader) -> Listed:
    cells = row.cells
    subset = cells["subset"] and subset_named(cells["subset"])
    if subset is None:
        raise NcdError(f"subset must be train, val, test or empty, not {cells['subset']!r}")
    start, end = spans.read(row)
    return Listed(
        path=path,
        label=read_name(cells["label"]) or None,
        group=read_name(cells["group"]),
        view=read_name(cells["view"]),
        performance=read_name(cells["performance"]),
        subsets=(subset,) if subset else (),
        start_seconds=start,
        end_seconds=end,
    )
