import pytest

from ncd.workflow.studies.definition import find_study, preset_settings, read_study
from ncd.workflow.studies.plan import plan_study
from ncd.workflow.studies.settings import parse_settings
from tests.project import REPOSITORY, changed_params


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    """The plan of a built-in study or of a YAML text, over the repository's params."""
    monkeypatch.chdir(REPOSITORY)

    def plan(study, *assignments, preset=None, only=()):
        if ":" in study:
            (tmp_path / "mine.yaml").write_text(study)
            study = str(tmp_path / "mine.yaml")
        path = find_study(study)
        protocol = preset_settings(preset) if preset else {}
        return plan_study(path.stem, read_study(path), changed_params({}), protocol, parse_settings(assignments), only)

    return plan
