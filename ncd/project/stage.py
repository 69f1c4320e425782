"""`python -m ncd.project.stage NAME [ARGUMENT...]` runs a stage's script from the installed package."""

import runpy
import sys

from ncd.project.source import source_file

if __name__ == "__main__":
    del sys.argv[0]
    runpy.run_path(str(source_file(f"stages/{sys.argv[0]}.py")), run_name="__main__")
