"""SupCon (Khosla et al. 2020) as NEV-NCD's paper runs it: eq. 2, 5 and 6, with no loss that forms clusters."""

import numpy as np
import torch

from ncd.discovery.losses import category_and_instance_contrast
from ncd.discovery.network import ClusteredEmbedding, total
from ncd.discovery.params import ContrastiveParams
from ncd.training.data import TrainingSet
from ncd.training.loop import History, train


class Model(ClusteredEmbedding):
    def fit(self, data: TrainingSet) -> History:
        temperature = ContrastiveParams.model_validate(self.settings["contrastive"]).temperature

        def step(epoch: int, generator: np.random.Generator) -> dict[str, torch.Tensor]:
            batch = self.run(data, self.draw(data, generator), generator)
            contrast = category_and_instance_contrast(
                batch.embeddings, batch.clips.labels, temperature, None, generator
            )
            return total({"ce": batch.cross_entropy(), "cl": contrast})

        history = train(self, step, self.train_params, len(data), self.name)
        self.cluster(data)
        return history
