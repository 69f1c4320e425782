"""A discovery method of your own. With this file in a project, list `own_method.Agglomerative` in discovery.methods."""

from typing import Literal

import numpy as np
import torch
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_iris

import ncd


class Agglomerative(ncd.Discovery):
    # A keyword of the constructor, and `agglomerative.linkage` in params.yaml.
    linkage: Literal["ward", "average", "single"] = "ward"

    def learn(self, data: ncd.TrainingSet) -> None:
        vectors, labels = self.encode(data), data.labels.copy()
        clustering = AgglomerativeClustering(self.novel_count, linkage=self.linkage)
        labels[labels == -1] = len(self.classes) + clustering.fit_predict(vectors[labels == -1].cpu())
        self.centres = torch.stack([vectors[labels == label].mean(dim=0) for label in np.unique(labels)])

    def judge(self, features: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"logits": -torch.cdist(features, self.centres)}


if __name__ == "__main__":
    X, species = load_iris(return_X_y=True)
    Agglomerative(n_novel=2).fit(X, np.where(species == 1, 1, -1)).save("iris.safetensors")
    found = Agglomerative.load("iris.safetensors").predict(X)
    for number in range(3):
        print(f"species {number}:", np.bincount(found[species == number], minlength=4)[1:])
