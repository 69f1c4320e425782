"""Running single stages, which costs far less than `dvc repro`."""

import shutil
import sys


def stage(project, name, *arguments, before="", check=True, **environment):
    """`before` is Python that runs first, in the stage's process."""
    script = f"{before}\nimport runpy; runpy.run_module('stages.{name}', run_name='__main__', alter_sys=True)"
    command = ["-c", script] if before else ["-m", f"stages.{name}"]
    return project.run(sys.executable, *command, *arguments, check=check, **environment)


def wipe(project, *folders):
    """As DVC does with a stage's outs before it runs."""
    for folder in folders:
        shutil.rmtree(project.root / folder, ignore_errors=True)


def contents(folder):
    files = {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert files
    return files


def entries(project, work):
    return sorted(path for path in project.root.glob(f".ncd/store/{work}-*/[!.]*") if not path.suffix)


def error_line(finished):
    assert finished.returncode and "Traceback" not in finished.stdout, finished.stdout
    (line,) = [line for line in finished.stdout.splitlines() if line.startswith("error: ")]
    return line
