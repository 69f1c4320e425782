"""Which code a result came from. Where DVC cannot tell whether a result is current, this does."""

import ast
import sys
import time
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from ncd import LOADED_AT_NS
from ncd.core.files import digest
from ncd.errors import NcdError

# These decide when and where work runs, but never what it gives.
PLUMBING = ("ncd.core", "ncd.errors")


def fingerprint(modules: Sequence[str]) -> str:
    """A hash of the modules and of all that they import from their own packages, less comments and layout."""
    files = source_files(tuple(modules))
    code = digest([_parsed(file)[0] for file in files])
    refuse_edits(files)
    return code


@cache
def source_files(modules: tuple[str, ...]) -> list[Path]:
    """Found without importing anything, and through imports inside functions too."""
    packages = {module.partition(".")[0] for module in modules}
    found: dict[str, Path | None] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module in found or module.partition(".")[0] not in packages or module.startswith(PLUMBING):
            continue
        # The top package only names what it exports.
        file = found[module] = None if module == "ncd" else _module_file(module)
        parent = module.rpartition(".")[0]
        pending.append(parent)
        if file:
            package = module if file.name == "__init__.py" else parent
            pending += [resolve_name(name, package) for name in _parsed(file)[1] if package or name[0] != "."]
    return [file for _, file in sorted(found.items()) if file]


def loaded_modules() -> list[str]:
    return sorted(name for name in list(sys.modules) if name.startswith("ncd."))


def refuse_edits(files: Iterable[Path]) -> None:
    """Raise if the code on disk may no longer be the code that runs."""
    for file in files:
        # A file that is moved into place keeps its old mtime, and on Windows the ctime is that of its creation.
        times = (file.stat().st_ctime_ns, file.stat().st_mtime_ns) if file.exists() else (time.time_ns(),)
        if any(LOADED_AT_NS < changed <= time.time_ns() for changed in times):
            raise NcdError(f"{file} was edited while this ran; start it again")


def _module_file(module: str) -> Path | None:
    top, *inner = module.split(".")
    spec = find_spec(top)
    if spec and spec.submodule_search_locations is None:
        return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") and not inner else None
    bases = [Path(folder, *inner) for folder in (spec and spec.submodule_search_locations) or ()]
    files = (file for base in bases for file in (base / "__init__.py", base.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


@cache
def _parsed(file: Path) -> tuple[str, list[str]]:
    """A file's code without comments and docstrings, and the names that it imports."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise NcdError(f"{file}, line {error.lineno}: {error.msg}") from None
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
        elif isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (f"{node.module}." if node.module else "")
            imports += [origin + alias.name for alias in node.names]
    return ast.unparse(tree), imports
