"""Every open-set method through the pipeline's protocol."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

import ncd
from ncd.evaluation.metrics import open_set_metrics
from ncd.evaluation.results import MODEL_FILE, Results
from ncd.methods import BUILTIN
from ncd.methods.calibration import calibration_folds, upper_quantile
from ncd.methods.oracle import Oracle
from ncd.workflow.runs import FIRST_PHASE_MODEL_FILE, run_open_set
from tests.synthetic import quick_method, synthetic

every_method = pytest.mark.parametrize("name", BUILTIN["open_set"])


def run(name, dataset, folder, changes=None, truth=None):
    run_open_set(quick_method(name, changes), dataset.task, folder, truth or dataset.training_truth)
    return Results.load(folder)


def reloaded_outputs(path, dataset):
    return ncd.Method.load(path).outputs(dataset.task.held_out)


@every_method
@pytest.mark.parametrize("branches", [1, 2])
def test_it_rejects_then_learns_and_both_saved_models_predict_the_same(name, branches, tmp_path):
    dataset = synthetic(branches=branches)
    results = run(name, dataset, tmp_path)
    metrics = open_set_metrics(results, dataset.truth)
    assert metrics["top1"] > 0.9
    assert 4 <= metrics["labels_per_class"] <= 10
    if name == "closed_set":
        assert (metrics["f_score"], metrics["labels_per_class"]) == (metrics["f_score_rejecting_all"], 5)
    else:
        assert min(metrics["auroc"], metrics["f_score"]) > 0.8
        assert metrics["false_reject_share"] < 0.3

    first = reloaded_outputs(tmp_path / FIRST_PHASE_MODEL_FILE, dataset)
    for output in ("score", "rejected", "class"):
        np.testing.assert_array_equal(first[output], results.outputs[output])
    final = reloaded_outputs(tmp_path / MODEL_FILE, dataset)
    np.testing.assert_array_equal(final["class"], results.outputs["final_class"])


@every_method
def test_neither_hidden_labels_nor_held_out_clips_reach_the_first_phase(name, tmp_path):
    dataset, short = synthetic(), {"train.epochs": 4, "growth.steps": 2}
    keys = list(dataset.training_truth)
    shuffled = dict(
        zip(keys, np.random.default_rng(0).permutation([dataset.truth[k] for k in keys]).tolist(), strict=True)
    )
    run(name, dataset, tmp_path / "a", short)
    values = dataset.table.values.copy()
    values[np.isin(dataset.table.keys, dataset.split.held_out)] *= -3
    run(name, replace(dataset, table=replace(dataset.table, values=values)), tmp_path / "b", short, shuffled)
    assert (tmp_path / "a" / FIRST_PHASE_MODEL_FILE).read_bytes() == (
        tmp_path / "b" / FIRST_PHASE_MODEL_FILE
    ).read_bytes()


@pytest.mark.parametrize("see_novel", [False, True])
def test_a_detector_has_not_seen_the_classes_it_must_reject_unless_that_is_asked(see_novel, tmp_path):
    dataset = synthetic()
    dataset = replace(dataset, split=replace(dataset.split, detectors_see_novel=see_novel))
    values = dataset.table.values.copy()
    values[np.isin(dataset.table.keys, [clip.key for clip in dataset.split.train if clip.label is None])] *= -3
    corrupted = replace(dataset, table=replace(dataset.table, values=values))
    scores = [run("margin", each, tmp_path).outputs["score"] for each in (dataset, corrupted)]
    assert np.array_equal(*scores) != see_novel


@every_method
def test_one_known_class_in_one_group(name, tmp_path):
    results = run(name, synthetic(known=1, novel=1, groups=4, views=1), tmp_path, {"train.epochs": 4})
    if name in ("margin", "class_mean", "neighbours", "closed_set"):
        assert np.isfinite(results.outputs["score"]).all()
    else:
        assert "needs 2 or more classes" in results.details["skipped"]
        with pytest.raises(ncd.InputError, match="one known class"):
            quick_method(name).fit(np.eye(4), [0, 0, 0, -1])


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_the_false_reject_share_holds_on_new_groups(share, tmp_path):
    datasets = [synthetic(groups=20, takes=5, seed=seed) for seed in range(8)]
    changes = {"rejection.false_reject_share": share, "features.dimensions": 256, "stream.clips_per_class": 1}
    measured = [open_set_metrics(run("margin", d, tmp_path, changes), d.truth)["false_reject_share"] for d in datasets]
    assert share / 2 < np.mean(measured) < share * 1.3


def test_margin_does_not_take_known_actions_in_the_unlabelled_clips_for_unknown(tmp_path):
    dataset = synthetic(labelled_groups=3)
    dataset = replace(dataset, split=replace(dataset.split, detectors_see_novel=True))
    metrics = open_set_metrics(run("margin", dataset, tmp_path), dataset.truth)
    assert metrics["auroc"] > 0.95


def test_the_oracle_counts_every_question_and_streams_each_class_equally():
    dataset = synthetic()
    oracle = Oracle([dataset.training_truth.get(key) for key in dataset.table.keys])
    stream = oracle.stream(10, seed=0).tolist()
    assert Counter(oracle.ask(row) for row in stream) == {f"class{at}": 10 for at in range(6)}
    assert len(oracle.answers) == 60
    assert oracle.ask(dataset.table.keys.index(dataset.split.held_out[0])) is None
    assert stream != oracle.stream(10, seed=1).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_calibration_folds_hold_whole_groups_and_leave_every_class_behind(seed):
    data = synthetic(seed=seed, groups=5 + 2 * seed).data
    folds = calibration_folds(data, 4)
    assert (np.sum(folds, axis=0) == 1).all()
    for fold in folds:
        assert not set(data.groups[fold]) & set(data.groups[~fold])
        assert set(data.labels[~fold]) == set(data.labels)


def test_upper_quantile_errs_towards_accepting():
    assert upper_quantile(torch.arange(1.0, 20.0), 0.1) == 18
    assert upper_quantile(torch.arange(1.0, 4.0), 0.1) == 3
