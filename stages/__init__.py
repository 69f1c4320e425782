"""One script per DVC stage."""

import sys

from ncd.errors import exit_on_interrupt

# True while `python -m stages.NAME` starts, and so before the stage's slow imports.
if sys.argv[0] == "-m":
    exit_on_interrupt()
