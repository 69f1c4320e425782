"""A result is stored only for the bytes that were read."""

import os

import pytest

from ncd.core.hashes import Source, content_hashes
from ncd.core.store import Cache
from ncd.errors import TransientError


def swap(first, second):
    spare = first.with_name("spare")
    for old, new in ((first, spare), (second, first), (spare, second)):
        old.rename(new)


@pytest.fixture
def files(tmp_path):
    """Two old files that differ in nothing but their content."""
    paths = [tmp_path / "a", tmp_path / "b"]
    for path in paths:
        path.write_text(path.name)
        os.utime(path, (1000, 1000))
    return paths


def fill(files, before=lambda: None, during=lambda: None, after=lambda: None):
    """The failures, and the content that the store then holds for each file's hash at the start."""
    root, store = files[0].parent, files[0].parent / "store"
    hashes = content_hashes(root, [file.name for file in files], store)

    def read(names):
        during()
        contents = [(root / name).read_bytes() if (root / name).exists() else b"" for name in names]
        after()
        return contents

    before()
    cache = Cache(store, "work", [], None)
    sources = {key: Source(root, name, key) for name, key in hashes.items()}
    failures = cache.fill({key: name for name, key in hashes.items()}, read, 2, sources)
    stored = {name: (cache.folder / key).read_text() for name, key in hashes.items() if (cache.folder / key).exists()}
    return [type(error) for error in failures.values()], stored


@pytest.mark.parametrize("moments", [["before"], ["during"], ["during", "after"]])
def test_swapped_files_store_nothing_and_are_right_on_the_next_run(files, moments, monkeypatch):
    monkeypatch.setenv("NCD_WORKERS", "1")
    assert fill(files, **dict.fromkeys(moments, lambda: swap(*files))) == ([TransientError] * 2, {})
    assert fill(files) == ([], {file.name: file.read_text() for file in files})


def test_a_file_that_is_away_fails_alone(files):
    assert fill(files, before=files[0].unlink) == ([TransientError], {"b": "b"})


def test_a_new_hard_link_is_no_change(files, tmp_path, monkeypatch):
    monkeypatch.setenv("NCD_WORKERS", "1")
    assert fill(files, during=lambda: (tmp_path / "link").hardlink_to(files[0])) == ([], {"a": "a", "b": "b"})
