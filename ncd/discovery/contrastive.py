"""Instance discrimination on all clips, then fine-tuning on the labelled ones."""

import numpy as np
import torch

from ncd.discovery.losses import contrast
from ncd.discovery.network import ClusteredEmbedding, total
from ncd.discovery.params import ContrastiveParams
from ncd.training.data import TrainingSet
from ncd.training.loop import History, train


class Model(ClusteredEmbedding):
    def fit(self, data: TrainingSet) -> History:
        params = ContrastiveParams.model_validate(self.settings["contrastive"])

        def step(epoch: int, generator: np.random.Generator) -> dict[str, torch.Tensor]:
            if epoch >= int(params.pretraining_share * self.train_params.epochs):
                return self.supervised_step(data, generator)
            queries, keys = self.run(data, self.draw(data, generator), generator).embeddings
            own_copy = torch.eye(len(keys), dtype=torch.bool, device=keys.device)
            return total({"cl": contrast(queries, keys, own_copy, ~own_copy, params.temperature)})

        history = train(self, step, self.train_params, len(data), self.name)
        self.cluster(data)
        return history
