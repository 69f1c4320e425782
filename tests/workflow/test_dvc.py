"""The pipeline under real DVC."""

import json
import shutil
import sys

import pytest
import torch
from dvc.repo import Repo

import ncd
from ncd.features.backbones.base import build_backbone
from ncd.methods import IMPORT_PATHS, method_class
from ncd.workflow.check import known_sections
from ncd.workflow.params import ParamsFile
from tests.project import changed_params, stages_run

NEV_NCD, KMEANS, PODN = "discover@nev_ncd", "discover@kmeans", "open_set@podn"
METHODS = {NEV_NCD, KMEANS, PODN, "open_world"}
# A change in each section, and the stages that it makes stale itself. Those after them follow through DVC.
STALE = {
    "demo.seed": (1, {"demo"}),
    "data.window_seconds": (2.0, {"report"}),
    "split.seed": (1, {"split"}),
    "decode.jpeg_quality": (80, {"decode", "embed", "open_world"}),
    "flow.jpeg_quality": (80, {"flow", "embed", "open_world"}),
    "shard.max_megabytes": (1, {"shard"}),
    "model.size": (24, {"embed", *METHODS}),
    "embed.variants": (3, {"embed", "open_world"}),
    "features.whitening": (1.0, METHODS),
    "train.seed": (1, METHODS),
    "discovery.clusters": (2, {NEV_NCD, KMEANS}),
    "network.embedding_width": (32, {NEV_NCD}),
    "loss.lambda_var": (0.5, {NEV_NCD}),
    "views.lambda_adversary": (1.0, {NEV_NCD}),
    "open_set.methods": (["podn", "energy"], {"open_set@energy", "evaluate"}),
    "rejection.false_reject_share": (0.2, {PODN, "open_world"}),
    "stream.clips_per_class": (5, {PODN}),
    "growth.steps": (5, {PODN}),
    "podn.omega": (2.0, {PODN}),
    "grouping.min_takes": (2, {"open_world"}),
    "open_world.suggestions": (3, {"open_world"}),
    "steps.layers": (3, {"steps"}),
    "timeline.folds": (3, {"timeline"}),
}
# The sections of methods that the project does not run, and the methods whose settings they change.
OTHERS = {
    "consensus.neighbours": (5, {"consensus", "spectral"}),
    "contrastive.temperature": (0.2, {"contrastive", "supcon"}),
    "uno.heads": (2, {"uno"}),
    "simgcd.supervised_weight": (0.5, {"simgcd"}),
    "odn.alpha": (0.1, {"odn"}),
    "openmax.tail_size": (7, {"openmax"}),
    "neighbours.count": (1, {"neighbours"}),
    "margin.use_unlabelled": (False, {"margin"}),
}


def stale_stages(project):
    """The `settings` stage runs first, and passes each method's own sections on to it."""
    params = ParamsFile(project.root / "params.yaml")
    for names in params.method_names().values():
        for name in names:
            params.write_method_settings(name, method_class(name))
    with Repo(str(project.root)) as repository:
        return set(repository.status()) - {"settings", "scan"}


def test_each_section_makes_exactly_its_stages_stale(project, monkeypatch):
    monkeypatch.chdir(project.root)
    assert {name.split(".")[0] for name in STALE | OTHERS} == set(known_sections()) == set(changed_params({}))
    assert stale_stages(project) == set()
    original = (project.root / "params.yaml").read_bytes()
    found = {}
    for name, (value, _) in STALE.items():
        assert changed_params({name: value}, project.root / "params.yaml") != changed_params(
            {}, project.root / "params.yaml"
        )
        project.set({name: value})
        found[name] = stale_stages(project)
        (project.root / "params.yaml").write_bytes(original)
    assert found == {name: stages for name, (_, stages) in STALE.items()}


@pytest.mark.parametrize("name", OTHERS)
def test_another_methods_section_reaches_that_method_alone(name):
    value, expected = OTHERS[name]
    before, after = (ParamsFile(sections=changed_params(changes)) for changes in ({}, {name: value}))
    kinds = {method: method_class(method) for method in IMPORT_PATHS}
    assert {m for m, kind in kinds.items() if before.method_settings(kind) != after.method_settings(kind)} == expected


def test_a_headline_is_the_mean_of_runs_on_different_classes(finished_project):
    runs = [run for run in finished_project.json("metrics/plots/runs.json") if run["method"] == "kmeans"]
    first, second = (run["figures"]["acr"] for run in runs)
    summary = finished_project.json("metrics/discovery.json")["kmeans"]
    assert (summary["acr"], summary["acr_se"]) == pytest.approx(
        ((first + second) / 2, abs(first - second) / 2), abs=1e-4
    )
    assert runs[0]["split"] != runs[1]["split"] and "float" in finished_project.json("metrics/data.json")["hardware"]


def test_a_second_run_only_scans(project):
    assert stages_run(project.run("dvc", "repro").stdout) == {"scan"}
    assert project.run("git", "status", "--porcelain").stdout == ""


def test_the_metrics_have_their_fixed_names_and_the_plots_render(project):
    assert {"acr", "acc", "acc_all", "nmi", "ari", "silhouette"} <= set(
        project.json("metrics/discovery.json")["nev_ncd"]
    )
    assert {"auroc", "auroc_se", "f_score", "top1", "labels_per_class"} <= set(
        project.json("metrics/open_set.json")["podn"]
    )
    assert {"top1", "top1_se", "labels_per_class", "classes_found"} <= set(project.json("metrics/open_world.json"))
    plots = json.loads(project.run("dvc", "plots", "show", "--json").stdout)
    assert "errors" not in plots
    assert [len(plot[0]["content"]["data"]["values"]) > 0 for plot in plots["data"].values()] == [True] * 5


def test_an_experiment_on_the_loss_reruns_nev_ncd_alone_and_shows_in_the_diff(project):
    output = project.run("dvc", "exp", "run", "-S", "loss.lambda_var=0.5").stdout
    assert stages_run(output) == {"settings", "scan", NEV_NCD, "evaluate", "report"}
    changed = json.loads(project.run("dvc", "metrics", "diff", "--json").stdout)["metrics/discovery.json"]
    assert {name.split(".")[0] for name in changed} == {"nev_ncd"}


@pytest.mark.parametrize("mode", ["--temp", "--queue"])
def test_an_experiment_in_a_copy_finds_videos_outside_the_project(project, mode):
    shutil.copytree(project.root / "data/demo", project.root.parent / "outside")
    changes = ["-S", "data.root=../outside", "-S", "loss.lambda_var=0.5"]
    project.run("dvc", "exp", "run", mode, "--name", "trial", *changes)
    if mode == "--queue":
        project.run("dvc", "exp", "run", "--run-all")
    changed = json.loads(project.run("dvc", "exp", "diff", "HEAD", "trial", "--json").stdout)["metrics"]
    assert {name.split(".")[0] for name in changed["metrics/discovery.json"]} == {"nev_ncd"}
    assert project.run("git", "status", "--porcelain").stdout == ""


def test_the_same_seed_gives_the_same_bytes_from_nothing_on_another_number_of_cores(project):
    shutil.rmtree(project.root / ".ncd")
    project.run("dvc", "repro", "--force", NCD_WORKERS="1")
    assert project.run("git", "status", "--porcelain").stdout == ""


def test_a_forced_method_reads_the_live_params_and_leaves_no_stale_result(project):
    model = project.root / "data/methods/discovery/nev_ncd/model.safetensors"
    project.set({"loss.lambda_var": 0.5})
    project.run("dvc", "repro", "--single-item", "--force", NEV_NCD)
    assert ncd.NevNcd.load(model).lambda_var == 0.5
    project.set({"loss.lambda_var": 1.0})
    project.run("dvc", "repro", NEV_NCD)
    assert ncd.NevNcd.load(model).lambda_var == 1.0


def test_the_summary_fits_a_terminal_and_names_the_report(finished_project):
    lines = finished_project.run(sys.executable, "-m", "ncd.workflow.summary").stdout.splitlines()
    accuracy = finished_project.json("metrics/discovery.json")["kmeans"]["acc"]
    assert max(map(len, lines)) <= 80 and len(lines) <= 24
    assert any(line.split()[:1] == ["kmeans"] and line.split()[4] == f"{accuracy:.1%}" for line in lines)
    assert any("data/report/report.html" in line for line in lines)


def test_r2plus1d_trains_end_to_end(project):
    end_to_end = {"model.frozen": None, "train.epochs": 2, "train.steps_per_epoch": 1, "train.batch_size": 8}
    project.set(end_to_end | {"discovery.methods": ["nev_ncd"], "network.unlabelled_per_class": 2})
    project.run("dvc", "repro", "evaluate")
    for folder in ("discovery/nev_ncd", "open_set/podn", "open_world"):
        model = ncd.Method.load(project.root / "data/methods" / folder / "model.safetensors")
        torch.manual_seed(model.random_state)
        start = build_backbone(model.recipe_.model).resnet.stem[0].weight
        # A step of Adam moves a weight by up to the learning rate. Weight decay alone would move it 100 times less.
        assert 1e-4 < (model.encoder.backbone.resnet.stem[0].weight - start).abs().max() < 5e-3, folder
    assert {"acc", "acr"} <= set(project.json("metrics/discovery.json")["nev_ncd"])
