"""The rows that a newly saved labels file starts from, so that saving loses none of the user's work."""

from ncd.report.inputs import ReportInputs


def earlier_rows(inputs: ReportInputs) -> list[dict[str, str]]:
    """One row for each labelled clip, then the rows that match no clip, as they were."""
    current = [{"path": inputs.media[key].path, "label": label, "key": key} for key, label in inputs.labels.items()]
    written_keys = {row["key"] for row in inputs.label_rows}
    # A row that found its clips by path gives way to theirs, or it would contradict a new name for them.
    found_by_path = {row["path"] for row in current if row["key"] not in written_keys}
    unmatched = [
        row
        for row in inputs.label_rows
        if row["label"] and (row["key"] not in inputs.labels if row["key"] else row["path"] not in found_by_path)
    ]
    return [*current, *unmatched]
