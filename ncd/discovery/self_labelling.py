"""What both forms of UNO share: cosine heads, and labels that Sinkhorn-Knopp spreads evenly over the clusters."""

import torch
from torch import nn
from torch.nn import functional

from ncd.discovery.params import UnoParams


class CosineHead(nn.Linear):
    def __init__(self, width: int, outputs: int, temperature: float) -> None:
        super().__init__(width, outputs, bias=False)
        self._temperature = temperature

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        unit_weight = functional.normalize(self.weight, dim=1)
        return functional.normalize(embeddings, dim=-1) @ unit_weight.T / self._temperature


@torch.no_grad()
def sinkhorn(cosines: torch.Tensor, epsilon: float, iterations: int) -> torch.Tensor:
    """Soft labels `[..., clips, clusters]` whose rows sum to one and whose columns tend to equal sums."""
    log_plan = cosines / epsilon
    for _ in range(iterations):
        log_plan = log_plan.log_softmax(dim=-2).log_softmax(dim=-1)
    return log_plan.exp()


def unified_loss(
    logits: torch.Tensor, known_count: int, labels: torch.Tensor, params: UnoParams, swapped: bool
) -> torch.Tensor:
    """One cross-entropy over all outputs, from logits `[2, clips, outputs]` whose first clips have these `labels`.

    The rest take the labels of their own copy or, `swapped`, those of the other one.
    """
    targets = torch.zeros_like(logits)
    targets[:, torch.arange(len(labels)), labels] = 1
    cosines = logits[:, len(labels) :, known_count:] * params.temperature
    guesses = sinkhorn(cosines, params.sinkhorn_epsilon, params.sinkhorn_iterations)
    targets[:, len(labels) :, known_count:] = guesses.flip(0) if swapped else guesses
    return functional.cross_entropy(logits.flatten(0, 1), targets.flatten(0, 1))
