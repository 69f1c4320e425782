"""Each loss against a slow version written from its equation."""

import math

import numpy as np
import pytest
import torch

import ncd
from ncd.methods.discovery import losses, nev_ncd
from ncd.methods.discovery.network import Batch
from ncd.methods.discovery.uno import sinkhorn
from ncd.methods.discovery.views import OtherViews, ViewAdversary
from tests.synthetic import synthetic

seeds = pytest.mark.parametrize("seed", range(4))


def random(seed, *shape):
    return 2 * torch.randn(*shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def softmax(row):
    exponentials = [math.exp(value) for value in row]
    return [value / sum(exponentials) for value in exponentials]


def cosine(a, b):
    return float(a @ b / a.norm() / b.norm())


@seeds
def test_cross_entropy_is_eq_2_over_both_copies_of_the_labelled_clips(seed):
    data = synthetic().data
    clips = data[np.concatenate([np.flatnonzero(data.labels >= 0)[:4], np.flatnonzero(data.labels < 0)[:3]])]
    logits = random(seed, 2, 7, 6)
    slow = np.mean([-math.log(softmax(copy[i].tolist())[clips.labels[i]]) for copy in logits for i in range(4)])
    assert Batch(np.arange(7), clips, 4, logits, logits).cross_entropy().item() == pytest.approx(slow)


@seeds
def test_negative_learning_is_eq_3(seed):
    logits = random(seed, 9, 7)
    slow = np.mean([-sum(math.log(1 - p) for p in softmax(row)[:4]) for row in logits.tolist()])
    assert nev_ncd.negative_learning(logits, 4).item() == pytest.approx(slow)


def test_negative_learning_still_pushes_when_a_known_class_is_certain():
    logits = torch.tensor([[60.0, 0.0, 0.0]], requires_grad=True)
    loss = nev_ncd.negative_learning(logits, 2)
    loss.backward()
    assert loss.item() == pytest.approx(60 - math.log(2))
    assert logits.grad[0].tolist() == pytest.approx([1, -0.5, -0.5], rel=1e-4)


@seeds
def test_entropy_is_eq_4(seed):
    logits = random(seed, 9, 7)
    slow = np.mean([-sum(p * math.log(p) for p in softmax(row)) for row in logits.tolist()])
    assert nev_ncd.entropy(logits).item() == pytest.approx(slow)


@seeds
def test_contrast_is_eq_5_plus_eq_6(seed):
    labels = np.array([0, 0, 1, 2, 1, -1, -1, -1])
    embeddings, temperature = random(seed, 2, 8, 5), 0.2
    queries, keys = embeddings

    def term(query, positive, negatives):
        weight = [math.exp(cosine(queries[query], key) / temperature) for key in keys]
        return -math.log(weight[positive] / (weight[positive] + sum(weight[n] for n in negatives)))

    category = [
        np.mean(
            [term(i, j, [n for n in range(8) if labels[n] != labels[i]]) for j in range(5) if labels[j] == labels[i]]
        )
        for i in range(5)
    ]
    instance = [term(i, i, range(5)) for i in range(5, 8)]
    fast = losses.category_and_instance_contrast(embeddings, labels, temperature, None, np.random.default_rng(0))
    assert fast.item() == pytest.approx(np.mean(category) + np.mean(instance))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_number_of_negatives_is_kept_to(count):
    labels = np.array([0, 1, 2, 3, -1, -1])
    fast = losses.category_and_instance_contrast(torch.ones(2, 6, 3), labels, 0.1, count, np.random.default_rng(0))
    assert fast.item() == pytest.approx(2 * math.log(1 + count), rel=1e-5)


@seeds
def test_consistency_is_eq_7_at_unit_length(seed):
    first, second = random(seed, 2, 6, 5)
    slow = np.mean([sum((a / a.norm() - b / b.norm()) ** 2) for a, b in zip(first, second, strict=True)])
    assert nev_ncd.consistency(first, second).item() == pytest.approx(slow)


@seeds
def test_variance_is_eq_8_relative_to_its_target(seed):
    logits, sharpening, target = random(seed, 30, 4), 0.5, 3 / 16
    sharpened = [softmax([value / sharpening for value in row]) for row in logits.tolist()]
    slow = np.mean([(np.var([row[face] for row in sharpened]) - target) ** 2 for face in range(4)]) / target**2
    assert nev_ncd.variance(logits, sharpening).item() == pytest.approx(slow)


def test_variance_is_zero_for_a_fair_die_and_one_for_a_collapse():
    fair = 10 * torch.eye(4).repeat(5, 1)
    assert nev_ncd.variance(fair, 0.1).item() == pytest.approx(0, abs=1e-6)
    assert nev_ncd.variance(fair[::4], 0.1).item() == pytest.approx(1)


@pytest.mark.parametrize(("epoch", "rising", "falling"), [(0, 0.2, 1.5), (10, 5.2, 1.4), (150, 75.2, 0.5)])
def test_weights_follow_eq_12_and_13(epoch, rising, falling):
    model = ncd.NevNcd(lambda_var=0.5, lambda_mse=3.0)
    expected = {"ce": falling, "cl": rising, "nl": rising, "h": 1, "var": rising / 2, "mse": 3, "adversary": 0}
    assert model.loss_weights(epoch) == pytest.approx(expected)
    constant = model.set_params(schedule="constant").loss_weights(epoch)
    assert constant == {"ce": 1, "cl": 1, "nl": 1, "h": 1, "var": 0.5, "mse": 3, "adversary": 0}


def test_the_view_losses_are_eq_10_and_11_and_each_moves_only_its_own_side():
    adversary, embeddings, views = ViewAdversary(5, 4).double(), random(0, 8, 5).requires_grad_(), torch.arange(8) % 4
    terms = adversary(embeddings, views)
    guesses = [softmax(adversary.discriminator(row / row.norm()).tolist()) for row in embeddings]
    assert terms["discriminator"].item() == pytest.approx(
        np.mean([-math.log(g[v]) for g, v in zip(guesses, views, strict=True)])
    )
    assert terms["adversary"].item() == pytest.approx(np.mean([-sum(math.log(p) for p in g) / 4 for g in guesses]))
    sides = [embeddings, next(adversary.parameters())]
    for name, moved in (("discriminator", [False, True]), ("adversary", [True, False])):
        assert [grad is not None for grad in torch.autograd.grad(terms[name], sides, allow_unused=True)] == moved


@pytest.mark.parametrize("views", [1, 3])
def test_a_cross_view_positive_is_the_same_performance_from_another_camera(views):
    data = synthetic(views=views).data
    partners = OtherViews(data).partners(np.arange(len(data)), np.random.default_rng(0))
    assert (data.performances[partners] == data.performances).all()
    assert ((data.views[partners] != data.views) == (views > 1)).all()


def slow_sinkhorn(cosines, epsilon, iterations):
    plan = np.exp(cosines.numpy() / epsilon)
    for _ in range(iterations):
        plan /= plan.sum(axis=0)
        plan /= plan.sum(axis=1, keepdims=True)
    return plan


def test_sinkhorn_spreads_clips_evenly():
    labels = sinkhorn(random(0, 12, 3).tanh() + torch.tensor([1.0, 0, 0]), 0.2, 200)
    assert labels.sum(dim=0).tolist() == pytest.approx([4, 4, 4], abs=1e-3)


@pytest.mark.parametrize("swapped", [False, True])
def test_the_unified_loss_is_one_cross_entropy_on_true_and_sinkhorn_labels(swapped):
    params, logits, labels = ncd.Uno(), random(1, 2, 8, 5), torch.tensor([1, 0, 1])
    params.classes, slow = [0, 1], []
    for copy in range(2):
        source = logits[1 - copy if swapped else copy, 3:, 2:] * params.temperature
        guesses = slow_sinkhorn(source, params.sinkhorn_epsilon, params.sinkhorn_iterations)
        log_p = np.log([softmax(row) for row in logits[copy].tolist()])
        slow += [-log_p[i, labels[i]] for i in range(3)] + [-guesses[i] @ log_p[3 + i, 2:] for i in range(5)]
    assert params.unified_loss(logits, labels, swapped).item() == pytest.approx(np.mean(slow))
