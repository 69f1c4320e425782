"""Every failure that is not a bug is one line, from the `ncd` command and from a stage."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from tests.project import REPOSITORY

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals, pipes or permissions")

RUNNERS = {
    "stage": "from ncd.workflow.stage import run_stage\nrun_stage(lambda params: work())",
    "command": "from ncd.cli.main import app, main\napp.command()(work)\nsys.argv[1:] = ['work']\nmain()",
}
both = pytest.mark.parametrize("runner", RUNNERS)


def start(folder, *arguments, stdout=subprocess.PIPE, **environment):
    (folder / "params.yaml").touch()
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=inherited | {"PYTHONPATH": os.pathsep.join(map(str, [folder, REPOSITORY]))} | environment,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would pass on that Ctrl-C is ignored.
        preexec_fn=(lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) if os.name == "posix" else None,
    )


def start_work(folder, runner, work, **options):
    body = textwrap.indent(textwrap.dedent(work), "    ")
    return start(folder, "-c", f"import logging, os, sys, time\ndef work():\n{body}\n{RUNNERS[runner]}", **options)


def ending(process):
    """The exit status and the lines on stderr."""
    errors = process.communicate(timeout=120)[1]
    return process.returncode, errors.splitlines()


def interrupted(process):
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGINT)
    return ending(process)


@posix_only
@both
def test_ctrl_c_cleans_up_and_is_one_line_even_if_a_library_turns_it_into_another_error(runner, tmp_path):
    work = """
        try:
            print("ready", flush=True)
            time.sleep(60)
        except KeyboardInterrupt:
            open("cleaned", "w").close()
            raise RuntimeError("a worker stopped")
    """
    assert interrupted(start_work(tmp_path, runner, work)) == (130, ["error: interrupted"])
    assert (tmp_path / "cleaned").exists()


@posix_only
@pytest.mark.parametrize(
    "command", [["stages.embed"], ["ncd.workflow.project", "embed"], ["ncd.cli.main", "predict", "clip.mp4"]]
)
def test_ctrl_c_during_a_slow_import_is_one_line(command, tmp_path):
    (tmp_path / "numpy.py").write_text("import time\nprint('ready', flush=True)\ntime.sleep(60)")
    assert interrupted(start(tmp_path, "-m", *command)) == (130, ["error: interrupted"])


@pytest.mark.parametrize(
    ("runner", "work"),
    [
        ("stage", "import numpy; numpy.empty(2**58, 'uint8')"),
        ("command", "import cv2, numpy; cv2.resize(numpy.zeros((2, 2)), (2**27, 2**27))"),
        (
            "command",
            """
            import torch
            from ncd.features.backbones.loading import refusing_bad_weights
            with refusing_bad_weights("sound.pth", "a network"):
                torch.empty(2**56)
            """,
        ),
    ],
)
def test_lack_of_memory_is_named_whichever_library_meets_it(runner, work, tmp_path):
    status, (line,) = ending(start_work(tmp_path, runner, work))
    assert status == 1
    assert line.startswith("error: out of memory")


@posix_only
@both
@pytest.mark.parametrize("work", ["print('row')", "print('row\\n' * 100_000)"])
def test_a_reader_that_has_gone_ends_the_output_in_silence(runner, work, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    status, lines = ending(start_work(tmp_path, runner, work, stdout=writer))
    os.close(writer)
    assert status and not lines


@posix_only
@pytest.mark.parametrize(
    ("runner", "write", "line"),
    [
        ("stage", "store_lock(store_folder()).acquire()", "the store {folder}/locked/store cannot be written"),
        ("stage", "write_atomically(Path('out.json'), b'')", "out.json: Permission denied"),
        ("command", "write_atomically(Path('locked/out.json'), b'')", "locked/out.json: Permission denied"),
    ],
)
def test_a_read_only_folder_is_named(runner, write, line):
    work = f"""
        from pathlib import Path
        from ncd.core.files import write_atomically
        from ncd.core.machine import store_folder
        from ncd.core.store import store_lock
        if os.geteuid() == 0:  # root may write anywhere
            os.seteuid(65534)
        {write}
    """
    # Not pytest's folder, which no other user may enter.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "params.yaml").touch()
        (folder / "locked").mkdir(0o555)
        folder.chmod(0o555)
        status, (found,) = ending(start_work(folder, runner, work, NCD_STORE=str(folder / "locked/store")))
    assert status == 1
    assert found.startswith("error: " + line.format(folder=folder))


@both
def test_a_bug_keeps_its_traceback(runner, tmp_path):
    status, lines = ending(start_work(tmp_path, runner, "raise RuntimeError('shapes differ')"))
    assert (status, lines[0], lines[-1]) == (1, "Traceback (most recent call last):", "RuntimeError: shapes differ")


@both
def test_warnings_and_errors_are_single_lines_on_stderr_and_only_stages_print_notes(runner, tmp_path):
    work = r"""
        from ncd.errors import NcdError
        logging.getLogger("ncd.video").info("3 computed")
        logging.getLogger("ncd.video").warning("skipped %s", "a\nb.mp4")
        raise NcdError("out of memory\x1b[2J.mp4 is empty")
    """
    output, errors = start_work(tmp_path, runner, work).communicate()
    assert output == {"stage": "3 computed\n", "command": ""}[runner]
    assert errors.splitlines() == [r"warning: skipped a\nb.mp4", r"error: out of memory\x1b[2J.mp4 is empty"]
