"""From the arrays that users pass to what methods train on, and back to their labels."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ncd.core.settings import plain_value
from ncd.datasets.names import UNKNOWN, means_no_class, natural_order
from ncd.errors import InputError
from ncd.features.streams import ARRAY_STREAM, Stream
from ncd.features.table import Features
from ncd.training.data import UNLABELLED, Inputs, Label, TrainingSet


def as_features(X: Any) -> Features:
    """A plain array is one stream with one variant of each row."""
    if isinstance(X, Features):
        if not len(X):
            raise InputError("X has no rows")
        return X
    try:
        values = check_array(X, dtype=(np.float64, np.float32), order="C", force_writeable=True, input_name="X")
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(":.")
        raise InputError(f"X must be finite numbers, one row for each sample, or from `ncd.embed`: {cause}") from None
    return Features([str(row) for row in range(len(values))], [Stream(ARRAY_STREAM, values.shape[1])], values[:, None])


def training_set(
    inputs: Inputs,
    samples: object,
    y: ArrayLike | None,
    groups: ArrayLike | None = None,
    views: ArrayLike | None = None,
    performances: ArrayLike | None = None,
) -> TrainingSet:
    count = len(inputs.keys)
    labels = as_labels(y, count)
    classes = sorted({label for label in labels if label is not None}, key=_order)
    numbers = {label: number for number, label in enumerate(classes)}

    def numbered(name: str, given: ArrayLike | None) -> np.ndarray:
        if given is None and isinstance(samples, Features) and samples.clips:
            given = getattr(samples, name)
        return _numbered(_column(name, given, count), missing_differ=name != "views")

    return TrainingSet(
        inputs,
        classes,
        rows=np.arange(count),
        labels=np.array([UNLABELLED if label is None else numbers[label] for label in labels]),
        groups=numbered("groups", groups),
        performances=numbered("performances", performances),
        views=numbered("views", views),
    )


def is_one_class(y: ArrayLike | None, count: int) -> bool:
    labels = set(as_labels(y, count))
    return len(labels) == 1 and None not in labels


def as_labels(y: ArrayLike | None, count: int) -> list[Label | None]:
    return [as_label(value) for value in _column("y", y, count)]


def as_label(value: Any) -> Label | None:
    value = plain_value(value)
    # NumPy turns -1 into text when it stands among names.
    if _is_missing(value) or value == UNLABELLED or (isinstance(value, str) and means_no_class(value)):
        return None
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and float(value).is_integer():
        return int(value)
    raise InputError(f"a label must be a whole number or a name, not {value!r}")


def label_array(classes: Sequence[Label], numbers: np.ndarray | None = None) -> np.ndarray:
    """The classes, or those with these numbers, of which -1 is unknown."""
    kinds = {type(label) for label in classes}
    labels = np.array([*classes, UNLABELLED if kinds == {int} else UNKNOWN], object if len(kinds) > 1 else None)
    return labels[:-1] if numbers is None else labels[numbers]


def _column(name: str, values: ArrayLike | None, count: int) -> list[Any]:
    column = np.asarray([None] * count if values is None else values, object)
    if column.shape != (count,):
        raise InputError(f"{name} must have one value for each of X's {count} rows, but has shape {column.shape}")
    return [plain_value(value) for value in column]


def _numbered(values: list[Any], missing_differ: bool) -> np.ndarray:
    """Equal numbers for equal values. Values that are row numbers already are kept."""
    if all(type(value) is int and 0 <= value < len(values) for value in values):
        return np.array(values)
    names = sorted({value for value in values if not _is_missing(value)}, key=_order)
    numbers = {value: number for number, value in enumerate(names)}
    return np.array([numbers.get(value, len(names) + row * missing_differ) for row, value in enumerate(values)])


def _is_missing(value: Any) -> bool:
    # pandas has NaN or NA for an empty cell.
    return value is None or str(value) in ("", "<NA>") or value != value


def _order(value: Any) -> tuple[bool, Any]:
    return (False, value) if isinstance(value, Real) else (True, natural_order(str(value)))
