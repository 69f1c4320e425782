import pytest
from ruamel.yaml import YAML

import ncd
from ncd.core.arrays import read_arrays
from ncd.core.files import read_document
from ncd.core.settings import keywords
from ncd.errors import NcdError
from ncd.methods import IMPORT_PATHS, method_class
from ncd.workflow.check import check_dataset, check_settings, known_sections
from ncd.workflow.params import ParamsFile
from tests.project import REPOSITORY, Project, changed_params


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)

    def check_text(text):
        (tmp_path / "params.yaml").write_text(text, encoding="utf-8", newline="")
        check_settings(ParamsFile())
        return check_dataset(ParamsFile(), before_demo=True)

    return check_text


def edited(old, new):
    text = (REPOSITORY / "params.yaml").read_text(encoding="utf-8")
    assert old in text
    return text.replace(old, new, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lambda_var:", "lambda_vra:", "loss.lambda_vra is not a setting; did you mean lambda_var?"),
        ("\nloss:", "\nlosses:", "losses is not a section; did you mean loss?"),
        ("warps: 5", "wraps: 5", "flow.tvl1: TV-L1 has no setting 'wraps'"),
        ("lambda_var: 1.0", "lambda_var: high", "loss.lambda_var is 'high': input should be a valid number"),
        ("lambda_var: 1.0", "lambda_var: .nan", "loss.lambda_var is nan"),
        ("epochs: 40", "epochs: 4.5", "train.epochs is 4.5"),
        ("\nloss:", "\nnev_ncd:", "nev_ncd is not a section; that method reads"),
        ("nev_ncd, kmeans]", "my_lab.Absent]", "my_lab.Absent cannot be imported: No module named 'my_lab'"),
        ("nev_ncd, kmeans]", "json.JSONDecoder]", "json.JSONDecoder is not a method"),
        ("nev_ncd, kmeans]", "ncd.Podn]", "ncd.Podn is not an ncd.Discovery"),
        ("  epochs: 40\n", "  epochs: 40\n  epochs: 4\n", "duplicate key"),
        ("backbone: xclip", "backbone: clip", "model.backbone is 'clip'"),
        ("nev_ncd, kmeans]", "nev_nc]", "discovery.methods: nev_nc is not a method"),
        ("novel: 3", "novel: 10", "split.novel hides every class"),
        ("novel: 3", "novel: [wavign]", "did you mean 'waving'"),
        ("root: data/demo", "root: nowhere", "nowhere"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(check, old, new, message):
    with pytest.raises(NcdError) as error:
        check(edited(old, new))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_the_file_shows_the_defaults_in_the_code_so_any_setting_may_be_left_out(check):
    assert {name: model().model_dump() for name, model in known_sections().items()} == changed_params({})
    assert len(check("train:\nloss: {lambda_var: 0.5}")) == 240
    assert ParamsFile().method_settings(ncd.NevNcd) == ncd.NevNcd(lambda_var=0.5).get_params()


def test_methods_that_share_a_setting_declare_it_alike():
    declared = {}
    for name in IMPORT_PATHS:
        for section, key, (annotation, field) in keywords(method_class(name)).values():
            declaration = annotation, field.default, field.metadata
            assert declared.setdefault((section, key), declaration) == declaration


def test_params_as_dvc_and_windows_write_them_are_read(check):
    assert len(check("\ufeff" + edited("learning_rate: 0.001", "learning_rate: 1e-05").replace("\n", "\r\n"))) == 240


@pytest.mark.parametrize("changes", [{"split.novel": 10}, {"podn.omega": "much"}])
def test_dvc_stops_before_rendering_anything(changes, tmp_path):
    project = Project.create(tmp_path, changes)
    finished = project.run("dvc", "repro", check=False)
    assert finished.returncode
    assert finished.stdout.count("error: ") == 1
    assert "Traceback" not in finished.stdout
    assert not (tmp_path / "data/demo").exists()


def test_every_setting_is_documented():
    manual = (REPOSITORY / "docs/pipeline.md").read_text(encoding="utf-8")
    names = [f"{section}.{key}" for section, keys in changed_params({}).items() for key in keys]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_dvc_sends_nothing():
    config = (REPOSITORY / ".dvc/config").read_text()
    assert "analytics = false" in config
    assert "check_update = false" in config


def test_no_stage_writes_where_users_keep_videos_or_labels():
    stages = YAML(typ="safe").load(REPOSITORY / "dvc.yaml")["stages"]
    outs = [out if isinstance(out, str) else next(iter(out)) for stage in stages.values() for out in stage["outs"]]
    assert [out for out in outs if not out.startswith(("data/", "metrics/")) or "${data" in out] == []


def test_damaged_and_newer_files_are_named(tmp_path, finished_project):
    model = (finished_project.root / "data/methods/open_world/model.safetensors").read_bytes()
    (tmp_path / "cut").write_bytes(model[:-100])
    with pytest.raises(NcdError, match="cut is truncated or damaged"):
        read_arrays(tmp_path / "cut")
    (tmp_path / "newer").write_text('{"format": 99}')
    with pytest.raises(NcdError, match="has format 99"):
        read_document(tmp_path / "newer")
