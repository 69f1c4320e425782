import pytest

from ncd.workflow.studies.definition import find_study, parse_settings, preset_settings, read_study
from ncd.workflow.studies.plan import plan_study
from tests.project import REPOSITORY


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    """The plan of a built-in study or of a YAML text, over the params in the current folder: the repository's."""
    monkeypatch.chdir(REPOSITORY)

    def plan(study, *assignments, preset=None, only=()):
        if ":" in study:
            (tmp_path / "mine.yaml").write_text(study)
            study = str(tmp_path / "mine.yaml")
        path = find_study(study)
        protocol = preset_settings(preset) if preset else {}
        return plan_study(path.stem, read_study(path), protocol, parse_settings(assignments), only)

    return plan
