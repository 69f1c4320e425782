from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from ncd.datasets.settings import SplitParams


@pytest.fixture(scope="session")
def split_params() -> Callable[..., SplitParams]:
    def build(**changes: Any) -> SplitParams:
        values = {
            "novel": 0,
            "seed": 0,
            "evaluate_on": "test",
            "fold": 1,
            "test_share": 0.3,
            "validation_share": 0.3,
            "test_groups": [],
            "labelled_views": None,
            "unlabelled_views": None,
            "novel_ratio": None,
            "mixed_pool_share": 0.5,
        }
        return SplitParams.model_validate(values | changes)

    return build


@pytest.fixture
def make_videos(tmp_path: Path) -> Callable[..., Path]:
    """Write files into one root. Each holds its own path, unless they are all given the same content."""

    def write(*paths: str, content: str | None = None) -> Path:
        root = tmp_path / "root"
        for path in paths:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(path if content is None else content, encoding="utf-8", errors="replace")
        return root

    return write
