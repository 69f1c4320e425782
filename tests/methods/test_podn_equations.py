"""P-ODN's losses, thresholds and new columns against slow versions written from the equations."""

import math

import numpy as np
import pytest
import torch

from ncd.methods.open_set.classifier import GrowingHead
from ncd.methods.open_set.triplet import TripletThresholds
from ncd.training.cached import Whitening
from tests.synthetic import quick_method

CLASSES = ["a", "b", "c"]


def random(seed, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def cross_entropy(row, target):
    return math.log(sum(math.exp(value) for value in row)) - row[target]


def untrained(name, changes):
    model = quick_method(name, changes)
    model._assemble(Whitening([4]), CLASSES)
    return model


def model_with_prototypes(seed, changes=None):
    model = untrained("podn", changes)
    model.prototypes.data, model.radiuses.data = random(seed + 10, 3, 1, 3), random(seed + 20, 3, 1).abs()
    return model


@pytest.mark.parametrize("seed", range(4))
def test_the_loss_is_eq_1_to_7(seed):
    model = model_with_prototypes(seed, {"podn.epsilon": 0.001, "podn.omega": 0.7})
    logits, targets = random(seed, 12, 1, 3), torch.arange(12) % 3
    features, prototypes = logits[:, 0].double().numpy(), model.prototypes[:, 0].detach().double().numpy()
    d = [[1 / (((f - p) ** 2).sum() + 0.001) for p in prototypes] for f in features]
    correct = [i for i in range(12) if np.argmax(d[i]) == targets[i]]
    slow = {
        "ce": np.mean([cross_entropy(features[i], targets[i]) for i in range(12)]),
        "prototype": sum(((features[i] - prototypes[targets[i]]) ** 2).sum() for i in range(12)) / (2 * 12),
        "distance_ce": np.mean([cross_entropy(d[i], targets[i]) for i in range(12)]),
        "radius": sum((model.radiuses[targets[i]].item() - max(d[i])) ** 2 for i in correct) / (2 * len(correct)),
    }
    slow["total"] = slow["ce"] + 0.1 * (0.7 * slow["prototype"] + slow["distance_ce"]) + 0.01 * slow["radius"]
    assert {name: loss.item() for name, loss in model.losses(logits, targets).items()} == pytest.approx(slow, rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_the_triplet_is_eq_8_to_10_and_decides_as_the_paper_says(seed):
    targets = torch.arange(60) % 3
    training = random(seed, 60, 1, 3).abs() + torch.eye(3)[targets, None]
    triplet = TripletThresholds(3, 1)
    triplet.fit(training, targets)
    triplet.calibrate(triplet.ratios(training), 0.1, reject_factor=0.5, gap_factor=0.4)
    rows = training[:, 0].tolist()
    correct = [[sorted(r) for r, t in zip(rows, targets, strict=True) if t == c == np.argmax(r)] for c in range(3)]
    eta = [np.mean([row[-1] for row in chosen]) for chosen in correct]
    delta = [0.4 * np.mean([row[-1] - row[-2] for row in chosen]) for chosen in correct]

    def rejected(row):
        best = np.argmax(row)
        if row[best] > eta[best]:
            return False
        return (
            all(value < 0.5 * e for value, e in zip(row, eta, strict=True)) or row[best] - sorted(row)[-2] < delta[best]
        )

    new = 1.5 * random(seed + 5, 200, 1, 3).abs()
    slow = [rejected(row) for row in new[:, 0].tolist()]
    assert triplet.rejects(triplet.ratios(new)).tolist() == slow
    assert 0 < sum(slow) < 200


@pytest.mark.parametrize(("form", "divisor"), [("weighted_mean", 1), ("divided_by_n", 3)])
def test_a_new_column_is_eq_12(form, divisor):
    model, examples, weights = model_with_prototypes(0, {"podn.new_column": form}), random(1, 5, 1, 3), random(2, 3, 4)
    model.head.change.data = weights.clone()
    d = [np.mean([1 / (((f - p) ** 2).sum().item() + model.epsilon) for f in examples]) for p in model.prototypes]
    model.head.grow(model.mixture(examples), allometry_ratio=10)
    slow = sum(d[n] / sum(d) * weights[n] for n in range(3)) / divisor
    torch.testing.assert_close(model.head.weight, torch.cat([weights, slow[None]]))


def test_odns_new_column_is_eq_11():
    model = untrained("odn", {"odn.alpha": 0.3, "odn.beta": 0.7})
    weights = random(2, 3, 4)
    model.head.change.data = weights.clone()
    model.head.grow(model.mixture(torch.tensor([[[2.0, -1.0, 1.0]]])), allometry_ratio=10)
    torch.testing.assert_close(model.head.weight[3], 0.3 * weights.mean(dim=0) + 0.7 * (weights[0] + weights[2]) / 2)


def test_allometry_moves_the_new_class_faster_by_its_ratio():
    head = GrowingHead([4], 2)
    head.grow(torch.zeros(1, 2), allometry_ratio=10)
    optimizer = torch.optim.Adam(head.parameters(), lr=0.1)
    head(torch.ones(1, 4)).sum().backward()
    optimizer.step()
    assert head.weight[:, 0].tolist() == pytest.approx([-0.01, -0.01, -0.1])


def test_a_clip_gets_the_class_of_the_nearest_prototype_and_not_of_the_largest_logit():
    logits, model = random(3, 50, 1, 3), model_with_prototypes(0)
    nearest = torch.cdist(logits[:, 0], model.prototypes[:, 0]).argmin(dim=1).tolist()
    assert model.classify(logits).tolist() == nearest != logits[:, 0].argmax(dim=1).tolist()


def test_the_radiuses_reach_the_logits_by_default():
    model, targets = model_with_prototypes(0), torch.arange(12) % 3
    logits = (model.prototypes[targets].detach() + 0.2 * random(1, 12, 1, 3)).requires_grad_()
    losses = model.losses(logits, targets)
    terms = model.radius_weight * losses["radius"], model.prototype_weight * model.omega * losses["prototype"]
    radius, prototype = (torch.autograd.grad(term, logits, retain_graph=True)[0].norm() for term in terms)
    assert radius > prototype / 10
