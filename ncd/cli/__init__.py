"""The `ncd` command."""

import sys
from pathlib import Path

from ncd.errors import exit_on_interrupt

# Before the commands are imported, and only where this process is the command itself.
if Path(sys.argv[0]).stem in ("ncd", "-m"):
    exit_on_interrupt()
