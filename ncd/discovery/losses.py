"""The losses of NEV-NCD (arXiv 2304.07354). Logits are `[B, known + novel]`, and each loss is a mean over clips."""

import numpy as np
import torch
from torch.nn import functional

from ncd.discovery.params import LossParams
from ncd.training.data import UNLABELLED

# A logit that adds nothing to a sum of exponentials yet, unlike minus infinity, has a finite gradient.
ABSENT = -1e4


def negative_learning(logits: torch.Tensor, known_count: int) -> torch.Tensor:
    """Eq. 3: −Σ log(1 − p) over the known classes, to which an unlabelled clip does not belong."""
    log_p = logits.log_softmax(dim=1)
    # 1 − p rounds to zero for the likeliest class alone, so its complement is summed from the others.
    is_top = functional.one_hot(log_p.argmax(dim=1), logits.shape[1]).bool()
    others = log_p.masked_fill(is_top, ABSENT)
    log_complement = torch.where(is_top, others.logsumexp(dim=1, keepdim=True), torch.log1p(-others.exp()))
    return -log_complement[:, :known_count].sum(dim=1).mean()


def entropy(logits: torch.Tensor) -> torch.Tensor:
    """Eq. 4."""
    log_p = logits.log_softmax(dim=1)
    return -(log_p.exp() * log_p).sum(dim=1).mean()


def contrast(
    queries: torch.Tensor,
    keys: torch.Tensor,
    positive: torch.Tensor,
    negative: torch.Tensor,
    temperature: float,
) -> torch.Tensor:
    """Eq. 5 and 6: InfoNCE on cosines, each of a query's positives set against all of its negatives.

    The masks are `[queries, keys]`, and each query has at least one positive.
    """
    similarity = functional.normalize(queries, dim=1) @ functional.normalize(keys, dim=1).T / temperature
    against = similarity.masked_fill(~negative, ABSENT).logsumexp(dim=1, keepdim=True)
    return ((functional.softplus(against - similarity) * positive).sum(dim=1) / positive.sum(dim=1)).mean()


def category_and_instance_contrast(
    embeddings: torch.Tensor,
    labels: np.ndarray,
    temperature: float,
    negatives: int | None,
    generator: np.random.Generator,
) -> torch.Tensor:
    """Eq. 5 for the labelled clips plus eq. 6 for the unlabelled ones, from two copies `[2, clips, width]`."""
    same_label = labels[:, None] == labels
    positive = (same_label & (labels != UNLABELLED)) | np.eye(len(labels), dtype=bool)
    # Two unlabelled clips may show one class, so they are never each other's negatives.
    negative = ~same_label
    if negatives is not None:
        draws = np.where(negative, generator.random(negative.shape), np.inf)
        negative &= draws.argsort(axis=1).argsort(axis=1) < negatives
    queries, keys = embeddings
    masks = torch.as_tensor(np.stack([positive, negative]), device=keys.device)
    category, instance = (
        contrast(queries[part], keys, masks[0, part], masks[1, part], temperature)
        for part in (np.flatnonzero(labels != UNLABELLED), np.flatnonzero(labels == UNLABELLED))
    )
    return category + instance


def consistency(embeddings: torch.Tensor, copies: torch.Tensor) -> torch.Tensor:
    """Eq. 7, at unit length, where it cannot be met by shrinking the embedding."""
    difference = functional.normalize(embeddings, dim=1) - functional.normalize(copies, dim=1)
    return difference.square().sum(dim=1).mean()


def variance(novel_outputs: torch.Tensor, sharpening: float) -> torch.Tensor:
    """Eq. 8: each sharpened output should vary across the batch as a face of a fair die does.

    The error is relative to that target, about 1/U, or it would vanish beside the other losses as U grows.
    """
    faces = novel_outputs.shape[1]
    if faces == 1:
        return novel_outputs.new_zeros(())
    spread = (novel_outputs / sharpening).softmax(dim=1).var(dim=0, correction=0)
    return (spread / ((faces - 1) / faces**2) - 1).square().mean()


def loss_weights(params: LossParams, epoch: int) -> dict[str, float]:
    """The λ of eq. 9 in an epoch counted from 0: each `lambda_*` times the schedule of eq. 12 or 13."""
    rising, falling = (0.2 + 0.5 * epoch, max(0, 1 - 0.01 * epoch) + 0.5) if params.schedule == "paper" else (1, 1)
    return {
        "ce": params.lambda_ce * falling,
        "cl": params.lambda_cl * rising,
        "nl": params.lambda_nl * rising,
        "h": params.lambda_h,
        "var": params.lambda_var * rising,
        "mse": params.lambda_mse,
    }
