"""The model of recordings, on steps whose features are drawn around a centre for each action."""

import zlib
from itertools import product

import numpy as np
import pytest

import ncd
from ncd.datasets.labelled_time import LabelledSpan, flattened
from ncd.features.steps.table import STREAMS, Steps
from ncd.methods.timeline.durations import PHASES, learn_transitions, likeliest_classes, posteriors
from ncd.methods.timeline.labels import NONE, StepLabels

WIDTH = 8
DAY = [("", 5), ("walk", 8), ("sit", 15), ("walk", 5), ("wave", 6), ("sit", 10), ("walk", 6), ("", 5)]


def recording(script, seed, noise=0.5):
    """Steps and their spans, from pairs of a label and its seconds. No label is the empty scene."""
    labels = [label for label, seconds in script for _ in range(round(2 * seconds))]
    centres = [np.random.default_rng(zlib.crc32(label.encode())).normal(size=5 * WIDTH) for label in labels]
    values = np.array(centres) + noise * np.random.default_rng(seed).normal(size=(len(labels), 5 * WIDTH))
    starts, never = np.arange(len(labels)) / 2, np.zeros(len(labels), bool)
    streams = dict(zip(STREAMS, np.split(values.astype(np.float16), 5, axis=1), strict=True))
    steps = Steps(np.stack([starts, starts + 0.5], 1), streams, starts == 0, np.array(labels) == "", never)
    return steps, flattened(
        LabelledSpan(at, at + 0.5, label) for at, label in zip(starts, labels, strict=True) if label
    )


def days(count, script=DAY, **options):
    return map(list, zip(*(recording(script, seed, **options) for seed in range(count)), strict=True))


def label_at(spans, seconds):
    return next((label for start, end, label in spans if start <= seconds < end), "idle")


@pytest.fixture(scope="module")
def model():
    return ncd.TimelineModel(unknown_share=0.01).fit(*days(4, [*DAY[:3], ("fall", 1), *DAY[3:]]))


def test_a_second_survives_inside_five_minutes():
    model = ncd.TimelineModel(unknown_share=0).fit(*days(4, [*DAY[:3], ("fall", 1), *DAY[3:]]))
    steps, _ = recording([("walk", 4), ("sit", 150), ("fall", 1), ("sit", 150), ("", 20)], seed=9)
    timeline = model.predict(steps)
    assert [span.label for span in timeline] == ["walk", "sit", "fall", "sit", "idle"]
    np.testing.assert_allclose([span.end_seconds for span in timeline], [4, 154, 155, 305, 325], atol=0.5)


def test_a_new_action_is_unknown_and_no_surer_than_its_probability(model):
    judged = model.judge(recording([("walk", 8), ("juggle", 6), ("sit", 15)], seed=9)[0])
    assert [label_at(judged.spans(), seconds) for seconds in (2, 11, 25)] == ["walk", "unknown", "sit"]
    np.testing.assert_allclose(judged.probabilities.sum(axis=1), 1, atol=1e-6)
    assert judged.probabilities[22, -1] > 0.5 > judged.probabilities[50, -1]


def test_the_empty_scene_is_idle_even_if_training_never_showed_it_or_keeps_the_users_name():
    visit, _ = recording([("walk", 6), ("", 6)], seed=9)
    assert ncd.TimelineModel().fit(*days(2, DAY[1:-1])).predict(visit)[-1].label == "idle"
    recordings, spans = days(2)
    model = ncd.TimelineModel().fit(recordings, [[(0, 4, "nobody"), *spans[0]], spans[1]])
    assert "idle" not in model.classes_ and model.predict(visit)[-1].label == "nobody"


def test_confidence_is_the_chance_of_being_right():
    script = [(label, 5) for label in np.random.default_rng(0).choice(["walk", "sit", "wave", "eat"], 60)]
    model = ncd.TimelineModel(unknown_share=0).fit(*days(3, script, noise=9))
    steps, spans = recording(script * 3, seed=9, noise=9)
    judged = model.judge(steps)
    right = np.array(judged.labels)[judged.path] == [label_at(spans, seconds) for seconds in steps.seconds[:, 0]]
    stated = judged.probabilities[np.arange(len(steps)), judged.path]
    assert 0.4 < right.mean() < 0.9
    for half in (stated < np.median(stated), stated >= np.median(stated)):
        assert stated[half].mean() == pytest.approx(right[half].mean(), abs=0.1)


def test_a_left_out_timeline_owes_nothing_to_its_own_groups_labels():
    recordings, spans = days(4)
    secret = [[span._replace(label="secret") for span in own] for own in spans[:2]]
    model = ncd.TimelineModel().fit(recordings, [*secret, *spans[2:]], groups=["ann", "ann", "bob", "eve"])
    assert "secret" not in {span.label for judged in model.left_out_[:2] for span in judged.spans()}
    assert model.leaves_out_groups_ and not ncd.TimelineModel().fit(recordings[:1], spans[:1]).leaves_out_groups_


def test_a_model_that_learned_nothing_knows_it(model):
    recordings, spans = days(4, [("walk", 30), ("sit", 5)], noise=1000)
    assert model.beats_baseline_ and ncd.TimelineModel().fit(recordings, spans).beats_baseline_ is False
    assert ncd.TimelineModel().fit(recordings[:1], [spans[0][:1]]).beats_baseline_ is None


@pytest.mark.parametrize("seed", range(3))
def test_a_few_answers_find_every_action_and_the_rare_one(seed):
    scripts = [[*DAY[:3], *[("fall", 1.5)] * (number in (1, 4)), *DAY[3:], *DAY] for number in range(6)]
    recordings, truth = zip(*(recording(script, 10 * seed + n) for n, script in enumerate(scripts)), strict=True)
    spans, model = [[] for _ in recordings], ncd.TimelineModel(random_state=seed)
    for count in (16, 4):
        for asked in model.fit(recordings, spans).questions(count):
            label = label_at(truth[asked.recording], asked.start_seconds)
            spans[asked.recording].append((asked.start_seconds, asked.end_seconds, label))
    timeline = model.fit(recordings, spans).predict(recording(scripts[1], seed=99)[0])
    assert [label_at(timeline, seconds) for seconds in (1, 9, 20, 28.7, 37)] == ["idle", "walk", "sit", "fall", "wave"]
    assert all(own.count(span) == 1 and span[2] != "idle" for own in spans for span in own)


def test_discovery_gives_each_action_one_cluster_across_the_recordings():
    recordings, spans = days(3)
    model = ncd.TimelineModel().fit(recordings)
    pairs = {
        (label, label_at(found, (start + end) / 2))
        for own, found in zip(spans, model.discover(3), strict=True)
        for start, end, label in own
    }
    assert pairs == {("sit", "cluster 1"), ("walk", "cluster 2"), ("wave", "cluster 3")}
    assert model.discover(3)[0][-1] == (55, 60, "idle")
    with pytest.raises(ncd.InputError, match="no classes yet"):
        model.predict(recordings[0])


def test_spans_become_steps():
    steps, _ = recording([("walk", 20)], seed=0)
    spans = [LabelledSpan(*span) for span in [(1, 4, "a"), (8.3, 8.4, "b"), (9, 12, "(ignore)"), (30, 40, "late")]]
    labels = StepLabels.of([steps], [spans])
    assert labels.classes == ["a", "b", "idle"]
    assert np.flatnonzero(labels.given != NONE).tolist() == [2, 3, 4, 5, 6, 7, 16]
    assert np.flatnonzero(labels.taught == 1).tolist() == [14, 15, 16, 17]
    assert labels.bouts()[0].tolist() == [[0, 6]]


@pytest.mark.parametrize("seed", range(3))
def test_the_decoders_agree_with_trying_every_path(seed):
    evidence = np.random.default_rng(seed).normal(size=(5, 2, PHASES)) * 2
    transitions = learn_transitions(np.array([[0, 3], [1, 9]]), np.array([[0, 1]]), 2)
    np.testing.assert_allclose(transitions.sum(axis=1), 1)
    paths = np.array(list(product(range(2 * PHASES), repeat=5)))
    weights = np.exp(evidence.reshape(5, -1)[np.arange(5), paths].sum(axis=1))
    weights *= transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    assert likeliest_classes(evidence, transitions).tolist() == (paths[weights.argmax()] // PHASES).tolist()
    np.testing.assert_allclose(posteriors(evidence, transitions)[:, 1], weights @ (paths // PHASES) / weights.sum())


def test_a_saved_model_says_the_same_and_a_damaged_one_is_refused(model, tmp_path):
    model.save(path := tmp_path / "model")
    steps, _ = recording(DAY, seed=9)
    np.testing.assert_array_equal(
        ncd.TimelineModel.load(path).judge(steps).probabilities, model.judge(steps).probabilities
    )
    with pytest.raises(ncd.NcdError, match="only a model of recordings"):
        ncd.OpenWorld.load(path)
    path.write_bytes(path.read_bytes()[:-500] + bytes(500))
    with pytest.raises(ncd.NcdError, match="damaged"):
        ncd.TimelineModel.load(path)


@pytest.mark.parametrize(
    "spans", [[(0, 0.5, "walk")], [(0, 1000, "walk")], [(0, 1, "Sit down"), (6, 7, "sit_down")], [(0, 3, "idle")]]
)
@pytest.mark.parametrize("script", [[("walk", 0.5)], [("", 10)], DAY])
def test_the_least_input_still_gives_a_model(script, spans):
    steps, _ = recording(script, seed=0, noise=0)
    model = ncd.TimelineModel().fit([steps], [spans])
    assert len(model.classes_) <= 2 and len(model.questions()) <= 16
    judged = model.judge(recording(DAY, seed=1)[0])
    assert np.isfinite(judged.probabilities).all() and judged.spans()[-1].end_seconds == 60


@pytest.mark.parametrize("span", [(3, 1, "walk"), ("walk", 1, 3), (0, np.nan, "walk"), (0, 1), (0, 1, 7)])
def test_a_bad_span_is_named(span):
    with pytest.raises(ncd.InputError, match="is no span"):
        ncd.TimelineModel().fit([recording(DAY, seed=0)[0]], [[span]])
