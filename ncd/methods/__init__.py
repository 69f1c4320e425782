"""The methods, as scikit-learn estimators. This file only names them, so that reading it needs no torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from ncd.errors import NcdError

if TYPE_CHECKING:
    from ncd.methods.base import Method

DISCOVERY, OPEN_SET, OPEN_WORLD = "discovery", "open_set", "open_world"

# By task and then by name: the class, within the task's package.
BUILTIN = {
    DISCOVERY: {
        "consensus": "consensus.Consensus",
        "nev_ncd": "nev_ncd.NevNcd",
        "uno": "uno.Uno",
        "uno_single": "uno.UnoSingle",
        "simgcd": "simgcd.SimGcd",
        "spectral": "consensus.Spectral",
        "kmeans": "baselines.KMeans",
        "supervised": "baselines.Supervised",
        "contrastive": "baselines.Contrastive",
        "supcon": "baselines.SupCon",
    },
    OPEN_SET: {
        "margin": "margin.Margin",
        "podn": "podn.Podn",
        "odn": "odn.Odn",
        "openmax": "openmax.OpenMax",
        "class_mean": "baselines.ClassMean",
        "neighbours": "baselines.Neighbours",
        "max_softmax": "baselines.MaxSoftmax",
        "max_logit": "baselines.MaxLogit",
        "energy": "baselines.Energy",
        "closed_set": "baselines.ClosedSet",
    },
    OPEN_WORLD: {"open_world": "model.OpenWorld"},
}
IMPORT_PATHS = {name: f"{__name__}.{task}.{path}" for task, paths in BUILTIN.items() for name, path in paths.items()}


def is_import_path(name: str) -> bool:
    return "." in name and all(part.isidentifier() for part in name.split("."))


def method_class(name: str) -> "type[Method]":
    """A built-in method by its name, or the user's own by an import path such as `my_lab.spectral.Spectral`."""
    from ncd.methods.base import Method

    module, _, attribute = IMPORT_PATHS.get(name, name).rpartition(".")
    try:
        kind = getattr(import_module(module), attribute, None)
    except ImportError as error:
        raise NcdError(f"the method {name} cannot be imported: {error}") from None
    if not (isinstance(kind, type) and issubclass(kind, Method)):
        raise NcdError(f"{name} is not a method: {module} must define {attribute} as an ncd.Discovery or ncd.Detector")
    return kind


def method_name(kind: type) -> str:
    """The inverse of `method_class`."""
    path = f"{kind.__module__}.{kind.__name__}"
    return next((name for name, builtin in IMPORT_PATHS.items() if builtin == path), path)
