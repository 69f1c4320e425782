"""The errors that users can mend themselves."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class NcdError(Exception):
    """Bad input or settings. The message is one line that names the cause."""


class InputError(NcdError, ValueError):
    """Bad arrays or keywords. It is a `ValueError` because scikit-learn's users expect one."""


class TransientError(NcdError):
    """A failure that says nothing about a file's content, such as an unmounted share, and so is tried again."""


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Exit with the message alone when the cause lies in the input or the machine, not in the code."""
    try:
        yield
    except (NcdError, OSError) as error:
        sys.exit(f"error: {error}")
