"""The errors that users can mend themselves."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class NcdError(Exception):
    """Bad input or settings. The message is one line that names the cause."""


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Exit with the message alone when the cause lies in the input or the machine, not in the code."""
    try:
        yield
    except (NcdError, OSError) as error:
        sys.exit(f"error: {error}")
