"""The contrastive losses of NEV-NCD's eq. 5 and 6, which its baselines use too."""

import numpy as np
import torch
from torch.nn import functional

from ncd.training.data import UNLABELLED

# A logit that adds nothing to a sum of exponentials yet, unlike minus infinity, has a finite gradient.
ABSENT = -1e4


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
