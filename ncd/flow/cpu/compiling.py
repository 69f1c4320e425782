"""How the CPU kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba.extending

# Kernels allocate nothing, so they can do without reference counts.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# numba's own annotations describe these two too narrowly.
njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic

# For functions that only other kernels call.
kernel: Any = njit(no_cpython_wrapper=True, **_OPTIONS)
inlined: Any = njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def entry_point(function: Callable[..., None]) -> Callable[..., None]:
    """Compile for calls from Python: outside the interpreter's lock, and cached on disk.

    numba renews its cache only when the function's own file changes. A digest of all the kernels' files in
    the cache's name makes it notice the others.
    """
    function.__qualname__ += f"_{_source_digest()}"
    try:
        return njit(nogil=True, cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder can be written to
        return njit(nogil=True, **_OPTIONS)(function)


def _source_digest() -> str:
    here = Path(__file__).parent
    shared = [here.parent / f"{name}.py" for name in ("formulas", "networks", "settings")]
    sources = b"".join(path.read_bytes() for path in [*shared, *sorted(here.glob("*.py"))])
    return hashlib.sha256(sources).hexdigest()[:12]
