"""A map of an embedding. It stands apart from the metrics, so that mending one of those retrains nothing."""

import numpy as np
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

MAX_MAP_POINTS = 1500


def embedding_map(vectors: np.ndarray) -> np.ndarray:
    """t-SNE `[N, 2]` of the directions of `vectors` `[N, width]`."""
    if len(vectors) < 3 or vectors.shape[1] < 2 or not np.ptp(vectors, axis=0).any():
        return np.zeros((len(vectors), 2))
    perplexity = min(30, max(1, (len(vectors) - 1) / 3))
    tsne = TSNE(perplexity=perplexity, max_iter=500, random_state=0)
    return np.asarray(tsne.fit_transform(normalize(vectors)), float).round(2)
