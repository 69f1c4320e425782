"""Running a stage's script."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ncd.core.fingerprint import loaded_modules, refuse_edits
from ncd.core.machine import store_folder
from ncd.errors import NcdError, one_line_errors
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
TEMPLATE_SUFFIXES = {".css", ".j2", ".js"}


def run_stage(main: Callable[[ParamsFile], None]) -> None:
    """DVC hashes code and params after a stage ends, so one that was edited under must fail, not look fresh."""
    with one_line_errors(notes=True):
        enter_project()
        with _storage_advice():
            params = ParamsFile()
            main(params)
        if edited := params.edited_since_read():
            raise NcdError(f"{params.path}: {edited[0]} was edited while this ran; start it again")
        refuse_edits(_loaded_files())


def enter_project() -> None:
    """Point the library at the user's own checkout, and let `params.yaml` name methods that are kept in the project."""
    os.environ["NCD_ROOT"] = str(paths.workspace())
    # Last, so that a file of the user's cannot hide an installed module.
    sys.path.append(str(Path.cwd()))


@contextmanager
def _storage_advice() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise NcdError(
                f"there is no room for {error.filename or 'the results'} ({error.strerror}); "
                "free some with `ncd prune` or `dvc gc`, then run `dvc repro` again"
            ) from None
        store, refused = store_folder().absolute(), Path(str(error.filename)).absolute()
        if error.errno in READ_ONLY and (refused.is_relative_to(store) or store.is_relative_to(refused)):
            raise NcdError(f"the store {store} cannot be written ({error.strerror}); NCD_STORE names another") from None
        raise


def _loaded_files() -> list[Path]:
    """The running script, the modules of `ncd` that it has imported, and the templates beside them."""
    files = (getattr(sys.modules[name], "__file__", None) for name in ["__main__", *loaded_modules()])
    modules = [Path(file) for file in files if file]
    packages = [file.parent for file in modules if file.name == "__init__.py"]
    return [
        *modules,
        *(file for package in packages for file in package.rglob("*") if file.suffix in TEMPLATE_SUFFIXES),
    ]
