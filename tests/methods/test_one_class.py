"""A model that was shown one class, and nothing else, still rejects."""

import numpy as np
import pytest

import ncd
from ncd.features.streams import Stream
from ncd.features.table import Features
from ncd.methods import method_class


def samples(width, count, framings=None):
    """Training rows, new rows of the same class, and rows of another class."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(count + 400, framings or 1, width)) / 4
    values += generator.normal(size=(count + 400, 1, width))
    values[-200:] += generator.choice([-1, 1], width) * (1 + 8 / width)
    if framings:
        rows = Features(list(map(str, range(len(values)))), [Stream("action", width)], values.astype(np.float16) + 3)
    else:
        rows = (values[:, 0] + 3) * np.exp(generator.normal(size=width))
    return rows[:count], rows[count:-200], rows[-200:]


@pytest.mark.parametrize("name", ["open_world", "margin", "class_mean", "neighbours"])
@pytest.mark.parametrize("shape", [(2, 60), (16, 40), (300, 30), (200, 30, 3), (200, 5, 3)])
def test_other_classes_are_rejected_and_its_own_is_not(name, shape):
    training, same, other = samples(*shape)
    model = method_class(name)().fit(training, [0] * len(training))
    assert (model.predict(same) == 0).mean() > 0.7
    assert (model.predict(other) == -1).mean() > 0.95


def test_one_group_is_enough():
    training, same, other = samples(200, 12, 3)
    model = ncd.OpenWorld().fit(training, [0] * 12, groups=[0] * 12)
    assert (model.predict(same) == 0).mean() > 0.7
    assert (model.predict(other) == -1).all()


@pytest.mark.parametrize("framings", [None, 3])
@pytest.mark.parametrize("copies", [1, 5])
def test_one_sample_or_copies_of_it_accept_it_and_reject_others(framings, copies):
    training, _, other = samples(200, 1, framings)
    model = ncd.OpenWorld().fit(training[[0] * copies], [0] * copies)
    assert model.predict(training).tolist() == [0]
    assert (model.predict(other) == -1).all()


def test_unlabelled_rows_that_join_the_class_change_nothing_and_can_still_be_named():
    training, same, other = samples(200, 30, 3)
    model = ncd.OpenWorld().fit(training, [0] * 28 + [-1] * 2)
    assert (model.predict(same) == 0).mean() > 0.7
    assert (model.predict(other) == -1).all()
    assert model.label({29: 1}).outputs(same)["probabilities"].shape == (200, 3)


def test_confidence_falls_towards_the_edge_of_the_class_and_survives_saving(tmp_path):
    training, _, other = samples(16, 40)
    ncd.OpenWorld().fit(training, ["walk"] * 40).save(tmp_path / "model")
    outwards = np.linspace(training.mean(axis=0), other.mean(axis=0), 200)
    outputs = ncd.OpenWorld.load(tmp_path / "model").outputs(outwards)
    confidence, edge = outputs["confidence"], outputs["rejected"].argmax()
    assert min(confidence[0], confidence[-1]) > 0.9
    assert confidence[edge] == pytest.approx(0.5, abs=0.06)
