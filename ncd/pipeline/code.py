"""Which source files a module runs, found without importing it."""

import ast
from functools import cache
from pathlib import Path

SOURCE_ROOT = Path(__file__).parents[2]


def imported_files(*modules: str) -> list[Path]:
    """The files of these modules and of all that they import from `ncd`, at any depth and in any function."""
    found: set[Path] = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        base = SOURCE_ROOT.joinpath(*module.split("."))
        for path in (base.with_suffix(".py"), base / "__init__.py"):
            if path not in found and path.is_file():
                found.add(path)
                pending += _imports(path)
        if "." in module:
            pending.append(module.rpartition(".")[0])
    return sorted(path for path in found if behaviour(path))


@cache
def behaviour(path: Path) -> str:
    """A file's code without its comments, docstrings and layout."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)


def _imports(path: Path) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [name for name in names if name.startswith("ncd.")]
