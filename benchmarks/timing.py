"""What one command costs from start to exit, the work of its child processes included."""

import os
import subprocess
import sys
import time
from pathlib import Path

from ncd.errors import NcdError

NCD = (sys.executable, "-m", "ncd.cli.main")
DVC = (sys.executable, "-m", "dvc")


def timed(*command: str | Path, folder: Path | None = None) -> tuple[dict[str, float], bytes]:
    """Wall time, busy cores and the peak memory of its largest process, and what it printed."""
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise NcdError(f"{' '.join(map(str, command))} failed")
    figures = {
        "seconds": round(seconds, 3),
        "busy_cores": round((usage.ru_utime + usage.ru_stime) / seconds, 2),
        "peak_mib": round(usage.ru_maxrss / 1024),
    }
    return figures, printed
