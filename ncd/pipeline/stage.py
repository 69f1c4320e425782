"""Running a stage's script."""

import errno
from collections.abc import Callable
from contextvars import ContextVar

from ncd.errors import NcdError, one_line_errors
from ncd.pipeline.edits import edited_since_start, loaded_files
from ncd.pipeline.params_file import ParamsFile

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_on_success: ContextVar[list[Callable[[], None]] | None] = ContextVar("on_success", default=None)


def run_stage(main: Callable[[ParamsFile], None]) -> None:
    """DVC hashes code and params after a stage ends, so one that was edited under must fail, not look fresh."""
    actions: list[Callable[[], None]] = []
    outside = _on_success.set(actions)
    with one_line_errors():
        try:
            params = ParamsFile()
            main(params)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            raise NcdError(
                f"there is no room for {error.filename or 'the results'} ({error.strerror}); "
                "free some with `ncd prune` or `dvc gc`, then run `dvc repro` again"
            ) from None
        finally:
            _on_success.reset(outside)
        if edited := [*params.edited_since_read(), *edited_since_start(loaded_files())]:
            raise NcdError(f"{edited[0]} was edited while this stage ran; run `dvc repro` again")
        for action in actions:
            action()


def is_in_stage() -> bool:
    return _on_success.get() is not None


def when_stage_succeeds(action: Callable[[], None]) -> None:
    actions = _on_success.get()
    assert actions is not None, "no stage is running"
    actions.append(action)
