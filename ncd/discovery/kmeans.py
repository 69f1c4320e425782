"""The plain baseline: the nearest of the known classes' means and the unlabelled clips' k-means centres."""

import torch

from ncd.training.clustering import closeness, joint_centres
from ncd.training.data import Encoder, TrainingSet, encode
from ncd.training.loop import History
from ncd.training.method import Method, Settings


class Model(Method):
    centres: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.register_buffer("centres", torch.zeros(len(classes) + novel_count, encoder.width))

    def fit(self, data: TrainingSet) -> History:
        history = self.train_encoder(data)
        self.centres = joint_centres(encode(self.encoder, data), data, self.novel_count, self.train_params.seed)
        return history

    def forward(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        embedding = self.encoder(batch)
        return {"logits": closeness(embedding, self.centres), "embedding": embedding}
