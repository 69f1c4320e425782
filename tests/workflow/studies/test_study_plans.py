import sys

import pytest

from ncd.errors import NcdError
from ncd.workflow.studies.run import check_experiments
from ncd.workflow.yaml_text import load_yaml
from tests.project import REPOSITORY, Project


def test_rows_that_differ_only_in_method_share_an_experiment(plan_of):
    plan = plan_of("""
        seeds: 2
        repeats: [{split.seed: 1}, {split.seed: 2}]
        settings: {loss.lambda_var: 1.0}
        rows:
          - {method: kmeans}
          - {method: podn}
          - {name: same, method: nev_ncd, settings: {loss.lambda_var: 1}}
          - {name: other, method: nev_ncd, settings: {loss.lambda_var: 0}}
    """)
    params = [plan.params_of(experiment) for experiment in plan.experiments]
    assert [(p["split"]["seed"], p["train"]["seed"]) for p in params] == [(1, 0), (1, 1), (2, 0), (2, 1)] * 2
    assert [(p["discovery"]["methods"], p["open_set"]["methods"]) for p in params] == [
        *[(["kmeans", "nev_ncd"], ["podn"])] * 4,
        *[(["nev_ncd"], [])] * 4,
    ]


def test_the_command_line_wins_over_the_preset_and_that_over_the_study(plan_of):
    study = "settings: {split.novel: 2, train.batch_size: 7, loss.temperature: 0.5}"
    plan = plan_of(study, "train.batch_size=9", "train.seed=5", "train.learning_rate=1e-5", preset="podn_ucf11")
    params = plan.params_of(plan.experiments[-1])
    assert (params["loss"]["temperature"], params["split"]["novel"], params["train"]["batch_size"]) == (0.5, 5, 9)
    assert (params["train"]["seed"], params["train"]["learning_rate"]) == (7, 1e-5)


def test_methods_can_be_narrowed(plan_of):
    def methods(*arguments, **options):
        return [row.method for row in plan_of(*arguments, **options).rows]

    assert methods("ucf10", "discovery.methods=[kmeans]", "open_set.methods=[]") == ["kmeans", "open_world"]
    assert methods("methods", "discovery.methods=[uno]") == ["uno"]
    assert methods("ixmas", only=["podn"]) == ["podn"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing"], "neither a file nor a built-in study"),
        (["rows: ["], "not valid YAML"),
        (["- a: 1"], "the file must hold keys"),
        (["seed: 3"], "seed is not a key; choose from .*seeds"),
        (["seeds: 0"], "seeds: it should be greater"),
        (["rows: [{method: kmeans}, {method: kmean}]"], "rows item 2 method: kmean is not a method"),
        (["rows: [{method: nowhere.Method}]"], "nowhere.Method cannot be imported"),
        (["rows: [{method: kmeans}, {method: kmeans}]"], "two rows are called kmeans"),
        (["rows: [{method: kmeans, paper: {acc: 1}}]"], "paper_data must say"),
        (["repeats: [{train.seed: 0}, {train.seed: 1}]"], "have the same params"),
        (["metrics: [accuracy]"], "accuracy is not a metric"),
        (["figures: [pie]"], "figures item 1: it should be 'tsne'"),
        (["settings: {loss.lambda_vr: 1}"], "did you mean loss.lambda_var"),
        (["settings: {loss.lambda_var: -1}"], "seed-0: loss.lambda_var is -1"),
        (["settings: {split.novel: [flying]}"], "flying"),
        (["methods", "train.epochs"], "expected a name and a value"),
        (["methods", "train.seed=a"], "expected a whole number"),
        (["methods", "discovery.methods=kmeans"], "expected a list"),
        (["methods", "discovery.methods=[]"], "none of the chosen methods"),
        (["ixmas", "split.novel=2"], "varies that setting itself"),
    ],
)
def test_mistakes_are_named_in_one_line(plan_of, arguments, message):
    with pytest.raises(NcdError, match=message) as caught:
        check_experiments(plan_of(*arguments))
    assert "\n" not in str(caught.value)


def test_settings_that_the_file_leaves_out_have_defaults_and_stay_left_out(plan_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("train: {epochs: 2}  # mine\nloss:\n")
    plan = plan_of("{seeds: 2, rows: [{method: nev_ncd}]}", "loss.lambda_var=0.5", "flow.tvl1.lambda=0.2")
    first, second = (load_yaml(plan.params_text(experiment)) for experiment in plan.experiments)
    assert first == {
        "train": {"epochs": 2},
        "loss": {"lambda_var": 0.5},
        "flow": {"tvl1": {"lambda": 0.2}},
        "discovery": {"methods": ["nev_ncd"]},
        "open_set": {"methods": []},
    }
    assert second == first | {"train": {"epochs": 2, "seed": 1}}
    assert "# mine" in plan.params_text(plan.experiments[1])
    assert [row.method for row in plan_of("seeds: 1").rows] == ["consensus", "nev_ncd", "kmeans", "margin", "podn"]


def test_a_setting_that_holds_names_is_replaced_whole(plan_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("split: {labelled_views: {walk: [front]}}")
    plan = plan_of("methods", "split.labelled_views={Mr. Bean: [side]}")
    assert load_yaml(plan.params_text(plan.experiments[0]))["split"] == {"labelled_views": {"Mr. Bean": ["side"]}}


def test_an_import_path_names_a_method_in_a_row_or_a_list(plan_of):
    detector, discovery = "ncd.methods.open_set.odn.Odn", "ncd.methods.discovery.uno.Uno"
    plan = plan_of(f"rows: [{{method: {detector}}}, {{settings: {{discovery.methods: [{discovery}]}}}}]")
    assert [(row.method, row.task) for row in plan.rows[:2]] == [(detector, "open_set"), (discovery, "discovery")]


def test_rows_whose_names_differ_only_in_punctuation_keep_their_experiments_apart(plan_of):
    plan = plan_of("rows: [{name: a+, method: uno}, {name: a-, method: uno, settings: {train.epochs: 1}}]")
    assert len({experiment.name for experiment in plan.experiments}) == 6


def test_listing_the_studies_needs_no_torch():
    script = "import sys; sys.modules['torch'] = None; from ncd.cli.main import main; main()"
    listing = Project(REPOSITORY).run(sys.executable, "-c", script, "study").stdout
    assert "views_ixmas" in listing and "podn_hmdb51" in listing
