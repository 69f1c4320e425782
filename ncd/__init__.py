"""Open-world action recognition in video."""

import time

# Before any other module of the package is read: a file changed since then may not be the code that runs.
LOADED_AT_NS = time.time_ns()
