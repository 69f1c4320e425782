"""Where the novel outputs start. Losses that label their own clips lock in the first clustering that they meet."""

from collections.abc import Callable

import torch
from torch.nn import functional

from ncd.training.statistics import class_means

MAX_CLIPS, MAX_AXES = 2000, 64
STEPS = 40
# The spread of the logits that the network's own head starts with.
START_SPREAD = 2.0

# From novel logits `[restarts, clips, clusters]` to each restart's loss.
ClusteringLoss = Callable[[torch.Tensor], torch.Tensor]


@torch.enable_grad()
def best_of_restarts(features: torch.Tensor, count: int, restarts: int, loss: ClusteringLoss) -> torch.Tensor:
    """Each clip's cluster under the linear head that ends with the lowest loss. All the heads train at once.

    Their weights keep unit length. Free to grow, they would bring any clustering's loss to zero.
    """
    centred = (features - features.mean(dim=0)).cpu()
    every = -(-len(centred) // MAX_CLIPS)
    sample = centred[::every]
    _, lengths, axes = torch.linalg.svd(sample, full_matrices=False)
    projection = axes[:MAX_AXES].T * len(sample) ** 0.5 / lengths[0].clamp(min=1e-6)
    # The constant is the heads' bias, which starts at zero. With it they can collapse, as the network's head can.
    all_points = functional.pad(centred @ projection, (0, 1), value=1.0)
    points = all_points[::every]
    # Mixtures of the clips, which do not depend on the signs that the axes happen to have.
    weights = functional.normalize(torch.randn(restarts, count, len(points)) @ (points - points.mean(dim=0)), dim=2)
    for step in range(STEPS):
        (gradient,) = torch.autograd.grad(loss(points @ weights.requires_grad_().mT).sum(), weights)
        gradient -= weights.detach() * (gradient * weights.detach()).sum(dim=2, keepdim=True)
        direction = functional.normalize(gradient.flatten(1), dim=1).view_as(weights)
        weights = functional.normalize(weights.detach() - (1 - step / STEPS) * direction, dim=2)
    best = weights[loss(points @ weights.mT).argmin()]
    return (all_points @ best.T).argmax(dim=1).to(features.device)


def head_weights(embeddings: torch.Tensor, clusters: torch.Tensor, count: int) -> torch.Tensor:
    """`[count, width]`: outputs that give about these clusters, and zero for the average clip."""
    mean = embeddings.mean(dim=0)
    centred, across = embeddings - mean, functional.normalize(mean, dim=0)
    centres = class_means(centred, clusters, count)
    weights = functional.normalize(centres - (centres @ across)[:, None] * across, dim=1)
    return START_SPREAD * weights / (centred @ weights.T).std(correction=0).clamp(min=1e-6)
