"""One contract over every method, on data that is not video."""

import pickle
from functools import cache

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ncd
from examples.own_method import Agglomerative
from ncd.core.arrays import read_arrays, write_arrays
from ncd.methods import IMPORT_PATHS, method_class
from tests.synthetic import synthetic

KINDS = [*map(method_class, IMPORT_PATHS), Agglomerative]
QUICK = {"epochs": 12, "steps_per_epoch": 6, "embedding_width": 64, "growth_steps": 50}
NAMES = np.array(["walk", "run", "jump"])

every_method = pytest.mark.parametrize("kind", KINDS)
every_detector = pytest.mark.parametrize("kind", [kind for kind in KINDS if issubclass(kind, ncd.Detector)])


def make(kind, **settings):
    settings = QUICK | ({"n_novel": 2} if issubclass(kind, ncd.Discovery) else {}) | settings
    return kind(**{name: value for name, value in settings.items() if name in kind().get_params()})


@cache
def blobs():
    """Training rows, their labels with classes 3 and 4 hidden, their truth, test rows and their truth."""
    X, X_test, truth, truth_test = train_test_split(*make_blobs(300, 24, centers=5, random_state=0), random_state=0)
    return X, np.where(truth < 3, truth, -1), truth, X_test, truth_test


@cache
def fitted(kind):
    return make(kind).fit(*blobs()[:2])


def assert_same_outputs(first, second, X):
    ours, theirs = first.outputs(X), second.outputs(X)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)
    assert first.predict(X).tolist() == second.predict(X).tolist()


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_it_is_public(kind):
    assert getattr(ncd, kind.__name__) is kind
    assert kind.__name__ in dir(ncd)


@every_method
def test_it_tells_known_from_unknown(kind):
    *_, X, truth = blobs()
    model, known = fitted(kind), truth < 3
    predicted = model.predict(X)
    assert predicted.dtype.kind == "i" and model.n_features_in_ == 24
    if kind is ncd.ClosedSet:
        assert set(predicted) == {-1}
        return
    assert np.mean(predicted[known] == truth[known]) > 0.75
    assert roc_auc_score(~known, model.score_unknown(X)) > 0.85
    if issubclass(kind, ncd.Discovery):
        assert model.classes_.tolist() == [0, 1, 2, 3, 4]
        assert adjusted_rand_score(truth, predicted) > 0.9
    else:
        assert model.classes_.tolist() == [0, 1, 2]
        assert np.mean(predicted[~known] == -1) > 0.6


@every_method
def test_a_clone_is_unfitted_and_learns_the_same_without_side_effects(kind):
    X, y, _, X_test, _ = blobs()
    copy = clone(fitted(kind))
    assert copy.get_params() == make(kind).get_params()
    assert repr(copy).startswith(f"{kind.__name__}(")
    with pytest.raises(NotFittedError):
        copy.predict(X)
    copy.set_params(epochs=1).fit(X[:, :5], y)
    before = X.copy(), y.copy(), torch.get_rng_state().numpy()
    assert copy.set_params(epochs=QUICK["epochs"]).fit(X, y) is copy
    for old, new in zip(before, (X, y, torch.get_rng_state().numpy()), strict=True):
        np.testing.assert_array_equal(old, new)
    assert_same_outputs(copy, fitted(kind), X_test)


@every_method
def test_it_survives_saving_and_pickling(kind, tmp_path):
    fitted(kind).save(tmp_path / "model.safetensors")
    loaded = kind.load(str(tmp_path / "model.safetensors"))
    assert type(loaded) is kind and loaded.get_params() == fitted(kind).get_params()
    assert_same_outputs(loaded, fitted(kind), blobs()[3])
    assert_same_outputs(pickle.loads(pickle.dumps(fitted(kind))), fitted(kind), blobs()[3])


@every_method
def test_names_groups_and_views_come_as_users_have_them(kind):
    X, y, _, X_test, truth = blobs()
    rows = np.arange(len(X))
    names = [NAMES[label] if label >= 0 else -1 for label in y]
    model = make(kind).fit(X.tolist(), np.array(names), groups=[f"s{row % 7}" for row in rows], views=1000 * (rows % 2))
    predicted = model.predict(X_test)
    assert set(predicted) <= {*NAMES, "unknown", "cluster 0", "cluster 1"}
    assert kind is ncd.ClosedSet or np.mean(predicted[truth < 3] == NAMES[truth[truth < 3]]) > 0.75


@every_method
def test_bad_input_gets_one_line(kind):
    X, y, *_ = blobs()
    mistakes = {
        "finite": lambda: make(kind).fit(np.where(X > 9, np.nan, X), y),
        "one row for each": lambda: make(kind).fit(X[0], y),
        "y must have one value": lambda: make(kind).fit(X, y[1:]),
        "groups must have one value": lambda: make(kind).fit(X, y, groups=[1]),
        "whole number or a name": lambda: make(kind).fit(X, y + 0.5),
        "epochs is 0": lambda: make(kind, epochs=0).fit(X, y),
        "5 columns": lambda: fitted(kind).predict(X[:, :5]),
    }
    for cause, mistake in mistakes.items():
        with pytest.raises(ValueError, match=cause) as caught:
            mistake()
        assert isinstance(caught.value, ncd.NcdError) and "\n" not in str(caught.value)


@every_detector
def test_a_saved_detector_learns_new_classes_from_five_labels(kind, tmp_path):
    X, y, truth, X_test, truth_test = blobs()
    few = y.copy()
    for label in (3, 4):
        few[np.flatnonzero(truth == label)[:5]] = label
    fitted(kind).save(tmp_path / "model")
    model = kind.load(tmp_path / "model").add_classes(X, few)
    assert model.classes_.tolist() == [0, 1, 2, 3, 4]
    assert np.mean(model.outputs(X_test)["class"] == truth_test) > 0.9
    with pytest.raises(ValueError, match="no row of the known class 0"):
        model.add_classes(X[few > 0], few[few > 0])


def test_scikit_learn_can_search_and_chain_them():
    X, _, truth, X_test, truth_test = blobs()
    chain = make_pipeline(StandardScaler(), ncd.ClassMean())
    search = GridSearchCV(chain, {"classmean__false_reject_share": np.array([0.6, 0.02])}, cv=2)
    assert search.fit(X, truth).best_params_ == {"classmean__false_reject_share": 0.02}
    assert search.score(X_test, truth_test) > 0.9


def test_a_point_far_out_in_two_dimensions_is_unknown():
    centres = np.array([[0, 0], [6, 0], [0, 6]])
    model = ncd.ClassMean().fit(*make_blobs(150, centers=centres, cluster_std=0.4, random_state=0))
    assert model.predict([*centres, centres[1] + 8 * (centres[1] - centres.mean(axis=0))]).tolist() == [0, 1, 2, -1]


def test_without_a_count_the_novel_classes_are_counted():
    assert ncd.KMeans().fit(*blobs()[:2]).classes_.tolist() == [0, 1, 2, 3, 4]


def test_digits_are_clustered_named_renamed_and_unnamed():
    X, digits = load_digits(n_class=5, return_X_y=True)
    model = ncd.OpenWorld(n_novel=2).fit(X, np.where(digits < 3, digits, -1))
    assert np.mean(model.predict(X[digits >= 3]) == -1) > 0.9
    model.name_clusters({number: digits[cluster.rows[0]] for number, cluster in enumerate(model.clusters_)})
    assert np.mean(model.predict(X) == digits) > 0.8

    rows = model.clusters_[0].rows
    model.label({rows[1]: digits[rows[0]], rows[2]: digits[rows[0]]}).name_clusters({0: "other"})
    assert set(model.predict(X[rows[:20]])) == {"other"} and digits[rows[0]] not in model.classes_.tolist()
    assert "other" not in model.label(dict.fromkeys(rows[:3], -1)).classes_.tolist()
    with pytest.raises(ValueError, match="not one of the unlabelled rows"):
        model.label({0: "zero"})


def test_features_are_an_array_that_keeps_its_framings():
    features = synthetic().table
    plain = np.asarray(features)
    part, _ = train_test_split(features, train_size=7, shuffle=False)
    assert plain.shape == features.shape and part.values.shape == (7, 3, 96)
    for index in (slice(7), [3, 1], plain[:, 0] > 0, 2, (slice(None), 4), (..., 4), (2, 4)):
        np.testing.assert_array_equal(np.asarray(features[index]), plain[index])


def test_a_file_cannot_choose_what_is_imported_and_damage_is_found(tmp_path):
    fitted(Agglomerative).save(tmp_path / "own")
    fitted(ncd.KMeans).save(tmp_path / "kmeans")
    assert type(ncd.Method.load(tmp_path / "kmeans")) is ncd.KMeans
    for kind, file in ((ncd.Method, "own"), (ncd.Podn, "kmeans")):
        with pytest.raises(ncd.NcdError, match="holds the method"):
            kind.load(tmp_path / file)
    arrays, header = read_arrays(tmp_path / "kmeans", newest=2)
    write_arrays(tmp_path / "kmeans", arrays | {"centres": 0 * arrays["centres"]}, **header)
    with pytest.raises(ncd.NcdError, match="kmeans is damaged"):
        ncd.KMeans.load(tmp_path / "kmeans")


class Scaled(ncd.ClassMean):
    def learn(self, data):
        super().learn(data)
        self.spread = float(self.means.std())

    def judge(self, features):
        return {
            name: values.numpy() / getattr(self, "spread", 1) ** (name == "score")
            for name, values in super().judge(features).items()
        }


def test_a_users_method_is_not_saved_without_its_state_and_is_told_what_judge_lacks(tmp_path):
    with pytest.raises(ValueError, match="cannot be saved: keep spread in tensors"):
        Scaled().fit(*blobs()[:2]).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())

    class Silent(ncd.ClassMean):
        def judge(self, features):
            return {}

    with pytest.raises(ValueError, match="judge must return a dict with 'class' and 'score'"):
        Silent().fit(*blobs()[:2])


def test_an_offset_changes_nothing():
    X, y, _, X_test, _ = blobs()
    assert (
        ncd.Margin().fit(X + 1e9, y).predict(X_test + 1e9).tolist() == ncd.Margin().fit(X, y).predict(X_test).tolist()
    )


def test_names_follow_the_rules_of_the_labels_file():
    X, y, *_ = blobs()
    model = ncd.OpenWorld().fit(X, [NAMES[label] if label >= 0 else "Unlabeled" for label in y])
    assert sorted(model.name_clusters({0: "Walk"}).classes_) == sorted(NAMES)
    with pytest.raises(ValueError, match="'Unknown' cannot name a class"):
        model.name_clusters({1: "Unknown"})
