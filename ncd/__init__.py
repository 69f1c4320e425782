"""Open-world action recognition in video.

Each name below is imported on first use, so that `import ncd` itself loads neither torch nor a compiler.
"""

import time

import lazy_loader

__version__ = "0.2.0"

# Before any other module of the package is read: a file changed since then may not be the code that runs.
LOADED_AT_NS = time.time_ns()

# The names are those in `__init__.pyi`, where type checkers and editors find them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
