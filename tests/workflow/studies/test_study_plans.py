import pytest

from ncd.errors import NcdError
from ncd.workflow.studies.inputs import checked_clips, inputs_digest
from tests.project import changed_params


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
        (["rows: [{method: kmeans}, {method: kmeans}]"], "two rows are called kmeans"),
        (["rows: [{method: kmeans, paper: {acc: 1}}]"], "paper_data must say"),
        (["repeats: [{train.seed: 0}, {train.seed: 1}]"], "have the same params"),
        (["metrics: [accuracy]"], "accuracy is not a metric"),
        (["figures: [pie]"], "figures item 1: it should be 'tsne'"),
        (["settings: {loss.lambda_vr: 1}"], "did you mean loss.lambda_var"),
        (["settings: {loss.lambda_var: -1}"], "^loss.lambda_var is -1"),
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
        plan = plan_of(*arguments)
        checked_clips(plan.params_of(plan.experiments[0]))
    assert "\n" not in str(caught.value)


def test_the_digest_follows_params_videos_labels_and_weights(tmp_path, monkeypatch, plan_of):
    monkeypatch.setenv("NCD_STORE", str(tmp_path / "store"))
    videos, weights, names = tmp_path / "videos", tmp_path / "weights.pt", tmp_path / "labels.csv"
    for label in ("walk", "run"):
        (videos / label).mkdir(parents=True)
        for number in range(4):
            (videos / label / f"{label}{number}.mp4").write_text(f"{label}{number}")
    weights.write_text("first")
    changes = {"data.root": str(videos), "data.labels": str(names), "model.weights": str(weights), "split.novel": 1}
    digests = [inputs_digest(changed_params(changes))]
    assert inputs_digest(changed_params(changes)) == digests[0]
    for change in (
        lambda: changes.update({"train.epochs": 1}),
        lambda: (videos / "run/run0.mp4").write_text("filmed again"),
        lambda: (videos / "run/run1.mp4").rename(videos / "walk/run1.mp4"),
        lambda: weights.write_text("second"),
        lambda: names.write_text("path,label\n"),
    ):
        change()
        digests.append(inputs_digest(changed_params(changes)))
    assert len(set(digests)) == len(digests)
