"""The errors that users can mend themselves, and how a command reports them."""

import errno
import logging
import os
import re
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn

INTERRUPTED = "error: interrupted\n"
INTERRUPTED_STATUS = 130
# What a shell reports for a program whose reader has gone.
CLOSED_PIPE_STATUS = 141
# torch, OpenCV and the loader of shared libraries tell of it only in the text of a general error.
OUT_OF_MEMORY = re.compile(
    "out of memory|(can't|cannot) allocate memory|(not enough|insufficient) memory|bad_alloc|failed to map segment",
    re.IGNORECASE,
)
OUT_OF_GPU_MEMORY = re.compile(r"(CUDA|MPS)\b.{,20} out of memory|CU(BLAS|DNN|SOLVER)_STATUS_\w*ALLOC")
# Control characters, line separators, changes of writing direction, and bytes that were not text.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class NcdError(Exception):
    """Bad input or settings. The message is one line that names the cause."""


class InputError(NcdError, ValueError):
    """Bad arrays or keywords. It is a `ValueError` because scikit-learn's users expect one."""


class TransientError(NcdError):
    """A failure that says nothing about a file's content, such as an unmounted share, and so is tried again."""


def printable(text: object) -> str:
    """One line that is safe to show in a terminal."""
    return UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and then each one that was being handled when the last was raised."""
    seen = []
    while error is not None and error not in seen:
        seen.append(error)
        yield error
        error = error.__cause__ or error.__context__


@contextmanager
def one_line_errors(notes: bool = False) -> Iterator[None]:
    """Run a command. It exits with one line when the cause lies in the input or the machine, not in the code.

    The library's warnings go to stderr. With `notes`, its remarks on progress go to stdout.
    """
    log, handler = logging.getLogger("ncd"), _Messages()
    log.addHandler(handler)
    log.setLevel(logging.INFO if notes else logging.WARNING)
    try:
        with _interruptible():
            try:
                yield
            finally:
                _flush_output()
    except Exception as error:
        if isinstance(error, BrokenPipeError):
            # The reader, such as `head`, has all that it wants.
            sys.exit(CLOSED_PIPE_STATUS)
        if (cause := _users_cause(error)) is None:
            raise
        sys.exit(f"error: {printable(cause)}")
    finally:
        log.removeHandler(handler)


def exit_on_interrupt() -> None:
    """For a script to call before its slow imports, which no `with` block surrounds."""
    # A job that was started in the background ignores Ctrl-C.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _exit_at_once)


def _users_cause(error: Exception) -> str | None:
    """None for a bug."""
    if any(not isinstance(cause, NcdError) and OUT_OF_GPU_MEMORY.search(str(cause)) for cause in causes(error)):
        return "out of memory on the GPU; close other programs on it, or lower train.chunk_size if a backbone trains"
    if any(map(_is_out_of_memory, causes(error))):
        return "out of memory; close other programs, or lower NCD_WORKERS, or train.chunk_size if a backbone trains"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, NcdError | OSError) else None


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno:
        return error.errno == errno.ENOMEM
    # Our own messages can quote a file's name.
    return isinstance(error, MemoryError) or (
        not isinstance(error, NcdError) and bool(OUT_OF_MEMORY.search(str(error)))
    )


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print(f"warning: {printable(record.getMessage())}", file=sys.stderr, flush=True)
        else:
            print(*map(printable, record.getMessage().split("\n")), sep="\n", flush=True)


def _flush_output() -> None:
    try:
        print(end="", flush=True)
    except OSError:
        # Python would try again as it exits, and print that failure in its own way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


@contextmanager
def _interruptible() -> Iterator[None]:
    """After Ctrl-C, whatever ends the block is the interruption, since libraries turn it into other errors."""
    before, interrupted = signal.getsignal(signal.SIGINT), False

    def interrupt(_: int, frame: FrameType | None) -> None:
        nonlocal interrupted
        # An extension module that is interrupted while it loads can abort the process.
        callers = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
        if interrupted or "<frozen importlib._bootstrap>" in callers:
            _exit_at_once()
        interrupted = True
        # Raised inside a finaliser, the exception would be printed and the work would go on.
        sys.unraisablehook = _exit_at_once
        raise KeyboardInterrupt

    if before is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if interrupted:
            # Threads may still have to finish. Another Ctrl-C ends the wait.
            signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED_STATUS))
            _say_interrupted()
            sys.exit(INTERRUPTED_STATUS)
        signal.signal(signal.SIGINT, before)


def _exit_at_once(*_: object) -> NoReturn:
    try:
        _say_interrupted()
    finally:
        os._exit(INTERRUPTED_STATUS)


def _say_interrupted() -> None:
    # Below the terminal's ^C, and past `sys.stderr`, which the signal may have found in the middle of a write.
    os.write(2, ("\n" * os.isatty(2) + INTERRUPTED).encode())
