"""The baselines that cluster with k-means: on the encoder's features, or in an embedding that they train first."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.clustering import centre_scores, joint_centres
from ncd.methods.discovery.base import Discovery
from ncd.methods.discovery.losses import category_and_instance_contrast, contrast
from ncd.methods.discovery.network import JointNetwork, Losses, total
from ncd.training.data import TrainingSet, encode


class KMeans(Discovery):
    """The nearest of the known classes' means and the unlabelled clips' k-means centres."""

    def learn(self, data: TrainingSet) -> None:
        self.centres = joint_centres(self.encode(data), data, self.novel_count, self.random_state)

    def judge(self, features: torch.Tensor) -> Outputs:
        return {"logits": centre_scores(features, self.centres)}


class Supervised(JointNetwork):
    """Cross-entropy on the labelled clips alone, and then k-means in the trained embedding."""

    def build(self) -> None:
        super().build()
        self.head = nn.Linear(self.embedding_width, len(self.classes))

    def step(self, data: TrainingSet, epoch: int, generator: np.random.Generator) -> Losses:
        return self.supervised_step(data, generator)

    def learn(self, data: TrainingSet) -> None:
        self.minimise(lambda epoch, generator: self.step(data, epoch, generator), data)
        embeddings = functional.normalize(encode(nn.Sequential(self.encoder, self.embedding), data), dim=1)
        self.centres = joint_centres(embeddings, data, self.novel_count, self.random_state)

    def judge(self, features: torch.Tensor) -> Outputs:
        embedding = self.embedding(features)
        return {"logits": centre_scores(functional.normalize(embedding, dim=1), self.centres), "embedding": embedding}


class SupCon(Supervised):
    """SupCon (Khosla et al. 2020) as NEV-NCD's paper runs it: eq. 2, 5 and 6, with no loss that forms clusters."""

    temperature: float = setting(0.1, "contrastive", gt=0)

    def step(self, data: TrainingSet, epoch: int, generator: np.random.Generator) -> Losses:
        batch = self.run(data, self.draw(data, generator), generator)
        loss = category_and_instance_contrast(batch.embeddings, batch.clips.labels, self.temperature, None, generator)
        return total({"ce": batch.cross_entropy(), "cl": loss})


class Contrastive(SupCon):
    """Instance discrimination on all clips, then fine-tuning on the labelled ones."""

    pretraining_share: float = setting(0.5, "contrastive", gt=0, lt=1)

    def step(self, data: TrainingSet, epoch: int, generator: np.random.Generator) -> Losses:
        if epoch >= int(self.pretraining_share * self.epochs):
            return self.supervised_step(data, generator)
        queries, keys = self.run(data, self.draw(data, generator), generator).embeddings
        own_copy = torch.eye(len(keys), dtype=torch.bool, device=keys.device)
        return total({"cl": contrast(queries, keys, own_copy, ~own_copy, self.temperature)})
