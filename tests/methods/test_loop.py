from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

import ncd
from ncd.datasets.names import IGNORED
from ncd.evaluation.metrics import open_world_metrics
from ncd.evaluation.results import MODEL_FILE, Results
from ncd.methods.cross_check import CrossCheck
from ncd.workflow.runs import run_open_world
from tests.findings import found_in
from tests.synthetic import quick_method, synthetic


def footage(**options):
    """As a user brings it: nothing is hidden, and the unlabelled clips mix known and new actions."""
    dataset = synthetic(labelled_groups=3, **options)
    return replace(dataset, split=replace(dataset.split, hidden_class_count=0))


def run(dataset, folder, labels=None, changes=None, **answers):
    answers["labels"] = labels or {}
    run_open_world(quick_method("open_world", changes), dataset.task, folder, answers, dataset.training_truth)
    return found_in(folder, answers), Results.load(folder)


def verdicts(results, dataset, action):
    """What the held-out clips of an action are called, leaving aside the few that are rejected by chance."""
    names = np.array([*results.details["final_classes"], "unknown"])[results.outputs["class"]]
    names = np.where(results.outputs["rejected"], "unknown", names)
    values, counts = np.unique(names[[dataset.truth[key] == action for key in results.keys]], return_counts=True)
    return str(values[counts.argmax()])


@pytest.mark.parametrize("novel", range(6))
def test_the_count_is_found_and_known_actions_are_recognised(novel, tmp_path):
    dataset = footage(novel=novel, seed=novel)
    found, _ = run(dataset, tmp_path)
    assert sorted(sorted({dataset.truth[key] for key in cluster.clips}) for cluster in found.clusters) == [
        [f"class{3 + at}"] for at in range(novel)
    ]
    for known in found.known:
        assert {dataset.truth[key] for key in known.recognised} == {known.name}


def test_held_out_clips_do_not_reach_the_model(tmp_path):
    dataset = synthetic()
    values = dataset.table.values.copy()
    values[np.isin(dataset.table.keys, dataset.split.held_out)] *= -3
    run(dataset, tmp_path / "a")
    run(replace(dataset, table=replace(dataset.table, values=values)), tmp_path / "b")
    assert (tmp_path / "a" / MODEL_FILE).read_bytes() == (tmp_path / "b" / MODEL_FILE).read_bytes()


def test_a_given_count_is_kept_to(tmp_path):
    assert len(run(footage(novel=4), tmp_path, changes={"open_world.new_classes": 2})[0].clusters) == 2


def test_no_labelled_clip_at_all(tmp_path):
    dataset = footage(known=0, novel=4)
    found, results = run(dataset, tmp_path)
    assert len(found.clusters) == 4
    assert results.outputs["rejected"].all()
    _, results = run(dataset, tmp_path, {found.clusters[0].clips[0]: "first"})
    assert verdicts(results, dataset, dataset.truth[found.clusters[0].clips[0]]) == "first"


def test_new_actions_that_each_come_from_one_recording_are_told_apart(tmp_path):
    dataset = footage()
    train = [
        clip
        if dataset.truth[clip.key] in dataset.split.known
        else replace(clip, group=50 + int(dataset.truth[clip.key][-1]))
        for clip in dataset.split.train
    ]
    found, _ = run(replace(dataset, split=replace(dataset.split, train=train)), tmp_path)
    assert [len({dataset.truth[key] for key in cluster.clips}) for cluster in found.clusters] == [1, 1, 1]


def test_clusters_are_named_merged_and_ignored_by_one_clip_each(tmp_path):
    dataset = footage(novel=5)
    found, _ = run(dataset, tmp_path)
    typical = [cluster.clips[0] for cluster in found.clusters]
    assert set(found.suggestions[:5]) <= {key for cluster in found.clusters for key in cluster.clips[:2]}
    labels = dict(zip(typical, ["hop", "spin", "spin", IGNORED], strict=False))
    named, results = run(dataset, tmp_path, labels, {"rejection.false_reject_share": 0.02})
    expected = ["hop", "spin", "spin", "unknown", "unknown"]
    assert [verdicts(results, dataset, dataset.truth[key]) for key in typical] == expected
    assert sorted(cluster.name or "" for cluster in named.clusters) == ["", IGNORED, "hop", "spin", "spin"]
    assert dataset.truth[named.suggestions[0]] == dataset.truth[typical[4]]

    reloaded = ncd.OpenWorld.load(tmp_path / MODEL_FILE).outputs(dataset.task.held_out)
    for name, values in results.outputs.items():
        np.testing.assert_array_equal(reloaded[name], values)


def test_a_label_on_a_doubtful_clip_does_not_rename_its_cluster(tmp_path):
    dataset = footage()
    cluster = run(dataset, tmp_path)[0].clusters[0]
    _, results = run(dataset, tmp_path, {cluster.clips[0]: "hop", cluster.clips[-1]: "class0"})
    assert verdicts(results, dataset, dataset.truth[cluster.clips[0]]) == "hop"


def test_a_clip_that_is_left_out_teaches_nothing_and_a_renamed_class_is_scored_as_before(tmp_path):
    dataset = footage()
    gone = [key for key, name in dataset.training_truth.items() if name == "class1"]
    _, results = run(dataset, tmp_path, clips=dict.fromkeys(gone, IGNORED), classes={"class0": "stroll"})
    model = ncd.OpenWorld.load(tmp_path / MODEL_FILE)
    assert model.classes == ["stroll", "class2"] and len(model.classifier.anchors) == len(dataset.split.train) - len(
        gone
    )
    assert [verdicts(results, dataset, f"class{at}") for at in range(3)] == ["class0", "unknown", "class2"]


def test_labels_of_held_out_clips_are_not_learned(tmp_path):
    dataset = footage()
    _, results = run(dataset, tmp_path, dict.fromkeys(dataset.split.held_out, "leak"))
    assert results.details["final_classes"] == dataset.split.known


def test_with_no_truth_no_accuracy_is_invented(tmp_path):
    _, results = run(footage(), tmp_path)
    assert set(open_world_metrics(results, {})) == {
        "classes_found",
        "groups_unnamed",
        "labels",
        "labelled_cross_validation",
    }


def test_the_oracle_names_the_mixed_pool_within_its_budget(tmp_path):
    dataset = synthetic()
    pool = [clip.key for clip in dataset.split.train if clip.label is not None and clip.group >= 3]
    found, results = run(replace(dataset, split=replace(dataset.split, mixed_pool=pool)), tmp_path)
    metrics = open_world_metrics(results, dataset.truth)
    assert [known.labelled for known in found.known] == [12, 12, 12]
    assert metrics["classes_found"] == 3
    assert 1 <= metrics["labels_per_class"] <= 2
    assert metrics["top1"] > 0.95 and results.details["named_by_oracle"]
    _, results = run(dataset, tmp_path, {found.clusters[0].clips[0]: "mine"})
    assert (results.details["named_by_oracle"], results.details["labels"]) == (False, 1)


def test_a_cluster_that_no_other_group_bears_out_loses_its_clips():
    generator = np.random.default_rng(0)
    actions, groups = np.arange(120) % 2, np.arange(120) // 12
    vectors = generator.normal(size=(2, 64))[actions] + generator.normal(size=(120, 64))
    check = CrossCheck(functional.normalize(torch.tensor(vectors - vectors.mean(axis=0))), groups)
    with_a_chance_one = np.where(np.arange(120) % 23 == 0, 2, actions)
    assert (check.relabelled(with_a_chance_one, 5, keep_count=False) == actions).all()
    assert set(check.relabelled(with_a_chance_one, 5, keep_count=True)) == {0, 1, 2}
