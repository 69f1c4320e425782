"""The repository's own files that projects are made from. `setup.py` reads this file, so it imports nothing of ncd."""

from pathlib import Path

TEMPLATES = "metrics/templates"
DVC_SETTINGS = (".dvc/config", ".dvc/.gitignore", ".dvcignore")
DATA_GITIGNORE = "data/.gitignore"
PATTERNS = ("dvc.yaml", "params.yaml", "stages/*.py", f"{TEMPLATES}/*", DATA_GITIGNORE, *DVC_SETTINGS)
FOLDER_IN_WHEEL = "ncd/workflow/project/shipped"

_PACKAGE_PARENT = Path(__file__).parents[3]


def source_file(name: str) -> Path:
    """A path of the repository, in the installed wheel or else in the checkout."""
    shipped = _PACKAGE_PARENT / FOLDER_IN_WHEEL
    return (shipped if shipped.is_dir() and not name.startswith("ncd/") else _PACKAGE_PARENT) / name


def template_names() -> list[str]:
    return sorted(f"{TEMPLATES}/{path.name}" for path in source_file(TEMPLATES).iterdir())
