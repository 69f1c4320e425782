"""`make cpu-torch`, with real pip and with folders in place of torch's index and PyPI."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.project import REPOSITORY

PINS = dict(re.findall(r"^(torch|torchvision|triton)==(.*)", (REPOSITORY / "constraints.txt").read_text(), re.M))


def index(folder, versions):
    for name, version in versions.items():
        (folder / name).mkdir(parents=True)
        file, info = f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
        (folder / name / "index.html").write_text(f'<!DOCTYPE html><a href="{file}">{file}</a>')
        with zipfile.ZipFile(folder / name / file, "w") as wheel:
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
    return folder.as_uri()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere PyPI's torch has no CUDA")
@pytest.mark.parametrize(
    ("offered", "nvidia", "installs"),
    [(["torch", "torchvision"], "", True), (["torch"], "", False), (["torch", "torchvision"], "a driver", False)],
)
def test_the_cpu_builds_and_triton_are_installed_together_or_not_at_all(offered, nvidia, installs, tmp_path):
    for name in ("Makefile", "constraints.txt"):
        shutil.copy(REPOSITORY / name, tmp_path)
    (pip := tmp_path / ".venv/bin/pip").parent.mkdir(parents=True)
    pip.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m pip "$@" --target site --disable-pip-version-check\n')
    pip.chmod(0o755)
    environment = {
        "PATH": os.environ["PATH"],
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_ROOT_USER_ACTION": "ignore",
        "PIP_INDEX_URL": index(tmp_path / "pypi", PINS),
        "TORCH_CPU_INDEX": index(tmp_path / "cpu", {name: f"{PINS[name]}+cpu" for name in offered}),
        "NVIDIA": nvidia,
    }
    finished = subprocess.run(["make", "cpu-torch"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
    expected = {f"torch-{PINS['torch']}+cpu", f"torchvision-{PINS['torchvision']}+cpu", f"triton-{PINS['triton']}"}
    assert {path.stem for path in tmp_path.glob("site/*.dist-info")} == (expected if installs else set())
