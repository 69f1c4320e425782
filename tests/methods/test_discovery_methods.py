"""Every discovery method through the pipeline's protocol."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import ncd
from ncd.errors import NcdError
from ncd.evaluation.metrics import discovery_metrics
from ncd.evaluation.results import MODEL_FILE, Results
from ncd.methods import BUILTIN
from ncd.workflow.runs import run_discovery
from tests.synthetic import quick_method, synthetic

every_method = pytest.mark.parametrize("name", BUILTIN["discovery"])


def run(name, dataset, folder, changes=None, clusters=None):
    run_discovery(quick_method(name, {"discovery.clusters": clusters, **(changes or {})}), dataset.task, folder)
    return Results.load(folder)


@every_method
def test_it_finds_the_classes_and_its_saved_model_predicts_the_same(name, tmp_path):
    dataset = synthetic()
    results = run(name, dataset, tmp_path)
    metrics = discovery_metrics(results, dataset.truth)
    assert min(metrics["acr"], metrics["acc"]) > 0.9

    reloaded = ncd.Method.load(tmp_path / MODEL_FILE).outputs(dataset.task.held_out)
    np.testing.assert_array_equal(reloaded["logits"], results.outputs["logits"])


@every_method
def test_the_same_seed_gives_the_same_model_whatever_the_held_out_clips_hold(name, tmp_path):
    dataset = synthetic()
    values = dataset.table.values.copy()
    values[np.isin(dataset.table.keys, dataset.split.held_out)] *= -3
    run(name, dataset, tmp_path / "a", {"train.epochs": 4})
    run(name, replace(dataset, table=replace(dataset.table, values=values)), tmp_path / "b", {"train.epochs": 4})
    assert (tmp_path / "a" / MODEL_FILE).read_bytes() == (tmp_path / "b" / MODEL_FILE).read_bytes()


@every_method
def test_one_known_and_one_novel_class_with_few_clips(name, tmp_path):
    results = run(name, synthetic(known=1, novel=1, groups=4, views=1), tmp_path, {"train.epochs": 4})
    assert results.outputs["logits"].shape == (12, 2)
    assert np.isfinite(results.outputs["logits"]).all()


@pytest.mark.parametrize("weight", ["ce", "cl", "nl", "h", "var", "mse"])
def test_each_weight_changes_what_nev_ncd_learns(weight, tmp_path):
    dataset, short = synthetic(), {"train.epochs": 2}
    usual = run("nev_ncd", dataset, tmp_path, short).outputs["logits"]
    halved = run("nev_ncd", dataset, tmp_path, short | {f"loss.lambda_{weight}": 0.5}).outputs["logits"]
    assert not np.allclose(usual, halved, atol=1e-5)


@pytest.mark.parametrize("restarts", [0, 32])
def test_nev_ncds_own_losses_form_the_clusters_and_collapse_without_the_variance_term(restarts, tmp_path, monkeypatch):
    monkeypatch.delattr("ncd.methods.discovery.network.kmeans_centres")
    dataset, start = synthetic(), {"network.restarts": restarts, "train.steps_per_epoch": 6}
    full, ablated = (
        discovery_metrics(run("nev_ncd", dataset, tmp_path, start | {"loss.lambda_var": weight}), dataset.truth)["acc"]
        for weight in (1.0, 0.0)
    )
    assert full > 0.9 > ablated


def test_restarts_find_many_classes_where_one_random_start_locks_in_a_mistake(tmp_path):
    dataset = synthetic(novel=8, groups=8, takes=1)
    best, single, from_kmeans = (
        discovery_metrics(run("nev_ncd", dataset, tmp_path, start), dataset.truth)["acc"]
        for start in ({}, {"network.restarts": 0}, {"network.cluster_start_epochs": 5})
    )
    assert min(best, from_kmeans) > 0.95 > single


@pytest.mark.parametrize("name", ["kmeans", "nev_ncd", "consensus"])
def test_every_method_is_shown_what_differs_between_views(name, tmp_path):
    dataset = synthetic(views=3, view_effect=3.0)
    logits = [
        run(name, dataset, tmp_path, {"features.between_views": strength, "train.epochs": 2}).outputs["logits"]
        for strength in (0.0, 0.6)
    ]
    assert not np.allclose(*logits, atol=0.01)


@pytest.mark.parametrize("name", ["kmeans", "nev_ncd", "consensus"])
def test_rounding_in_the_features_is_not_amplified(name, tmp_path):
    dataset = synthetic()
    rounded = torch.from_numpy(dataset.table.values).bfloat16().half().numpy()
    exact = run(name, dataset, tmp_path).outputs["logits"]
    other = run(name, replace(dataset, table=replace(dataset.table, values=rounded)), tmp_path).outputs["logits"]
    assert 0 < np.abs(exact - other).max() < 0.1 * exact.std()


def test_consensus_clusters_by_action_where_kmeans_clusters_by_camera(tmp_path):
    dataset, changes = synthetic(views=3, view_effect=3.0), {"features.whitening": 0.0, "features.between_views": 0.0}
    scores = {
        name: discovery_metrics(run(name, dataset, tmp_path, changes), dataset.truth)["acc"]
        for name in ("consensus", "kmeans")
    }
    assert scores["consensus"] > 0.9
    assert scores["kmeans"] < 0.6


def test_with_nothing_unlabelled_a_method_is_skipped_and_scores_nothing(tmp_path):
    dataset = synthetic(novel=0)
    assert discovery_metrics(run("nev_ncd", dataset, tmp_path), dataset.truth) == {}


def test_more_clusters_than_clips_are_refused(tmp_path):
    with pytest.raises(NcdError, match="cannot form 500 clusters"):
        run("kmeans", synthetic(), tmp_path, clusters=500)
