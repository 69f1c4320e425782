"""The baseline that trains on the labelled clips alone, and clusters the rest afterwards."""

import numpy as np
import torch

from ncd.discovery.network import ClusteredEmbedding, total
from ncd.training.data import TrainingSet
from ncd.training.loop import History, train


class Model(ClusteredEmbedding):
    def fit(self, data: TrainingSet) -> History:
        def step(epoch: int, generator: np.random.Generator) -> dict[str, torch.Tensor]:
            batch = self.run(data, self.draw(data, generator, unlabelled=False), generator)
            return total({"ce": batch.cross_entropy()})

        history = train(self, step, self.train_params, len(data), self.name)
        self.cluster(data)
        return history
