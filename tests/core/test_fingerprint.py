import subprocess
import sys

import pytest

FILES = {
    "lab/__init__.py": "",
    "lab/method.py": '"""Mine."""\nimport numpy\ndef fit():\n    from .losses import loss\n',
    "lab/losses.py": "from lab import scale\nloss = 1  # for now\n",
    "lab/scale.py": "SCALE = 2\n",
    "lab/plots.py": "COLOUR = 'red'\n",
}


def fingerprint_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    code = "from ncd.core.fingerprint import fingerprint; print(fingerprint(['lab.method']))"
    return subprocess.check_output([sys.executable, "-c", code], cwd=folder)


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        ("lab/scale.py", "2", "3", True),
        ("lab/losses.py", "= 1", "= 2", True),
        ("lab/losses.py", "for now", "for good", False),
        ("lab/method.py", "Mine", "Ours", False),
        ("lab/plots.py", "red", "blue", False),
    ],
)
def test_it_follows_imported_code_and_nothing_else(tmp_path, file, old, new, changes):
    edited = FILES | {file: FILES[file].replace(old, new)}
    assert (fingerprint_of(tmp_path / "a", FILES) != fingerprint_of(tmp_path / "b", edited)) == changes
